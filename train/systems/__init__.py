"""The registry of training systems. A system only orders stages; the loop, the encoding and the losses are shared.

Trainers are imported on demand, so that the command line starts without torch.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..engine.stages import Stages, TrainingResult


class SystemSpec(NamedTuple):
    model_type: str
    #: A module of this package, and the function in it that trains the system.
    module_name: str
    trainer_name: str
    #: The recipe keys that apply only to some systems, this one among them. The other systems reject them.
    options: tuple[str, ...] = ()
    is_document_classifier: bool = False
    supports_reviews: bool = False
    #: Whether calibration applies Platt scaling and a threshold factor per label.
    calibrates_labels: bool = False
    #: Whether the trainer translates other languages' data itself, so that `--semeval` passes it every language.
    translates_data: bool = False
    #: The system that `--semeval` trains instead on translated data, which has no spans.
    spanless_fallback: str | None = None

    def load_trainer(self) -> "Callable[[Stages], TrainingResult]":
        return getattr(import_module(f"{__name__}.{self.module_name}"), self.trainer_name)


_PARAGRAPH_OPTIONS = ("refit", "labelled_only")

DEFAULT_SYSTEM = "tagger"
#: By `recipe.system`. Of the systems with one `model_type`, the first fine-tunes its checkpoints by default.
SYSTEMS = {
    "tagger": SystemSpec(
        "swaylens-tagger",
        "paragraphs",
        "train_tagger",
        ("teachers", "swaps", "repetition_input", "distil_titles", *_PARAGRAPH_OPTIONS),
        supports_reviews=True,
        calibrates_labels=True,
    ),
    "plain": SystemSpec("swaylens-classifier", "paragraphs", "train_plain", _PARAGRAPH_OPTIONS, supports_reviews=True),
    "span-guided": SystemSpec(
        "swaylens-span-guided", "paragraphs", "train_span_guided", _PARAGRAPH_OPTIONS, spanless_fallback="plain"
    ),
    "cascade": SystemSpec("swaylens-cascade", "cascade", "train_cascade"),
    "genre": SystemSpec(
        "swaylens-genre", "genre", "train_genre", ("translations", "max_crops"), is_document_classifier=True
    ),
    "genre-shap": SystemSpec(
        "swaylens-genre", "genre", "train_genre_shap", is_document_classifier=True, translates_data=True
    ),
}


def get_system_name(model_type: str) -> str:
    return next(name for name, spec in SYSTEMS.items() if spec.model_type == model_type)


def list_unsupported_options(system: str) -> list[str]:
    options = dict.fromkeys(option for spec in SYSTEMS.values() for option in spec.options)
    return [option for option in options if option not in SYSTEMS[system].options]
