"""An epoch of training windows, planned from a seed so that every process builds the same batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch import Tensor

from swaylens.remote.encoding import Tokens, Window, WindowProcessor, batch_by_length
from swaylens.remote.heads import IGNORE_INDEX

from ..corpora.corpus import join_lines
from ..examples import LabelledExample
from ..recipe import DEFAULT_BATCH_TOKENS, Recipe

# Of a full window, one of random length and a lone sentence: headlines and posts have little context or none.
_WINDOW_LENGTH_WEIGHTS = (0.35, 0.3, 0.35)
_MAX_JOINED_LINE_COUNT = 5


def build_shuffled_batches(windows: list[Window], recipe: Recipe, rng: Random) -> list[list[Window]]:
    """Batches of windows of similar length, to minimise padding, in random order."""
    rng.shuffle(windows)
    batches = batch_by_length(
        windows,
        lambda window: window.get_padded_length(recipe.window),
        recipe.batch_tokens or DEFAULT_BATCH_TOKENS,
        pad=True,
        size=recipe.batch_size,
    )
    rng.shuffle(batches)
    return batches


def get_padded_length(windows: Sequence[Window], recipe: Recipe) -> int:
    return max(window.get_padded_length(recipe.window) for window in windows)


def build_model_inputs(processor: WindowProcessor, windows: Sequence[Window], length: int) -> dict[str, Tensor]:
    return {name: torch.tensor(rows) for name, rows in processor.collate(windows, length).items()}


@dataclass
class LabelledEpoch(Sequence[dict[str, Tensor]]):
    """The batches of one epoch. Tensors are built when a batch is indexed."""

    processor: WindowProcessor
    recipe: Recipe
    #: Each segment's document, and its index in that document.
    sources: list[tuple[LabelledExample, int]]
    tokens: list[Tokens]
    batches: list[list[Window]]
    #: Replaces a batch's unknown targets.
    fill_targets: Callable[[dict[str, Tensor]], dict[str, Tensor]] | None = None

    @classmethod
    def plan(
        cls, documents: Sequence[LabelledExample], processor: WindowProcessor, recipe: Recipe, rng: Random
    ) -> "LabelledEpoch":
        def sample_length() -> int:
            return rng.choices([recipe.window, rng.randint(1, recipe.window), 1], _WINDOW_LENGTH_WEIGHTS)[0]

        documents = [
            join_lines(document, iter(lambda: rng.randint(1, _MAX_JOINED_LINE_COUNT), None))
            if rng.random() < recipe.join_rate and document.can_join_lines
            else document
            for document in documents
        ]
        segments = [document.get_segments(processor.config) for document in documents]
        articles = [[segment.text for segment in document_segments] for document_segments in segments]
        tokens, windows = processor.encode(articles, sample_length=sample_length)
        sources = [
            (document, index)
            for document, texts in zip(documents, articles, strict=True)
            for index in range(len(texts))
        ]
        return cls(processor, recipe, sources, tokens, build_shuffled_batches(windows, recipe, rng))

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> dict[str, Tensor]:  # type: ignore[override]
        windows = self.batches[index]
        length = get_padded_length(windows, self.recipe)
        config = self.processor.config
        token_targets = np.full((len(windows), length, len(config.labels)), IGNORE_INDEX, np.float32)
        chunk_targets = []
        for row, window in enumerate(windows):
            for chunk in window.chunks:
                document, index_in_document = self.sources[chunk.segment_index]
                tokens = self.tokens[chunk.segment_index]
                chunk_target, targets = document.build_targets(index_in_document, chunk, tokens, config)
                chunk_targets.append(chunk_target)
                if document.has_spans:
                    token_targets[row, chunk.token_slice] = targets
        batch = {
            **build_model_inputs(self.processor, windows, length),
            "labels": torch.from_numpy(np.array(chunk_targets, np.float32)),
            "token_targets": torch.from_numpy(token_targets),
        }
        return self.fill_targets(batch) if self.fill_targets else batch
