"""Fit a model's logits to dev data, so that its scores are probabilities. Each returns the adjusted scores."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit

from swaylens.remote.detector import Detector, softmax

from .binary_predictions import BinaryPredictions, ScoredDocuments


def fit_genre_logits(detector: Detector, scored: ScoredDocuments) -> ScoredDocuments:
    """Fit the scale and offsets that maximise the likelihood of the dev genres."""
    config, labels = detector.config, detector.config.labels
    usable = [(document, scores) for document, scores in scored if scores and document.genre in labels]
    y_true = np.array([labels.index(document.genre) for document, _ in usable], dtype=int)
    if len(set(y_true)) < len(labels):  # The offset of a genre absent from dev would diverge.
        return scored
    logits = np.log([scores[0].labels for _, scores in usable])

    def compute_loss(values: np.ndarray) -> float:
        likelihood = log_softmax(np.exp(values[0]) * logits + values[1:], 1)[np.arange(len(y_true)), y_true]
        # The L2 penalty has the weight of one article, which regularises small dev sets.
        return ((values**2).sum() - likelihood.sum()) / len(y_true)

    scale, *offsets = minimize(compute_loss, np.zeros(1 + len(labels))).x
    config.logit_scale = round(float(np.exp(scale)), 3)
    config.logit_offsets = {label: round(float(offset), 3) for label, offset in zip(labels, offsets, strict=True)}
    return [
        (
            document,
            [
                paragraph_scores._replace(
                    labels=softmax(config.calibrate_logits(np.log(paragraph_scores.labels).tolist()))
                )
                for paragraph_scores in scores
            ],
        )
        for document, scores in scored
    ]


def fit_technique_logits(detector: Detector, scored: ScoredDocuments) -> ScoredDocuments:
    """Platt scaling: one scale and offset for all logits, on top of those that the model has."""

    def compute_logits(scores: Any) -> np.ndarray:
        return logit(np.clip(scores, 1e-12, 1 - 1e-12))

    config = detector.config
    predictions = BinaryPredictions.from_scored_documents(scored, config)
    raw = (compute_logits(predictions.y_score) - config.logit_offset) / config.logit_scale
    # Platt's smoothed targets keep the scale finite when dev data is separable.
    positive_count, negative_count = predictions.y_true.sum(), (~predictions.y_true).sum()
    targets = np.where(predictions.y_true, (positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2))

    def compute_loss(values: np.ndarray) -> float:
        logits = np.exp(values[0]) * raw + values[1]
        return ((values**2).sum() + (np.logaddexp(0, logits) - targets * logits).sum()) / positive_count

    log_scale, offset = minimize(compute_loss, np.zeros(2)).x if positive_count else (0, 0)
    scale, offset = round(float(np.exp(log_scale)), 3), round(float(offset), 3)
    relative_scale = scale / config.logit_scale
    shift = offset - relative_scale * config.logit_offset
    config.logit_scale, config.logit_offset = scale, offset

    def rescale_scores(scores: Any) -> Any:
        return expit(relative_scale * compute_logits(scores) + shift)

    # Map the stored thresholds, including other languages', to the new scale.
    config.threshold = round(float(rescale_scores(config.threshold)), 4)
    config.language_thresholds = {
        name: round(float(rescale_scores(threshold)), 4) for name, threshold in config.language_thresholds.items()
    }
    for curve in config.precision_curves.values():
        curve["precision"] = {
            f"{rescale_scores(float(threshold)):.4f}": precision for threshold, precision in curve["precision"].items()
        }
    return [
        (
            document,
            [
                paragraph_scores._replace(labels=rescale_scores(paragraph_scores.labels).tolist())
                for paragraph_scores in document_scores
            ],
        )
        for document, document_scores in scored
    ]
