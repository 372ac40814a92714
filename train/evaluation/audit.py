"""Two label-free checks: the finding rate in news reporting, and sensitivity to named entities."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from statistics import mean
from typing import Any

from swaylens.findings import list_findings
from swaylens.remote.detector import Detector
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from ..engine.entities import build_counterfactual_sets

_SENTENCES_PER_PARAGRAPH = 2


def is_reporting(document: Document) -> bool:
    """False if the document is empty, or its row gives another genre."""
    genre = document.columns.get("genre") or document.columns.get("label")
    return bool(document.paragraphs) and str(genre).lower() not in ("opinion", "satire")


def audit_model(
    detector: Detector, reporting: Sequence[Document], language: str | None, **threshold_options: Any
) -> dict[str, Any]:
    """An entry of a config's `audits`. Every finding in `reporting` counts as false, which is an upper bound."""
    if detector.config.is_document_classifier:
        raise SwaylensError("only a model of techniques can be audited")
    paragraph_count = finding_count = quoted_count = 0
    for record in detector.stream(map(_split_into_paragraphs, reporting), **threshold_options):
        findings = [finding for finding in list_findings(record) if not finding.is_in_title]
        paragraph_count += len(record["paragraphs"])
        finding_count += len(findings)
        quoted_count += sum(finding.is_quoted for finding in findings)
    return {
        "language": language,
        "articles": len(reporting),
        "paragraphs": paragraph_count,
        "findings_per_100": round(100 * finding_count / paragraph_count, 1),
        "unquoted_per_100": round(100 * (finding_count - quoted_count) / paragraph_count, 1),
        "swaps": compute_swap_rates(detector, language, **threshold_options),
    }


def compute_swap_rates(detector: Detector, language: str | None, **threshold_options: Any) -> dict[str, float]:
    """For each entity type, the fraction of counterfactual sentence pairs whose findings differ."""

    def compute_mismatch_rate(sentences: list[str]) -> float:
        records = detector.stream(
            [Document(sentence, language=language) for sentence in sentences], **threshold_options
        )
        label_sets = [{finding["label"] for finding in record["paragraphs"][0]["techniques"]} for record in records]
        return mean(float(first != second) for first, second in combinations(label_sets, 2))

    return {
        entity_type: round(mean(map(compute_mismatch_rate, sets)), 4)
        for entity_type, sets in build_counterfactual_sets(language).items()
    }


def _split_into_paragraphs(document: Document) -> Document:
    """Split a single-line article, as some corpora store them, into paragraphs."""
    if len(document.paragraphs) != 1:
        return document
    spans = document.prose.sentences[_SENTENCES_PER_PARAGRAPH::_SENTENCES_PER_PARAGRAPH]
    starts = [0, *(document.prose.mapping.map_to_source(*span)[0] for span in spans)]
    lines = (document.text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))
    return replace(document, text="\n\n".join(lines))
