"""What the readers return, and the checks that they share."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from itertools import islice
from typing import Any

from swaylens.formats.cells import normalize_label
from swaylens.remote.documents import Annotation, Document, Paragraph
from swaylens.remote.errors import SwaylensError
from swaylens.techniques import LABELS

from ..examples import LabelledExample


@dataclass
class Corpus:
    name: str
    credit: str = "Supplied by the user"
    terms: str = "Not stated"
    documents: list[LabelledExample] = field(default_factory=list)
    clipped_spans: int = 0

    def create_annotation(self, label: str, start: int, end: int, text: str) -> Annotation:
        """A validated span. One that ends past the end of the text is clipped and counted."""
        if not 0 <= start < len(text):
            raise SwaylensError(f"the span {start}-{end} starts outside its text of {len(text)} characters")
        if end <= start:
            raise SwaylensError(f"the span {start}-{end} does not end after its start")
        self.clipped_spans += end > len(text)
        return Annotation(label, start, min(end, len(text)))

    def build_summary(self) -> dict[str, str | int]:
        return {
            "name": self.name,
            "credit": self.credit,
            "terms": self.terms,
            "documents": len(self.documents),
            "paragraphs": sum(len(document.paragraphs) for document in self.documents),
            "languages": ", ".join(sorted({d.language for d in self.documents if d.language})),
            "clipped_spans": self.clipped_spans,
        }


@cache
def resolve_label(name: str, labels: tuple[str, ...] = LABELS) -> str:
    """The one of `labels` that `name` means. Letter case, spaces and punctuation may differ."""
    for label in (name, *labels) if name in labels else labels:
        if normalize_label(label) == normalize_label(name):
            return label
    hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name, labels, n=1))
    raise SwaylensError(f"unknown label {name!r}{hint or '; to train on a label of your own, add --new-labels'}")


def build_example_from_paragraphs(
    paragraphs: Iterable[tuple[str, Iterable[Annotation]]], **fields: Any
) -> LabelledExample:
    """An article from paragraphs whose annotations count from the paragraph's own start."""
    text = ""
    annotations = []
    for paragraph, paragraph_annotations in paragraphs:
        annotations += [
            Annotation(label, len(text) + start, len(text) + end) for label, start, end in paragraph_annotations
        ]
        text += replace_line_breaks(paragraph) + "\n"
    return LabelledExample(text.removesuffix("\n"), annotations=tuple(annotations), **fields)


def create_full_text_annotations(text: str, labels: Iterable[str]) -> tuple[Annotation, ...]:
    """Annotations for labels that have no span."""
    return tuple(Annotation(label, 0, len(text)) for label in labels)


def replace_line_breaks(text: str) -> str:
    return re.sub(r"[\r\n]", " ", text)


def join_lines[T: Document](document: T, sizes: Iterable[int]) -> T:
    """The document with its paragraphs joined by spaces, in groups of `sizes`, and its annotations shifted."""
    text = ""
    shifted: dict[int, Annotation] = {}
    for group in _group_paragraphs(document, sizes):
        for paragraph_index, paragraph in enumerate(group):
            text += "" if not text else " " if paragraph_index else "\n"
            shift = len(text) - paragraph.start
            text += paragraph.text
            for annotation_index, (label, start, end) in enumerate(document.annotations):
                if start < paragraph.end and paragraph.start < end:
                    start = (
                        shifted[annotation_index].start
                        if annotation_index in shifted
                        else max(start, paragraph.start) + shift
                    )
                    shifted[annotation_index] = Annotation(label, start, min(end, paragraph.end) + shift)
    return replace(document, text=text, annotations=tuple(shifted.values()))


def _group_paragraphs(document: Document, sizes: Iterable[int]) -> Iterator[list[Paragraph]]:
    paragraphs = iter(document.paragraphs)
    for size in sizes:
        if not (group := list(islice(paragraphs, size))):
            return
        yield group
