"""The document type that prediction, training and scoring share."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

from .errors import SwaylensError
from .prose import Prose
from .records import DocumentMetadata

MAX_CHARACTERS = 1_000_000

_LINE_END = re.compile(r"\r\n?|\n")
_TRIMMED_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


class Annotation(NamedTuple):
    label: str
    start: int
    end: int


class Paragraph(NamedTuple):
    start: int
    end: int
    text: str
    #: Counted from 1, with empty lines, as SemEval numbers paragraphs.
    line: int


class Segment(NamedTuple):
    """The unit that a model scores: a sentence or a line. Its offsets count in the document's `prose.text`."""

    start: int
    end: int
    text: str
    #: The paragraphs that it lies on.
    paragraph_indices: range


@dataclass(frozen=True)
class Document:
    """A text and, in a corpus, its labels. Offsets are half-open code-point ranges into `text`."""

    text: str
    id: str = "text"
    title: str | None = None
    language: str | None = None
    annotations: tuple[Annotation, ...] = ()
    #: The techniques that the annotators looked for. Any other is unknown here, not absent.
    known_labels: frozenset[str] = frozenset()
    #: False when an annotation only says that its paragraph holds the technique somewhere.
    has_spans: bool = True
    genre: str | None = None
    #: Why the document could not be read, if this is only its placeholder.
    error_message: str | None = None
    #: What the reader knows to be wrong with the text, such as truncation. It passes through to the record.
    warning: str | None = None
    #: The input's other columns, such as an outlet or a date, which pass through to the record.
    columns: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        if (length := max(len(self.text), len(self.title or ""))) > MAX_CHARACTERS:
            raise SwaylensError(f"document {self.id!r} has {length:,} characters; the limit is {MAX_CHARACTERS:,}")

    @property
    def metadata(self) -> DocumentMetadata:
        metadata: DocumentMetadata = {"id": self.id}
        if self.title:
            metadata["title"] = self.title
        if self.warning:
            metadata["warning"] = self.warning
        if self.columns:
            metadata["columns"] = dict(self.columns)
        return metadata

    @cached_property
    def paragraphs(self) -> list[Paragraph]:
        """The non-empty lines, without the white space around them."""
        paragraphs = []
        line, position = 1, 0
        for match in _TRIMMED_LINE.finditer(self.text):
            line += len(_LINE_END.findall(self.text, position, match.start()))
            paragraphs.append(Paragraph(*match.span(), match.group(), line))
            position = match.end()
        return paragraphs

    @cached_property
    def prose(self) -> Prose:
        return Prose(self.text)

    @cached_property
    def lines(self) -> list[Segment]:
        """The prose of each paragraph, which may be empty."""
        spans = (self.prose.mapping.map_from_source(paragraph.start, paragraph.end) for paragraph in self.paragraphs)
        return [
            Segment(start, end, self.prose.text[start:end], range(index, index + 1))
            for index, (start, end) in enumerate(spans)
        ]

    @cached_property
    def sentences(self) -> list[Segment]:
        starts, ends = [line.start for line in self.lines], [line.end for line in self.lines]
        return [
            Segment(start, end, self.prose.text[start:end], range(bisect_right(ends, start), bisect_left(starts, end)))
            for start, end in self.prose.sentences
        ]

    def build_title_document(self) -> "Document | None":
        """The title as a text of one line, unless it has no prose or the text starts with it."""
        title = Document(re.sub(r"[\r\n]", " ", self.title or ""), id=self.id)
        title_prose = title.prose.text.casefold()
        return title if title_prose and not self.prose.text.casefold().startswith(title_prose) else None

    def fill_default_language(self, default: str | None) -> Self:
        """The document, in the language `default` unless it states its own."""
        if self.language or not default:
            return self
        document = copy(self)  # Unlike `replace`, this keeps the cached prose.
        object.__setattr__(document, "language", default)
        return document

    def find_annotations(self, start: int, end: int) -> list[Annotation]:
        return [annotation for annotation in self.annotations if annotation.start < end and start < annotation.end]

    def get_paragraph_labels(self) -> list[set[str]]:
        """The techniques whose spans touch each paragraph."""
        return [
            {annotation.label for annotation in self.find_annotations(start, end)} for start, end, *_ in self.paragraphs
        ]
