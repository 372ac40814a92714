"""Calibrate a fine-tuned model whose dev data covers only some of its labels. The others keep their calibration."""

from collections import Counter
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from swaylens.remote.detector import Detector
from swaylens.remote.modeling_tagger import TaggerModel

from ..data import TrainingData
from .binary_predictions import BinaryPredictions
from .calibration import find_clause_labels, store_dev_scores

# The number of positive dev examples at which dev counts as much as the label's prior threshold.
_PRIOR_SUPPORT = 20
_THRESHOLDS = [step / 50 for step in range(1, 50)]


@torch.no_grad()
def cancel_logit_offset(model: TaggerModel, initial_config: Any) -> None:
    """The inherited `logit_offset` applies to all labels, but was fitted to the old ones: undo it for the new."""
    rows = [row for row, label in enumerate(model.config.labels) if label not in initial_config.labels]
    model.paragraph_head.bias[rows] -= getattr(initial_config, "logit_offset", 0) / getattr(
        initial_config, "logit_scale", 1
    )


def keep_initial_scores(config: Any, initial_config: Any) -> None:
    """Under a frozen encoder the old labels' measurements still hold, unless dev has changed their thresholds."""
    factors, initial_factors = config.threshold_factors, initial_config.threshold_factors
    if all(factors.get(label) == initial_factors.get(label) for label in initial_config.labels):
        config.scores |= {f"{name}, before fine-tuning": entry for name, entry in initial_config.scores.items()}


def calibrate_covered_labels(detector: Detector, initial_config: Any, data: TrainingData) -> None:
    """Copy the calibration of `initial_config`, and choose a threshold factor for each label that is new or in dev."""
    config = detector.config
    config.update(deepcopy(initial_config.calibration))
    if initial_config.languages[1:]:  # Rows in one language do not make a multilingual model monolingual.
        config.languages = sorted({*config.languages, *initial_config.languages})
    trained_labels = {label for document in data.train for label in document.known_labels}
    new_labels = [label for label in config.labels if label not in initial_config.labels]
    for curve in config.precision_curves.values():  # It says nothing of the labels that were trained since.
        curve["labels"] = [label for label in curve["labels"] if label in config.labels and label not in trained_labels]
    config.precision_curves = {name: curve for name, curve in config.precision_curves.items() if curve["labels"]}
    clause_labels = find_clause_labels(data.train)
    config.clause_labels += [label for label in new_labels if label in clause_labels]

    scored = list(detector.score_documents(data.dev))
    predictions = BinaryPredictions.from_scored_documents(scored, config)
    [(language, _)] = Counter(document.language for document in data.dev or data.train).most_common(1)
    base_threshold = config.get_threshold(language)
    max_factor = _THRESHOLDS[-1] / max([config.threshold, *config.language_thresholds.values()])
    factors = {label: factor for label, factor in config.threshold_factors.items() if label in config.labels}
    for label_id, label in enumerate(config.labels):
        mask = predictions.label_ids == label_id
        support = int(predictions.y_true[mask].sum())
        if support or label in new_labels:
            prior = (
                _get_new_label_threshold(label, data) if label in new_labels else base_threshold * factors.get(label, 1)
            )
            y_score, label_ids, y_true = (
                predictions.y_score[mask],
                predictions.label_ids[mask],
                predictions.y_true[mask],
            )
            curve = np.array(BinaryPredictions(y_score, label_ids, y_true, support).compute_micro_f1(_THRESHOLDS))
            best = np.median(np.array(_THRESHOLDS)[curve == curve.max()])
            threshold = (support * best + _PRIOR_SUPPORT * prior) / (support + _PRIOR_SUPPORT)
            factors[label] = round(float(min(threshold / base_threshold, max_factor)), 2)
    config.threshold_factors = factors
    if data.dev:
        store_dev_scores(detector, scored, data.dev)
    else:  # Reviews alone may have changed any label.
        config.precision_curves = {}


def _get_new_label_threshold(label: str, data: TrainingData) -> float:
    """From 0.25 for a rare label to 0.5 for one in half of the paragraphs: a lower F1 has a lower best threshold."""
    y_true = [label in labels for d in data.train if label in d.known_labels for labels in d.get_paragraph_labels()]
    return min(0.25 + float(np.mean(y_true or [True])) / 2, 0.5)
