"""Choose a checkpoint's thresholds on dev data, and score epochs against each other."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import mean, median
from typing import Any

import numpy as np

from swaylens.remote.detector import Detector
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.prose import WORD

from ..examples import LabelledExample, prefer_real_text
from ..metric import evaluate_by_language
from ..systems import SYSTEMS, get_system_name
from .binary_predictions import BinaryPredictions, ScoredDocuments
from .logit_scaling import fit_genre_logits, fit_technique_logits
from .scoring import compute_metrics, to_prediction, to_reference

_THRESHOLDS = [*(step / 100 for step in range(2, 99, 2)), 0.99, 0.995]
# Candidate exponents of the threshold factors, and the largest micro F1 drop that they may cause.
_RARITY_POWERS = (0, 0.05, 0.1, 0.15, 0.2, 0.3)
_MAX_MICRO_F1_DROP = 0.01
_MIN_FINDING_COUNT = 10
_SPAN_SHARES = (1.0, 0.65)
_SPAN_THRESHOLDS = [step / 10 for step in range(1, 10)]
_MAX_SPAN_DOCUMENT_COUNT = 300
# A technique whose median gold span has this many words is a move of a whole clause.
_MIN_CLAUSE_WORD_COUNT = 7


def compute_best_micro_f1(detector: Detector, documents: Sequence[Document], *, threshold: float = 0) -> float:
    """Micro F1 at `threshold`, or at each language's best if that is 0, averaged over languages."""
    predictions_by_language = _group_predictions_by_language(list(detector.score_documents(documents)), detector.config)
    return mean(
        max(predictions.compute_micro_f1([threshold] if threshold else _THRESHOLDS))
        for predictions in predictions_by_language.values()
    )


def compute_macro_f1(detector: Detector, documents: Sequence[Document]) -> float:
    return _compute_metric(detector, list(detector.score_documents(documents)), "macro_f1")


def calibrate(
    detector: Detector, documents: Sequence[LabelledExample], *, threshold: float = 0, adjust_genres: bool = True
) -> None:
    """Fit the calibration that `docs/evaluation.md` describes. `threshold` fixes one for all techniques.

    A genre model's logits are adjusted only with `adjust_genres`. The scores on these documents replace all
    stored measurements, which were made at the old thresholds.
    """
    config, documents = detector.config, prefer_real_text(documents)
    if config.is_document_classifier:
        config.logit_scale, config.logit_offsets = 1.0, {}
    scored = list(detector.score_documents(documents))
    if config.is_document_classifier and adjust_genres:
        scored = fit_genre_logits(detector, scored)
    elif not config.is_document_classifier:
        if not any(document.annotations for document in documents):
            raise SwaylensError("the dev documents hold no labelled technique, so no threshold can be chosen")
        if calibrates_labels := SYSTEMS[get_system_name(config.model_type)].calibrates_labels:
            scored = fit_technique_logits(detector, scored)
        predictions_by_language = _group_predictions_by_language(scored, config)
        if threshold:
            config.threshold, config.language_thresholds, config.threshold_factors = threshold, {}, {}
        else:
            config.threshold_factors = (
                _select_threshold_factors(predictions_by_language, config.labels) if calibrates_labels else {}
            )
            _select_thresholds(config, scored, documents)
        if len(config.languages) <= 1:  # Otherwise a stored curve would override that of data without a language.
            config.precision_curves = {}
        config.precision_curves |= {
            name or "": _compute_precision_curve(predictions, config.labels)
            for name, predictions in predictions_by_language.items()
        }
        config.merges_duplicates = False
        _select_span_options(detector, [pair for pair in scored if pair[0].has_spans], per_label=calibrates_labels)
        if calibrates_labels:
            micro_f1 = _compute_metric(detector, scored, "micro_f1")
            config.merges_duplicates = True
            config.merges_duplicates = _compute_metric(detector, scored, "micro_f1") >= micro_f1 - _MAX_MICRO_F1_DROP
    config.audits = {}
    store_dev_scores(detector, scored, documents)


def store_dev_scores(detector: Detector, scored: ScoredDocuments, documents: Sequence[LabelledExample]) -> None:
    entries = evaluate_by_language("dev", [detector.build_record(*pair) for pair in scored], documents)
    detector.config.scores = {name: {**entry, "is_dev": True} for name, entry in entries.items()}


def find_clause_labels(documents: Iterable[Document]) -> set[str]:
    word_counts = defaultdict(list)
    for document in documents:
        for label, start, end in document.annotations:
            word_counts[label].append(len(WORD.findall(document.text, start, end)))
    return {label for label, counts in word_counts.items() if median(counts) >= _MIN_CLAUSE_WORD_COUNT}


def _select_threshold_factors(
    predictions_by_language: dict[str | None, BinaryPredictions], labels: list[str]
) -> dict[str, float]:
    """Each label's threshold factor. A rare label's score seldom reaches the shared threshold.

    Dev data has too few examples to tune each, so all follow one power of the technique's mean score.
    """
    scores = np.concatenate([predictions.y_score for predictions in predictions_by_language.values()])
    label_ids = np.concatenate([predictions.label_ids for predictions in predictions_by_language.values()])
    means = {labels[label_id]: scores[label_ids == label_id].mean() for label_id in np.unique(label_ids)}
    ratios = {label: max(score / max(means.values()), 1e-3) for label, score in means.items()}
    candidates = []
    for power in _RARITY_POWERS:
        factors = {label: round(float(ratio**power), 2) for label, ratio in ratios.items()}
        micro, macro = [], []
        for predictions in predictions_by_language.values():
            curve = (scaled := predictions.scale_scores(factors, labels)).compute_micro_f1(_THRESHOLDS)
            micro.append(max(curve))
            macro.append(scaled.compute_macro_f1(_select_best_threshold(_THRESHOLDS, curve)))
        candidates.append(
            (mean(micro), mean(macro), {label: factor for label, factor in factors.items() if factor < 1})
        )
    acceptable = [entry for entry in candidates if entry[0] >= candidates[0][0] - _MAX_MICRO_F1_DROP]
    return max(acceptable, key=lambda entry: entry[1])[2]


def _select_thresholds(config: Any, scored: ScoredDocuments, documents: Sequence[LabelledExample]) -> None:
    """A model of several languages gets a threshold for each language here, and keeps those of other languages.

    The languages that have only model labels share one, since their dev data is too small to tell them apart.
    """

    def select_threshold(languages: Collection[str | None]) -> float:
        subset = [pair for pair in scored if pair[0].language in languages]
        predictions = BinaryPredictions.from_scored_documents(subset, config)
        curve = predictions.scale_scores(config.threshold_factors, config.labels).compute_micro_f1(_THRESHOLDS)
        return _select_best_threshold(_THRESHOLDS, curve)

    languages = {document.language for document in documents}
    if len(config.languages) <= 1:
        config.threshold = select_threshold(languages)
        return
    shared_languages = languages - {document.language for document in documents if document.label_source != "model"}
    labelled_languages = {document.language for document in documents if document.annotations}
    own_thresholds = {
        name: select_threshold([name]) for name in sorted(filter(None, labelled_languages - shared_languages))
    }
    if None in languages or shared_languages:
        config.threshold = select_threshold(shared_languages or [None])
    elif "en" in own_thresholds:  # On translated news, English's threshold suits other languages.
        config.threshold = own_thresholds["en"]
    elif not config.language_thresholds:
        config.threshold = select_threshold(languages)
    kept_thresholds = {
        name: value for name, value in config.language_thresholds.items() if name not in shared_languages
    }
    config.language_thresholds = kept_thresholds | own_thresholds


def _compute_precision_curve(predictions: BinaryPredictions, labels: list[str]) -> dict[str, Any]:
    """The lowest threshold for each precision, taken as the Wilson lower bound at one standard error."""
    curve: dict[str, float] = {}
    thresholds = [step / 100 for step in range(2, 100)]
    for threshold, predicted_count, true_positive_count in zip(
        thresholds, *predictions.count_predictions(thresholds), strict=True
    ):
        variance = true_positive_count * (predicted_count - true_positive_count) / max(predicted_count, 1) + 0.25
        lower_bound = int(100 * (true_positive_count + 0.5 - np.sqrt(variance)) / (predicted_count + 1)) / 100
        if predicted_count >= _MIN_FINDING_COUNT and lower_bound > max(curve.values(), default=0):
            curve[str(threshold)] = lower_bound
    return {"labels": [labels[label_id] for label_id in np.unique(predictions.label_ids)], "precision": curve}


def _select_span_options(detector: Detector, scored: ScoredDocuments, *, per_label: bool) -> None:
    """`per_label` is whether each label has spans of its own."""
    finds_spans = any(segment.tokens for _, segments in scored for segment in segments)
    if finds_spans and any(document.annotations for document, _ in scored):
        config, candidates = detector.config, []
        config.clause_labels = sorted(find_clause_labels(document for document, _ in scored)) if per_label else []
        scored = [pair for pair in scored if pair[0].annotations]
        scored = scored[:: len(scored) // _MAX_SPAN_DOCUMENT_COUNT + 1]
        for fraction in _SPAN_SHARES:
            curve = []
            for candidate in _SPAN_THRESHOLDS:
                config.span_share, config.span_threshold = fraction, candidate
                curve.append(_compute_metric(detector, scored, "span_f1"))
            candidates.append((max(curve), fraction, _select_best_threshold(_SPAN_THRESHOLDS, curve)))
        _, config.span_share, config.span_threshold = max(candidates)


def _group_predictions_by_language(scored: ScoredDocuments, config: Any) -> dict[str | None, BinaryPredictions]:
    groups = defaultdict(list)
    for pair in scored:
        groups[pair[0].language].append(pair)
    return {language: BinaryPredictions.from_scored_documents(group, config) for language, group in groups.items()}


def _compute_metric(detector: Detector, scored: ScoredDocuments, name: str) -> float:
    predictions = [to_prediction(detector.build_record(*pair)) for pair in scored]
    references = [to_reference(document) for document, _ in scored]
    return compute_metrics(predictions, references, intervals=False)[name] or 0.0


def _select_best_threshold(thresholds: list[float], curve: list[float]) -> float:
    """The argmax of the smoothed curve, which suppresses noise; on a plateau, its midpoint."""
    smooth = np.convolve(np.pad(curve, 2, mode="edge"), np.array([1, 2, 3, 2, 1]) / 9, mode="valid")
    best = np.flatnonzero(np.isclose(smooth, smooth.max()))
    return thresholds[best[len(best) // 2]]
