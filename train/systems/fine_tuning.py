"""What a run keeps of its initial checkpoint, given the labels that the new data covers."""

from collections import Counter

from swaylens.remote.torch_detector import TorchDetector

from ..engine.probing import can_fit_probe
from ..engine.retention import Retention
from ..engine.stages import Stages

# With fewer examples of a new label, training the encoder gains little over the probe, and costs the other labels.
_MIN_ENCODER_TRAINING_SUPPORT = 100


def build_retention(stages: Stages, detector: TorchDetector) -> Retention | None:
    """None if there is no label to hold. Teachers, if there are any, supply the missing targets instead."""
    initial_detector = stages.initial_detector
    if not initial_detector or stages.recipe.teachers or type(initial_detector.model) is not type(detector.model):
        return None
    covered_labels = {label for document in stages.data.train for label in document.known_labels}
    uncovered_labels = set(detector.config.labels) - covered_labels
    held_labels = [label for label in initial_detector.config.labels if label in uncovered_labels]
    if not held_labels:
        return None
    return Retention(initial_detector.model.to(detector.model.device), detector.config, held_labels)


def list_probed_labels(stages: Stages) -> list[str]:
    """A tagger's new labels. A run from an encoder that sets its own schedule starts from random heads."""
    if stages.recipe.system != "tagger" or not can_fit_probe(stages.data.train):
        return []
    if not stages.initial_detector:
        return stages.labels if stages.has_default_schedule else []
    return [label for label in stages.labels if label not in stages.initial_detector.config.labels]


def should_freeze_encoder(stages: Stages) -> bool:
    """Whether the probe is the whole training: the data has only new labels, and few examples of each."""
    recipe, documents = stages.recipe, stages.data.train
    supports = Counter(annotation.label for document in documents for annotation in document.annotations)
    return bool(
        stages.has_default_schedule
        and recipe.lora_rank
        and not (recipe.teachers or recipe.swaps or recipe.refit or recipe.repetition_input)
        and not stages.run.get_state_path(recipe.system).exists()
        and should_inherit_calibration(stages)
        and all(document.is_fully_labelled for document in documents)
        and set(list_probed_labels(stages)).issuperset(label for d in documents for label in d.known_labels)
        and max(supports.values()) < _MIN_ENCODER_TRAINING_SUPPORT
    )


def should_inherit_calibration(stages: Stages) -> bool:
    """Whether dev lacks some of the initial checkpoint's labels, so that it cannot calibrate the model anew."""
    if not stages.initial_detector:
        return False
    initial_config, dev = stages.initial_detector.config, stages.data.dev
    uncovered_labels = set(stages.labels).difference(*(document.known_labels for document in dev))
    is_same_system = initial_config.model_type == stages.recipe.system_spec.model_type
    return not dev or (
        is_same_system and not stages.recipe.threshold and not uncovered_labels.isdisjoint(initial_config.labels)
    )
