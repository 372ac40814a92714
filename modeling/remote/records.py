"""The prediction record, as `docs/predicting.md` describes it. It is plain JSON."""

from typing import Any, NotRequired, TypedDict

#: The release. It is defined here because checkpoint code cannot ask the installed package.
VERSION = "0.3.0"


class Span(TypedDict):
    start: int
    end: int
    score: float
    quoted: bool
    #: An index into the record's `sentences`, and the technique's score in that sentence. Release 0.2.0 wrote neither.
    sentence: NotRequired[int]
    sentence_score: NotRequired[float]


class Finding(TypedDict):
    """A technique on one line. `swaylens.findings` regroups these by sentence."""

    label: str
    score: float
    spans: list[Span]
    unevaluated: NotRequired[bool]


class WordAttribution(TypedDict):
    start: int
    end: int
    value: float


class Explanation(TypedDict):
    label: str
    score: float
    base: float
    context: float
    words: list[WordAttribution]


class ParagraphRecord(TypedDict):
    start: int
    end: int
    text: str
    line: int
    techniques: list[Finding]
    explanations: NotRequired[list[Explanation]]


class GenrePrediction(TypedDict):
    label: str
    scores: dict[str, float]
    unevaluated: NotRequired[bool]
    model: NotRequired[str | None]
    revision: NotRequired[str | None]


class DocumentMetadata(TypedDict):
    """The fields that a record copies from its input. `id` is the first key, which the journal relies on."""

    id: str
    title: NotRequired[str]
    warning: NotRequired[str]
    columns: NotRequired[dict[str, Any]]


class ThresholdFields(TypedDict, total=False):
    threshold: float
    thresholds: dict[str, float]
    precision: float


class Record(DocumentMetadata, ThresholdFields):
    """One document's result. A record with `error` has no paragraphs, thresholds or model."""

    language: str | None
    model: str | None
    swaylens_version: NotRequired[str]
    revision: NotRequired[str | None]
    arithmetic: NotRequired[str]
    span_threshold: NotRequired[float]
    span_share: NotRequired[float]
    text_sha256: str
    error: NotRequired[str]
    genre: NotRequired[GenrePrediction | None]
    #: Of the prose, with the title's.
    word_count: NotRequired[int]
    unquoted_word_count: NotRequired[int]
    #: The start and end of each unit that the model scored.
    sentences: NotRequired[list[list[int]]]
    #: The title as line 0, with offsets into `title`.
    title_paragraph: NotRequired[ParagraphRecord]
    paragraphs: list[ParagraphRecord]
