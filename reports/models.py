"""What is known of the models behind the records: their techniques, and their measured precision and recall."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from swaylens.int8.configs import Int8TaggerConfig
from swaylens.loading.bundled import BUNDLED_DIRECTORY, list_bundled_models
from swaylens.remote.thresholds import get_label_metrics, resolve_thresholds
from swaylens.techniques import LABEL_SOURCES

from .corpus import Run


class Measurement(NamedTuple):
    #: None if the model predicted the technique nowhere in the test set.
    precision: float | None
    recall: float
    #: The test set and whose labels it has.
    source: str


@dataclass(frozen=True)
class ModelInfo:
    #: The techniques that the run could find. Empty if neither its records nor a config say.
    labels: list[str]
    encoder: str | None = None
    measurements: dict[str, Measurement] = field(default_factory=dict)
    #: Why the model's measurements do not apply, if they do not.
    caveat: str | None = None

    @classmethod
    def from_run(cls, run: Run) -> Self:
        # A report needs no model, so a missing or damaged config only costs it the measurements.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            config_dict = json.loads(_find_config_path(str(run.model), run.revision).read_bytes())
            if run.revision and config_dict["weights_hash"] == run.revision:
                return cls._from_config(run, config_dict)
        return cls(list(dict(run.thresholds)), caveat="this revision of the model is not installed")

    @classmethod
    def _from_config(cls, run: Run, config_dict: dict[str, Any]) -> Self:
        config = Int8TaggerConfig(**config_dict)
        config.id2label = {int(index): label for index, label in config_dict["id2label"].items()}
        thresholds = dict(run.thresholds) or dict.fromkeys(config.labels, run.threshold)
        encoder = config_dict.get("training_record", {}).get("recipe", {}).get("encoder")
        if thresholds != resolve_thresholds(config, run.language).thresholds:
            return cls(list(thresholds), encoder, caveat="the model was measured at other thresholds")
        measurements = {}
        for label in thresholds:
            if match := get_label_metrics(config.scores, label, run.language):
                name, metrics = match
                label_source = LABEL_SOURCES.get(config.scores[name].get("label_source"), "source of labels unstated")
                precision = metrics["precision"] if metrics.get("predicted") != 0 else None
                measurements[label] = Measurement(precision, metrics["recall"], f"{name}, {label_source}")
        return cls(list(thresholds), encoder, measurements)


def _find_config_path(model: str, weights_hash: str | None) -> Path:
    """Nothing is downloaded: a Hub model counts only if it is in the cache."""
    for name in (f"{model}@{weights_hash}", model):
        if name in list_bundled_models():
            return BUNDLED_DIRECTORY / name / "config.json"
    if (path := Path(model, "config.json")).is_file():
        return path
    from huggingface_hub import try_to_load_from_cache

    repo_id, _, revision = model.partition("@")
    cached_path = try_to_load_from_cache(repo_id, "config.json", revision=revision or None)
    return Path(cached_path) if isinstance(cached_path, str) else path
