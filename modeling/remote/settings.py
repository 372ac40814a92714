"""How each kind of model reads text. It is kept apart from the configs, which take seconds to import."""

import re
from typing import Any, ClassVar

from .documents import Document, Segment
from .normalization import remove_punctuation

# Typography identifies the source, and in the corpora the source predicts the genre.
_TYPOGRAPHY_REPLACEMENTS = [
    (re.compile(r"[«»“”„‟]|''|``"), '"'),
    (re.compile(r"[‘’‚]"), "'"),
    (re.compile(r"\s*(?:[–—―]|--+| - )\s*"), " - "),
    (re.compile(r"…|\. \. \."), "..."),
    (re.compile(r"\d+(?:[.,:]\d+)*"), "0"),
    (re.compile(r'\s*"\s*'), ' " '),
    (re.compile(r"\s+(?=[.,:;!?%)])"), ""),
]


class Settings:
    """What encoding and decoding need of a config."""

    #: Whether the model scores sentences, which share windows, instead of one line a window.
    reads_sentences: ClassVar[bool] = False
    #: Whether the model gives one label to the whole article instead of techniques to its paragraphs.
    is_document_classifier: ClassVar[bool] = False
    #: The fields that calibration chooses on dev data.
    calibrated_fields: ClassVar[tuple[str, ...]] = (
        "threshold",
        "language_thresholds",
        "threshold_factors",
        "precision_curves",
        "span_threshold",
        "span_share",
        "clause_labels",
        "merges_duplicates",
    )

    id2label: dict[int, str]
    problem_type: str
    window: int
    first_window_only: bool
    strip_punctuation: bool
    special_token_ids: list[int]
    threshold: float
    language_thresholds: dict[str, float]
    languages: list[str]
    repetition_input: bool = False

    @property
    def labels(self) -> list[str]:
        id2label = self.id2label  # Each attribute lookup on a transformers config takes microseconds.
        return [id2label[index] for index in range(len(id2label))]

    @property
    def is_single_label(self) -> bool:
        return self.problem_type == "single_label_classification"

    @property
    def calibration(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.calibrated_fields}

    def supports_language(self, language: str | None) -> bool:
        """A model that was trained on several languages is assumed to support any."""
        return len(self.languages) != 1 or language in (None, *self.languages)

    def get_segments(self, document: Document) -> list[Segment]:
        return document.sentences if self.reads_sentences else document.lines

    def get_threshold(self, language: str | None) -> float:
        return self.language_thresholds.get(language or "", self.threshold)

    def preprocess_text(self, text: str) -> str:
        """The model input for a normalized text. Only models without spans change it."""
        return remove_punctuation(text) if self.strip_punctuation else text

    def get_keyword_prefix(self, text: str) -> str | None:
        """A first segment to put before the paragraph, if the model reads one."""
        return None


class TaggerSettings(Settings):
    reads_sentences: ClassVar[bool] = True
    calibrated_fields: ClassVar[tuple[str, ...]] = (*Settings.calibrated_fields, "logit_scale", "logit_offset")

    logit_scale: float
    logit_offset: float

    def calibrate_logits(self, logits: Any) -> Any:
        """A tensor or an array of paragraph logits."""
        return self.logit_scale * logits + self.logit_offset


class GenreSettings(Settings):
    is_document_classifier: ClassVar[bool] = True
    calibrated_fields: ClassVar[tuple[str, ...]] = ("logit_scale", "logit_offsets")

    blacklist: list[str]
    logit_scale: float
    logit_offsets: dict[str, float]

    def calibrate_logits(self, logits: list[float]) -> list[float]:
        offsets = (self.logit_offsets.get(label, 0.0) for label in self.labels)
        return [self.logit_scale * logit + offset for logit, offset in zip(logits, offsets, strict=True)]

    def preprocess_text(self, text: str) -> str:
        for pattern, replacement in _TYPOGRAPHY_REPLACEMENTS:
            text = pattern.sub(replacement, text)
        blacklist = set(self.blacklist)
        return " ".join(word for word in super().preprocess_text(text).split() if word.lower() not in blacklist)
