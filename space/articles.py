"""An article as the browser stores it: its record, and all that the page displays without another request."""

import json
from collections import Counter
from textwrap import shorten
from typing import Any, TypedDict

from swaylens.findings import (
    SentenceFinding,
    count_words,
    filter_findings,
    get_threshold,
    list_findings,
    rebuild_document,
)
from swaylens.formats.highlighting import get_language_name
from swaylens.remote.detector import compute_text_hash
from swaylens.remote.documents import Document
from swaylens.remote.records import Record, ThresholdFields
from swaylens.remote.thresholds import OperatingPoint, get_label_metrics
from swaylens.techniques import LABEL_SOURCES

_MAX_NAME_LENGTH = 90


class StoredRecord(TypedDict):
    #: With the findings of the most lenient level.
    record: Record
    #: One for each strictness level.
    level_thresholds: list[ThresholdFields]


def filter_to_level(stored: StoredRecord, strictness: int) -> Record:
    return filter_findings(stored["record"], OperatingPoint({}, stored["level_thresholds"][strictness]))


def compute_content_key(document: Document) -> str:
    """Hash the title and each line with its offset, which a findings file preserves, unlike the white space."""
    lines = [(paragraph.start, paragraph.text) for paragraph in document.paragraphs]
    return compute_text_hash(json.dumps([document.title, lines]))[:24]


def build_article(stored: StoredRecord, config: Any | None, *, text: str | None = None) -> dict[str, Any]:
    """`config` is that of the record's model, if this server has it. `text` is the untouched text, if known."""
    record = filter_to_level(stored, 0)
    document = rebuild_document(record)
    level_records: list[Record] = [
        filter_to_level({**stored, "record": {**record, "paragraphs": []}}, strictness)
        for strictness in range(len(stored["level_thresholds"]))
    ]
    findings = [_describe_finding(finding, record, level_records) for finding in list_findings(record)]
    word_count, _ = count_words(record)
    label_counts = [
        Counter(finding["label"] for finding in findings if finding["max_strictness"] >= strictness)
        for strictness in range(len(level_records))
    ]
    return {
        "record": record,
        "level_thresholds": stored["level_thresholds"],
        "content_key": compute_content_key(document),
        "text": document.text if text is None else text,
        "name": _build_name(document),
        "language_name": get_language_name(record["language"]),
        "word_count": word_count,
        "findings": findings,
        "label_counts": [counts.most_common() for counts in label_counts],
        "rates": [1000 * counts.total() / word_count if word_count else 0 for counts in label_counts],
        "model_labels": list(config.labels) if config else [],
        "label_metrics": config
        and {label: _describe_metrics(config.scores, label, record["language"]) for label in label_counts[0]},
    }


def _describe_finding(finding: SentenceFinding, record: Record, level_records: list[Record]) -> dict[str, Any]:
    paragraph = finding.parts[0].paragraph
    line_span = [paragraph["start"], paragraph["end"]]
    spans = [[span["start"], span["end"]] for part in finding.parts for span in part.spans]
    thresholds = [get_threshold(level_record, finding.label) for level_record in level_records]
    return {
        "label": finding.label,
        "score": finding.score,
        "max_strictness": sum(finding.score >= threshold for threshold in thresholds) - 1,
        "spans": spans or [line_span],
        "is_whole_line": not spans,
        "is_in_title": finding.is_in_title,
        "is_quoted": finding.is_quoted,
        # A record stores no sentence offsets for its title.
        "sentence_span": line_span
        if finding.sentence is None or finding.is_in_title
        else record["sentences"][finding.sentence],
    }


def _describe_metrics(scores: dict[str, Any], label: str, language: str | None) -> dict[str, Any] | None:
    if not (named_metrics := get_label_metrics(scores, label, language)):
        return None
    name, metrics = named_metrics
    return {**metrics, "data_name": name, "label_source": LABEL_SOURCES.get(scores[name].get("label_source"))}


def _build_name(document: Document) -> str:
    name = document.title or (document.paragraphs[0].text if document.paragraphs else document.id)
    shortened_name = shorten(name, _MAX_NAME_LENGTH, placeholder="…")
    return name[:_MAX_NAME_LENGTH] + "…" if shortened_name == "…" else shortened_name
