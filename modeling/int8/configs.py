"""Configs that import no transformers, and pool the graph's per-token outputs as their torch models do.

The graph applies the heads to every token. They are linear, so pooling may follow them.
"""

from types import SimpleNamespace

import numpy as np

from ..remote.detector import WindowScores
from ..remote.encoding import Window
from ..remote.settings import GenreSettings, TaggerSettings


class Int8TaggerConfig(TaggerSettings, SimpleNamespace):
    def pool_window(self, window: Window, head_outputs: np.ndarray) -> WindowScores:
        """`head_outputs` is (tokens, 2 * labels): the token head, then the paragraph head."""
        token_logits, paragraph_logits = np.hsplit(head_outputs, 2)
        slices = [chunk.token_slice for chunk in window.chunks]
        logits = np.array([token_logits[tokens].max(0) + paragraph_logits[tokens].mean(0) for tokens in slices])
        return WindowScores(window, self.calibrate_logits(logits).tolist(), (1 + np.tanh(token_logits / 2)) / 2)


class Int8GenreConfig(GenreSettings, SimpleNamespace):
    def pool_window(self, window: Window, head_outputs: np.ndarray) -> WindowScores:
        return WindowScores(window, [(head_outputs.mean(0) if self.mean_pooling else head_outputs[0]).tolist()], None)
