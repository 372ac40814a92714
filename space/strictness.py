"""The page's strictness levels. Each raises every technique's threshold, so a stricter level adds no finding."""

from collections.abc import Callable
from typing import NamedTuple

from swaylens.remote.decoding import SCORE_DIGITS
from swaylens.remote.records import ThresholdFields

#: The page predicts at this threshold and filters the record, so that a change of level runs no inference.
MIN_THRESHOLD = 0.05


class StrictnessLevel(NamedTuple):
    name: str
    description: str
    #: Maps a default threshold to this level's.
    scale_threshold: Callable[[float], float]


STRICTNESS_LEVELS = (
    StrictnessLevel("Lenient", "misses less, and is wrong more often", lambda t: max(0.6 * t, min(t, MIN_THRESHOLD))),
    StrictnessLevel("Standard", "the model's own balance", lambda t: t),
    StrictnessLevel("Strict", "fewer, surer findings", lambda t: t + (1 - t) / 4),
    StrictnessLevel("Strictest", "only the surest findings", lambda t: t + (1 - t) / 2),
)
DEFAULT_STRICTNESS = 1


def build_level_thresholds(default_fields: ThresholdFields, *, has_lower_scores: bool) -> list[ThresholdFields]:
    """Return each level's thresholds. Unless `has_lower_scores`, no level is lower than `default_fields`."""
    return [
        default_fields
        if index == DEFAULT_STRICTNESS or (index < DEFAULT_STRICTNESS and not has_lower_scores)
        else _scale_thresholds(default_fields, level)
        for index, level in enumerate(STRICTNESS_LEVELS)
    ]


def _scale_thresholds(fields: ThresholdFields, level: StrictnessLevel) -> ThresholdFields:
    scaled_fields: ThresholdFields = {"threshold": round(level.scale_threshold(fields["threshold"]), SCORE_DIGITS)}
    if "thresholds" in fields:
        scaled_fields["thresholds"] = {
            label: round(level.scale_threshold(threshold), SCORE_DIGITS)
            for label, threshold in fields["thresholds"].items()
        }
    return scaled_fields
