"""Reviews and fully labelled rows, matched to records and counted in the records' own sentences."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, cast

from swaylens.findings import SentenceFinding, list_findings, rebuild_document
from swaylens.formats.cells import normalize_label, parse_list, parse_paragraph_cells, parse_spans
from swaylens.formats.readers import add_error_location
from swaylens.remote.documents import Annotation, Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import Finding, Record
from swaylens.techniques import TECHNIQUES

from .sources import Source, iterate_rows

_LABELS_BY_KEY = {normalize_label(name): label for label, entry in TECHNIQUES.items() for name in (label, entry.name)}


def compute_text_key(texts: Iterable[str]) -> bytes:
    """A hash that ignores white space, so that line endings, wrapping and blank lines do not change it."""
    return blake2b("".join("".join(texts).split()).encode(errors="surrogatepass"), digest_size=12).digest()


@dataclass(frozen=True)
class LabelledRow:
    location: str
    id: str
    text: str
    annotations: list[Annotation]
    #: False if an annotation only says that its line or text has the technique somewhere.
    has_spans: bool
    rejected: list[Annotation]
    #: False for a review, in which whatever was neither accepted nor rejected is unknown.
    is_fully_labelled: bool
    #: The techniques that the annotator looked for. Empty means all.
    known_labels: frozenset[str]

    def is_known(self, label: str) -> bool:
        is_listed = label in self.known_labels or any(annotation.label == label for annotation in self.annotations)
        return self.is_fully_labelled and (is_listed or not self.known_labels)

    def count_labels(self, record: Record) -> tuple[Counter[str], int]:
        """Return the number of sentences with each technique, and the word count. Both exclude the title."""
        annotations, _ = self._align_annotations(record)
        pairs = set()
        for annotation in annotations:
            indices = _find_sentence_indices(record, annotation)
            if len(indices) > 1 and not self.has_spans:
                raise SwaylensError(
                    f'{self.location}: findings are counted by sentence, so {annotation.label} needs "spans"'
                )
            pairs |= {(index, annotation.label) for index in indices}
        return Counter(label for _, label in pairs), len(rebuild_document(record).prose.find_word_starts())

    def apply_review(self, record: Record) -> tuple[Record, Counter[tuple[str, str]]]:
        """Return `record` without rejected findings and with missed ones, and the count of each label and decision."""
        accepted, rejected = self._align_annotations(record)
        accepted_pairs = {
            (index, annotation.label): annotation
            for annotation in accepted
            for index in _find_sentence_indices(record, annotation)
        }
        decisions: Counter[tuple[str, str]] = Counter()
        paragraphs = [{**paragraph, "techniques": []} for paragraph in record["paragraphs"]]
        techniques = {paragraph["start"]: cast(list[Finding], paragraph["techniques"]) for paragraph in paragraphs}
        confirmed_annotations = set()
        for finding in list_findings(record):
            if finding.is_in_title:
                continue
            ranges = _get_finding_ranges(finding)
            if annotation := accepted_pairs.pop((_find_sentence_indices(record, ranges[0])[0], finding.label), None):
                decisions[finding.label, "accepted"] += 1
                confirmed_annotations.add(annotation)
            elif self.is_known(finding.label) or any(_is_overlapping(a, b) for a in ranges for b in rejected):
                decisions[finding.label, "rejected"] += 1
                continue
            for paragraph, spans in finding.parts:
                techniques[paragraph["start"]].append({"label": finding.label, "score": finding.score, "spans": spans})
        for (index, label), annotation in accepted_pairs.items():
            if self.has_spans or annotation not in confirmed_annotations:
                confirmed_annotations.add(annotation)
                decisions[label, "added"] += 1
                sentence_start, sentence_end = _get_sentences(record)[index]
                start, end = max(annotation.start, sentence_start), min(annotation.end, sentence_end)
                line = next(paragraph for paragraph in record["paragraphs"] if paragraph["end"] > start)
                # Without `quoted`, `list_findings` determines it from the text.
                span: Any = {"start": max(start, line["start"]), "end": min(end, line["end"]), "sentence": index}
                techniques[line["start"]].append({"label": label, "score": 0, "spans": [span]})
        return cast(Record, {**record, "paragraphs": paragraphs}), decisions

    def _align_annotations(self, record: Record) -> tuple[list[Annotation], list[Annotation]]:
        """The accepted and rejected annotations in offsets of the record, whose text differs only in white space."""
        row_offsets = [match.start() for match in re.finditer(r"\S", self.text)]
        record_offsets = [
            paragraph["start"] + match.start()
            for paragraph in record["paragraphs"]
            for match in re.finditer(r"\S", paragraph["text"])
        ]

        def align(annotations: list[Annotation]) -> list[Annotation]:
            ranges = (
                (label, bisect_left(row_offsets, start), bisect_left(row_offsets, end))
                for label, start, end in annotations
            )
            return [
                Annotation(label, record_offsets[start], record_offsets[end - 1] + 1)
                for label, start, end in ranges
                if start < end
            ]

        return align(self.annotations), align(self.rejected)


def _get_sentences(record: Record) -> list[list[int]]:
    """The units that the model scored. In a record of release 0.2.0 they are the lines."""
    return record.get("sentences") or [[paragraph["start"], paragraph["end"]] for paragraph in record["paragraphs"]]


def _find_sentence_indices(record: Record, annotation: Annotation) -> range:
    sentences = _get_sentences(record)
    return range(
        bisect_right(sentences, annotation.start, key=lambda sentence: sentence[1]),
        bisect_left(sentences, annotation.end, key=lambda sentence: sentence[0]),
    )


def _get_finding_ranges(finding: SentenceFinding) -> list[Annotation]:
    return [
        Annotation(finding.label, span["start"], span["end"])
        for paragraph, spans in finding.parts
        for span in spans or [cast(Any, paragraph)]
    ]


def _is_overlapping(first: Annotation, second: Annotation) -> bool:
    return first.label == second.label and first.start < second.end and second.start < first.end


def read_labelled_rows(source: Source, name: str) -> list[LabelledRow]:
    rows = []
    for location, row in iterate_rows(source, name):
        with add_error_location(location):
            try:
                rows.append(_parse_row(row, location))
            except SwaylensError:
                raise
            except (KeyError, TypeError, ValueError, AttributeError):
                raise SwaylensError(
                    'expected "text" and "spans", each with "label" and integer "start" and "end" within the text'
                ) from None
    return rows


def _parse_row(row: Mapping[str, Any], location: str) -> LabelledRow:
    document = Document(row["text"])

    def parse_span_labels(name: str) -> list[Annotation]:
        spans = [Annotation(resolve_label(label), start, end) for label, start, end, _ in parse_spans(row.get(name))]
        if not all(0 <= start < end <= len(document.text) for _, start, end in spans):
            raise ValueError
        return spans

    def parse_labels(cell: Any) -> list[str]:
        return list(map(resolve_label, parse_list(cell)))

    def parse_line_labels(name: str) -> list[Annotation]:
        cells = parse_paragraph_cells(row, name, len(document.paragraphs)) if parse_list(row.get(name)) else []
        lines = zip(document.paragraphs, map(parse_labels, cells), strict=False)
        return [Annotation(label, line.start, line.end) for line, labels in lines for label in labels]

    if all(row.get(name) is None for name in ("spans", "paragraph_labels", "labels", "label")):
        raise SwaylensError('a labelled row needs "spans"; an empty list means no technique')
    spans = parse_span_labels("spans")
    text_labels = parse_labels(row.get("labels", row.get("label")))
    annotations = (
        spans
        or parse_line_labels("paragraph_labels")
        or [Annotation(label, 0, len(document.text)) for label in text_labels]
    )
    has_rejected_spans = row.get("rejected_spans") not in (None, "")
    known_labels = frozenset(parse_labels(row.get("known_labels")))
    return LabelledRow(
        location,
        str(row.get("id")),
        document.text,
        annotations,
        has_spans=bool(spans),
        rejected=parse_span_labels("rejected_spans") if has_rejected_spans else parse_line_labels("rejected_labels"),
        is_fully_labelled=bool(known_labels) or not (has_rejected_spans or parse_list(row.get("rejected_labels"))),
        known_labels=known_labels,
    )


def resolve_label(name: str) -> str:
    """The technique that `name` means, or else `name`, since a fine-tuned model may have labels of its own."""
    return _LABELS_BY_KEY.get(normalize_label(name), name.strip())
