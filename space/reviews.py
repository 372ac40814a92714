"""Convert between the reviews that the browser stores and rows in the training format."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from swaylens.remote.detector import compute_text_hash
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.techniques import LABELS

ACCEPT, REJECT = "accept", "reject"


class SpanDecision(TypedDict):
    label: str
    start: int
    end: int
    #: If true, the offsets count in the title.
    is_in_title: bool
    #: ACCEPT, REJECT or the corrected label. An added span is an accepted one.
    decision: str
    #: Set if only the line is known, as from a model without spans.
    is_whole_line: NotRequired[bool]


class Review(TypedDict):
    """It contains its text, so it outlives the article and does not depend on a model's findings."""

    id: str
    text_sha256: str
    title: str | None
    language: str | None
    model: str | None
    text: str
    decisions: list[SpanDecision]
    is_fully_read: bool


def build_review_row(review: Review) -> dict[str, Any]:
    """Build a row with the accepted and rejected spans. Training treats all other labels as unknown."""
    row = _build_row(review)
    paragraphs = Document(review["text"]).paragraphs

    def list_line_labels(spans: list[dict[str, Any]]) -> list[set[str]]:
        return [
            {span["label"] for span in spans if span["start"] < paragraph.end and paragraph.start < span["end"]}
            for paragraph in paragraphs
        ]

    accepted_labels = list_line_labels(row["spans"])
    row["rejected_labels"] = [
        sorted(rejected - accepted)
        for rejected, accepted in zip(list_line_labels(row["rejected_spans"]), accepted_labels, strict=True)
    ]
    if (spans := row["spans"] or row["rejected_spans"]) and all(span.get("whole_line") for span in spans):
        # As spans, whole lines would train a tagger to mark every word.
        del row["spans"]
        row["paragraph_labels"] = list(map(sorted, accepted_labels))
    return row | ({"fully_read": True} if review["is_fully_read"] else {})


def build_validation_row(review: Review, model_labels: Sequence[str] = ()) -> dict[str, Any]:
    """Build a fully labelled row: every technique that was neither accepted nor added is absent."""
    return _build_row(review) | {"known_labels": list(dict.fromkeys([*LABELS, *model_labels])), "fully_read": True}


def is_review_document(document: Document) -> bool:
    return "rejected_labels" in document.columns or "rejected_spans" in document.columns


def parse_review(document: Document) -> Review:
    """Read a row of a reviews or validation file. Release 0.2.0 stored rejections only by line."""
    columns = document.columns
    try:
        accepted = list(_parse_spans(columns, "spans", ACCEPT))
        if "spans" not in columns:
            accepted += _parse_line_labels(document, columns.get("paragraph_labels"), ACCEPT)
        rejected = list(_parse_spans(columns, "rejected_spans", REJECT))
        if "rejected_spans" not in columns:
            rejected += _parse_line_labels(document, columns["rejected_labels"], REJECT)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise SwaylensError("the review's spans or labels are malformed") from error
    relabelled = [{**span, "decision": REJECT} for span in accepted if span["decision"] != ACCEPT]
    decisions = accepted + [span for span in rejected if span not in relabelled]
    for span in decisions:
        if not 0 <= span["start"] < span["end"] <= len(document.title or "" if span["is_in_title"] else document.text):
            raise SwaylensError(f"the span from {span['start']} to {span['end']} is outside the text")
    return {
        "id": document.id,
        "text_sha256": columns.get("text_sha256") or compute_text_hash(document.text),
        "title": document.title,
        "language": document.language,
        "model": columns.get("model"),
        "text": document.text,
        "decisions": decisions,
        "is_fully_read": columns.get("fully_read") is True,
    }


def _build_row(review: Review) -> dict[str, Any]:
    row: dict[str, Any] = {
        "id": review["id"],
        "text_sha256": review["text_sha256"],
        "language": review["language"],
        "model": review["model"],
        "text": review["text"],
        "spans": [],
        "rejected_spans": [],
    }
    if review["title"]:
        row |= {"title": review["title"], "title_spans": [], "title_rejected_spans": []}
    for span in sorted(review["decisions"], key=lambda span: (span["start"], span["end"], span["label"])):
        prefix = "title_" if span["is_in_title"] else ""
        fields = {"label": span["label"], "start": span["start"], "end": span["end"]}
        if span.get("is_whole_line"):
            fields["whole_line"] = True
        if span["decision"] == ACCEPT:
            row[f"{prefix}spans"].append(fields)
            continue
        row[f"{prefix}rejected_spans"].append(fields)
        if span["decision"] != REJECT:
            row[f"{prefix}spans"].append(fields | {"label": span["decision"], "relabelled_from": span["label"]})
    return row


def _parse_spans(columns: Mapping[str, Any], name: str, decision: str) -> Iterator[SpanDecision]:
    for prefix in ("", "title_"):
        for span in columns.get(prefix + name) or ():
            yield {
                "label": str(span.get("relabelled_from", span["label"])),
                "start": int(span["start"]),
                "end": int(span["end"]),
                "is_in_title": bool(prefix),
                "decision": str(span["label"]) if "relabelled_from" in span else decision,
                "is_whole_line": bool(span.get("whole_line")),
            }


def _parse_line_labels(document: Document, line_labels: Any, decision: str) -> Iterator[SpanDecision]:
    for paragraph, labels in zip(document.paragraphs, line_labels, strict=True) if line_labels else ():
        for label in labels:
            yield {
                "label": str(label),
                "start": paragraph.start,
                "end": paragraph.end,
                "is_in_title": False,
                "decision": decision,
                "is_whole_line": True,
            }
