"""All pairs of a paragraph and a known label, as arrays, for evaluating many thresholds at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swaylens.remote.decoding import SCORE_DIGITS, SegmentScores, pool_paragraph_scores
from swaylens.remote.documents import Document

type ScoredDocuments = list[tuple[Document, list[SegmentScores]]]


@dataclass(frozen=True)
class BinaryPredictions:
    #: Each pair's score, label index and gold value.
    y_score: np.ndarray
    label_ids: np.ndarray
    y_true: np.ndarray
    #: The number of gold positives, including those of labels that the model lacks.
    support: int

    @classmethod
    def from_scored_documents(cls, scored: ScoredDocuments, config: Any) -> Self:
        pairs: list[tuple[float, int, bool]] = []
        support = 0
        for document, document_scores in scored:
            known = [
                (label_id, label) for label_id, label in enumerate(config.labels) if label in document.known_labels
            ]
            pooled_scores = pool_paragraph_scores(document, document_scores, config)
            for paragraph_scores, gold_labels in zip(pooled_scores, document.get_paragraph_labels(), strict=True):
                pairs += [(paragraph_scores[label_id], label_id, label in gold_labels) for label_id, label in known]
                support += len(gold_labels & document.known_labels)
        scores, label_ids, y_true = np.array(pairs).reshape(-1, 3).T
        return cls(scores, label_ids.astype(int), y_true.astype(bool), support)

    def scale_scores(self, factors: dict[str, float], labels: Sequence[str]) -> Self:
        """Divide the scores by each label's factor, which is equivalent to multiplying its threshold."""
        return replace(
            self, y_score=self.y_score / np.array([factors.get(label, 1) for label in labels])[self.label_ids]
        )

    def count_predictions(self, thresholds: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """The predicted count and the true positive count at each threshold."""
        rounded_scores = self.y_score.round(SCORE_DIGITS)
        predicted_counts, true_positive_counts = (
            len(values) - np.searchsorted(np.sort(values), thresholds)
            for values in (rounded_scores, rounded_scores[self.y_true])
        )
        return predicted_counts, true_positive_counts

    def compute_micro_f1(self, thresholds: Sequence[float]) -> list[float]:
        predicted_counts, true_positive_counts = self.count_predictions(thresholds)
        return (2 * true_positive_counts / np.maximum(predicted_counts + self.support, 1)).tolist()

    def compute_macro_f1(self, threshold: float) -> float:
        y_pred = self.y_score.round(SCORE_DIGITS) >= threshold
        predicted_counts, true_positive_counts, support = (
            np.bincount(self.label_ids, values) for values in (y_pred, y_pred & self.y_true, self.y_true)
        )
        return (
            float(np.mean(2 * true_positive_counts[support > 0] / (predicted_counts + support)[support > 0]))
            if support.any()
            else 0.0
        )
