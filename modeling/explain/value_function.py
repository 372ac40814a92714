"""Run shap's partition explainer on a detector, with few and large requests for scores."""

from collections.abc import Sequence
from itertools import batched
from typing import Literal

import numpy as np
import shap

from ..remote.detector import Detector
from ..remote.normalization import CharSpan
from .masker import TextPartMasker

# A group of words is not split if removing it changes each label's score by less than this fraction.
_MIN_REMOVAL_EFFECT = 0.2
# The change in a lower score counts as a fraction of this one.
_MIN_REFERENCE_SCORE = 0.2


class CachedValueFunction:
    """shap's value function, from texts to scores. Each text is scored once."""

    _BATCH_SIZE = 4096

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._scores: dict[str, list[float]] = {}

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        uncached = [text for text in dict.fromkeys(texts) if text not in self._scores]
        for batch in batched(uncached, self._BATCH_SIZE):
            paragraph_scores = self._detector.score_segments([[text] for text in batch], allow_batching=len(batch) > 1)
            self._scores.update((text, scores.labels) for text, scores in zip(batch, paragraph_scores, strict=True))
        return np.array([self._scores[text] for text in texts])

    def compute_word_values(self, text: str, clauses: list[list[CharSpan]]) -> list[np.ndarray]:
        """Each clause's (words, labels) values: the mean of adding words to nothing and of removing them from it."""
        maskers = [TextPartMasker(text, words) for words in clauses]
        # shap would ask level by level; one large request fills the model's batches.
        self([masker.mask_group(node, keep=True) for masker in maskers for node in range(len(masker.groups))])
        additions = [self._run_explainer(masker, fixed_context=0) for masker in maskers]
        self._prune_hierarchies(maskers)
        removals = [self._run_explainer(masker, fixed_context=1) for masker in maskers]
        return [(addition + removal) / 2 for addition, removal in zip(additions, removals, strict=True)]

    def compute_passage_values(self, text: str, passages: list[CharSpan]) -> np.ndarray:
        return self._run_explainer(TextPartMasker(text, passages), fixed_context=None)

    def _prune_hierarchies(self, maskers: list[TextPartMasker]) -> None:
        """Each removal scores nearly a whole clause, so only the groups whose removal matters are split further."""
        nodes = [(masker, len(masker.groups) - 1) for masker in maskers]
        full_scores = {masker: self([masker.mask_group(root, keep=True)])[0] for masker, root in nodes}
        while children := [(masker, child) for masker, node in nodes for child in masker.get_children(node)]:
            removal_scores = self([masker.mask_group(node, keep=False) for masker, node in children])
            nodes = []
            for (masker, node), scores in zip(children, removal_scores, strict=True):
                effects = np.abs(full_scores[masker] - scores) / np.maximum(full_scores[masker], _MIN_REFERENCE_SCORE)
                if effects.max() < _MIN_REMOVAL_EFFECT:
                    masker.prune_node(node)
                else:
                    nodes.append((masker, node))

    def _run_explainer(self, masker: TextPartMasker, *, fixed_context: Literal[0, 1] | None) -> np.ndarray:
        """(parts, labels) values over the masker's hierarchy."""
        if len(masker.parts) == 1:
            return self([masker.apply_mask([True])]) - self([""])
        max_evaluations = 4 * len(masker.parts) ** 2
        row = shap.PartitionExplainer(self, masker).explain_row(
            np.arange(len(masker.parts)),
            max_evals=max_evaluations,
            batch_size=max_evaluations,
            fixed_context=fixed_context,
            main_effects=False,
            error_bounds=False,
            outputs=None,
            silent=True,
        )
        return row["values"]
