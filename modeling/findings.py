"""A record's findings, one for each sentence and technique, which is how they are counted and reviewed."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from .remote.documents import Document
from .remote.quotations import Quotations
from .remote.records import Finding, ParagraphRecord, Record, Span
from .remote.thresholds import OperatingPoint


class FindingPart(NamedTuple):
    paragraph: ParagraphRecord
    #: Those of the finding's spans that lie on this line. None from a model that finds no spans.
    spans: list[Span]


class SentenceFinding(NamedTuple):
    label: str
    score: float
    #: An index into the record's `sentences`, or the title's own. None if the finding belongs to a whole line.
    sentence: int | None
    #: One for each line that the finding lies on.
    parts: list[FindingPart]
    #: Whether all of its spans are quoted or, if it has none, its line is.
    is_quoted: bool
    is_unevaluated: bool

    @property
    def is_in_title(self) -> bool:
        return self.parts[0].paragraph.get("line") == 0


def iterate_paragraphs(record: Record) -> Iterator[ParagraphRecord]:
    """The title, if it was scored, and then the lines of the text."""
    if "title_paragraph" in record:
        yield record["title_paragraph"]
    yield from record["paragraphs"]


def list_findings(record: Record) -> list[SentenceFinding]:
    """In the order of their first lines. A record of release 0.2.0 has no sentences, so its lines are the unit."""
    groups: dict[tuple[bool, int | None, int | None, str], list[tuple[Finding, FindingPart]]] = {}
    for index, paragraph in enumerate(iterate_paragraphs(record)):
        for finding in paragraph["techniques"]:
            for sentence in dict.fromkeys(span.get("sentence") for span in finding["spans"]) or [None]:
                key = paragraph.get("line") == 0, sentence, index if sentence is None else None, finding["label"]
                spans = [span for span in finding["spans"] if span.get("sentence") == sentence]
                groups.setdefault(key, []).append((finding, FindingPart(paragraph, spans)))
    findings = []
    quoted_spans = None
    for (is_in_title, sentence, _, label), members in groups.items():
        finding, (paragraph, _) = members[0]
        spans = [span for _, part in members for span in part.spans]
        if spans and "quoted" in spans[0]:
            is_quoted = all(span["quoted"] for span in spans)
        elif is_in_title:
            is_quoted = False
        else:
            quoted_spans = quoted_spans or _QuotedSpans(record)
            is_quoted = (
                all(quoted_spans.contains(span) for span in spans) if spans else quoted_spans.contains(paragraph)
            )
        score = spans[0].get("sentence_score", finding["score"]) if spans else finding["score"]
        parts = [part for _, part in members]
        findings.append(SentenceFinding(label, score, sentence, parts, is_quoted, "unevaluated" in finding))
    return findings


class _QuotedSpans:
    """For the records that do not store what is quoted."""

    def __init__(self, record: Record) -> None:
        document = rebuild_document(record)
        self.prose = document.prose
        self.quotations = Quotations.from_document(document, document.language)

    def contains(self, span: Span | ParagraphRecord) -> bool:
        return self.quotations.is_span_quoted(*self.prose.mapping.map_from_source(span["start"], span["end"]))


def count_words(record: Record) -> tuple[int, int]:
    """The number of words of prose, and of those outside quotations."""
    if "word_count" in record:
        return record["word_count"], record["unquoted_word_count"]
    quoted_spans = _QuotedSpans(record)
    word_starts = quoted_spans.prose.find_word_starts()
    return len(word_starts), quoted_spans.quotations.count_unquoted(word_starts)


def rebuild_document(record: Record) -> Document:
    """The record's text, with the same offsets and lines. Only the white space between lines may differ."""
    parts: list[str] = []
    position, line = 0, 1
    for paragraph in record["paragraphs"]:
        gap_length = paragraph["start"] - position
        break_count = min(paragraph.get("line", line + 1) - line, gap_length)
        parts += ("\n" * break_count).rjust(gap_length), paragraph["text"]
        position, line = paragraph["end"], paragraph.get("line", line + 1)
    return Document("".join(parts), id=str(record["id"]), title=record.get("title"), language=record.get("language"))


def get_sole_genre(record: Record) -> str | None:
    """The genre in a genre model's record. One that was added to a technique model's record names its own model."""
    genre = record.get("genre")
    return genre["label"] if genre and "model" not in genre else None


def get_threshold(record: Record, label: str) -> float:
    return record["thresholds"].get(label, inf) if "thresholds" in record else record["threshold"]


def filter_findings(record: Record, operating_point: OperatingPoint) -> Record:
    """The record that higher thresholds would have given."""
    filtered = record.copy()
    filtered.pop("thresholds", None)
    filtered.pop("precision", None)
    filtered.update(operating_point.fields)
    if operating_point.warning:
        filtered.setdefault("warning", operating_point.warning)

    def filter_paragraph(paragraph: ParagraphRecord) -> ParagraphRecord:
        techniques: list[Finding] = []
        for finding in paragraph["techniques"]:
            if finding["score"] >= (threshold := get_threshold(filtered, finding["label"])):
                spans = [span for span in finding["spans"] if span.get("sentence_score", 1) >= threshold]
                techniques.append({**finding, "spans": spans})
        return {**paragraph, "techniques": techniques}

    filtered["paragraphs"] = [filter_paragraph(paragraph) for paragraph in record["paragraphs"]]
    if "title_paragraph" in record:
        filtered["title_paragraph"] = filter_paragraph(record["title_paragraph"])
    return filtered
