"""Each technique's decision threshold: the model's default, the user's, or one that gives a precision."""

from typing import Any, NamedTuple

from .decoding import SCORE_DIGITS
from .errors import SwaylensError
from .records import ThresholdFields


class OperatingPoint(NamedTuple):
    #: A technique that is missing here is never predicted.
    thresholds: dict[str, float]
    fields: ThresholdFields
    warning: str | None = None


def resolve_thresholds(
    config: Any, language: str | None, *, threshold: float | None = None, precision: float | None = None
) -> OperatingPoint:
    validate_threshold_options(threshold, precision)
    warning = None
    if precision is not None and not config.is_document_classifier:
        thresholds, warning = _get_precision_thresholds(config, language, precision)
    elif threshold is not None:
        thresholds = dict.fromkeys(config.labels, threshold)
    else:
        base_threshold, factors = config.get_threshold(language), config.threshold_factors
        thresholds = {label: round(base_threshold * factors.get(label, 1), SCORE_DIGITS) for label in config.labels}
    fields: ThresholdFields = {"threshold": min(thresholds.values())}
    if thresholds != dict.fromkeys(config.labels, fields["threshold"]):
        fields["thresholds"] = thresholds
    if precision is not None:
        fields["precision"] = precision
    return OperatingPoint(thresholds, fields, warning)


def validate_threshold_options(threshold: float | None, precision: float | None) -> None:
    if threshold is not None and precision is not None:
        raise SwaylensError("give a threshold or a precision, not both")
    for name, value in (("threshold", threshold), ("precision", precision)):
        if value is not None and not 0 <= value <= 1:
            raise SwaylensError(f"the {name} must lie between 0 and 1, not {value}")


def get_curve_language(config: Any, language: str | None) -> str | None:
    """The key of the precision curve for `language`: its own, that of no stated language, English's, or any."""
    curves = config.precision_curves
    return next((name for name in (language, "", "en", *curves) if name in curves), None)


def _get_precision_thresholds(
    config: Any, language: str | None, precision: float
) -> tuple[dict[str, float], str | None]:
    curve_language = get_curve_language(config, language)
    if curve_language is None:
        raise SwaylensError("this model records no precision on dev data; `swaylens calibrate` measures it")
    curve = config.precision_curves[curve_language]
    candidates = [
        float(threshold) for threshold, dev_precision in curve["precision"].items() if dev_precision >= precision
    ]
    if not candidates:
        max_precision = max(curve["precision"].values(), default=0)
        language_suffix = f" in {curve_language!r}" if curve_language else ""
        raise SwaylensError(
            f"a precision of {precision} cannot be reached: dev data{language_suffix} supports {max_precision} at most"
        )
    warning = f"precision has not been measured in this language; the threshold is from dev data in {curve_language!r}"
    # Nothing is known of the precision of a technique that the dev data did not label.
    return dict.fromkeys(curve["labels"], min(candidates)), warning if curve_language not in (language, "") else None


def get_label_metrics(scores: dict[str, Any], label: str, language: str | None) -> tuple[str, dict[str, Any]] | None:
    """The name of the entry of a config's `scores` that best measures `label` in `language`, and the label's metrics.

    Test data is preferred to dev data, then people's labels to a model's, then more examples. Scores on model-written
    text overstate quality, so they count as no measurement.
    """
    candidates = [
        ((not entry.get("is_dev"), entry.get("label_source") != "model", metrics["support"]), name, metrics)
        for name, entry in scores.items()
        if entry.get("label_source") != "synthetic"
        and (metrics := entry["labels"].get(label))
        and metrics["support"]
        and language in (metrics.get("languages") or entry["languages"] or [language])
    ]
    return max(candidates, key=lambda candidate: candidate[0])[1:] if candidates else None
