"""Users' own labelled data: any file of rows, each with a text and its labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from swaylens.formats.cells import RawSpan, parse_list, parse_paragraph_cells, parse_spans
from swaylens.formats.readers import ReadOptions, add_error_location, build_row_id, read_rows
from swaylens.remote.documents import Annotation, Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.inputs import to_document

from ..examples import LabelledExample, ReviewedExample
from .corpus import Corpus, create_full_text_annotations, replace_line_breaks, resolve_label
from .exports import LocatedRows, convert_export
from .offsets import SpanCandidates, count_unit_errors

# A single-choice task or a class column needs a name for the negative class.
_NO_LABEL = ("none", "no technique")


def read_labelled_rows(
    path: Path,
    labels: tuple[str, ...],
    read_options: ReadOptions | None,
    *,
    genre: bool,
    other_splits: Sequence[Path] = (),
) -> Corpus:
    others = [read_labelled_rows(other, labels, read_options, genre=False) for other in other_splits if not genre]
    return parse_labelled_rows(path, list(read_rows(path, read_options)), labels, genre=genre, other_splits=others)


def parse_labelled_rows(
    source: Path, rows: LocatedRows, labels: tuple[str, ...], *, genre: bool, other_splits: Sequence[Corpus] = ()
) -> Corpus:
    """Rows without `known_labels` count as labelled for the techniques that occur anywhere in the corpus."""
    corpus = Corpus(source.name)
    rows = convert_export(str(source), rows, labels)
    documents, span_candidates = [], []
    for location, row in rows:
        with add_error_location(f"{source}, {location}"):
            document = LabelledExample.from_document(to_document(row, default_id=build_row_id(source.name, location)))
            documents.append(_parse_genre(document, row, labels) if genre else document)
            spans = [] if genre else parse_spans(row.get("spans"))
            span_candidates.append(SpanCandidates.from_spans(document.text, spans, str(row.get("offset_unit") or "")))
    if genre:
        return replace(corpus, documents=documents)
    error_counts = count_unit_errors(str(source), span_candidates)
    declared = []
    for (location, row), document, candidates in zip(rows, documents, span_candidates, strict=True):
        with add_error_location(f"{source}, {location}"):
            spans = candidates.select_spans(error_counts)
            corpus.documents.append(_parse_techniques(document, row, spans, labels, corpus))
            declared.append(bool(row.get("known_labels")) or not corpus.documents[-1].is_fully_labelled)
    used_labels = frozenset(
        annotation.label
        for split in (corpus, *other_splits)
        for document in split.documents
        for annotation in document.annotations
    )
    corpus.documents = [
        # A file of nothing but negative examples is there to say that no technique is present.
        document if is_declared else replace(document, known_labels=used_labels or frozenset(labels))
        for document, is_declared in zip(corpus.documents, declared, strict=True)
    ]
    return corpus


def to_row(document: Document) -> dict[str, Any]:
    """A document without spans as a row that reads back the same."""
    row: dict[str, Any] = {"id": document.id, "language": document.language, "text": document.text}
    if document.genre:
        return {**row, "genre": document.genre}
    lines = [sorted(labels) for labels in document.get_paragraph_labels()]
    return {**row, "paragraph_labels": lines, "known_labels": sorted(document.known_labels)}


def _parse_genre(document: LabelledExample, row: dict[str, Any], genres: tuple[str, ...]) -> LabelledExample:
    names = parse_list(str(name) if (name := row.get("genre") or row.get("label")) else row.get("labels"))
    if len(names) != 1:
        raise SwaylensError('a row for a genre model needs one "genre"')
    return replace(document, genre=resolve_label(str(names[0]), genres))


def _parse_techniques(
    document: LabelledExample, row: dict[str, Any], raw_spans: list[RawSpan], allowed: tuple[str, ...], corpus: Corpus
) -> LabelledExample:
    def create_annotations(spans: list[RawSpan]) -> tuple[Annotation, ...]:
        return tuple(
            corpus.create_annotation(resolve_label(name, allowed), start, end, document.text)
            for name, start, end, _ in spans
        )

    def parse_labels(cell: Any) -> list[str]:
        names = map(str, parse_list(cell))
        return [resolve_label(name, allowed) for name in names if name in allowed or name.casefold() not in _NO_LABEL]

    def parse_paragraph_labels(name: str) -> list[list[str]]:
        return list(map(parse_labels, parse_paragraph_cells(row, name, len(document.paragraphs))))

    label_cell = row.get("labels", row.get("label"))
    text, document_labels = document.text, parse_labels(label_cell)
    spans = create_annotations(raw_spans)
    has_spans = row.get("spans") is not None and bool(spans or not document_labels)
    if has_spans:
        if spanless_labels := set(document_labels) - {annotation.label for annotation in spans}:
            raise SwaylensError(f'"labels" has {min(spanless_labels)}, but "spans" does not say where it is')
        annotations = spans
    elif row.get("paragraph_labels") is not None:
        annotations = tuple(
            Annotation(label, paragraph.start, paragraph.end)
            for paragraph, names in zip(document.paragraphs, parse_paragraph_labels("paragraph_labels"), strict=True)
            for label in names
        )
    elif label_cell is not None:
        # The labels do not say which line they belong to, so the text is one paragraph.
        text, annotations = replace_line_breaks(text), create_full_text_annotations(text, document_labels)
    else:
        raise SwaylensError('a labelled row needs "spans" or "labels"; an empty list means no technique')
    # A validation row keeps its rejected spans too, but its `known_labels` say that it is fully labelled.
    if row.get("rejected_labels") or (row.get("rejected_spans") and not row.get("known_labels")):
        rejected = parse_paragraph_labels("rejected_labels") if row.get("rejected_labels") else []
        rejected_spans = create_annotations(parse_spans(row.get("rejected_spans")))
        line_spans = {
            Annotation(label, paragraph.start, paragraph.end)
            for paragraph, names in zip(document.paragraphs, rejected, strict=False)
            for label in names
        }
        return ReviewedExample(
            document.text,
            id=document.id,
            language=document.language,
            annotations=annotations,
            has_spans=has_spans,
            rejected=tuple(map(tuple, rejected)),
            # Spans that only repeat `rejected_labels` would change the fingerprint of a review of release 0.2.0.
            rejected_spans=() if line_spans.issuperset(rejected_spans) else rejected_spans,
        )
    known_labels = frozenset(parse_labels(row.get("known_labels"))).union(
        annotation.label for annotation in annotations
    )
    return replace(document, text=text, annotations=annotations, known_labels=known_labels, has_spans=has_spans)
