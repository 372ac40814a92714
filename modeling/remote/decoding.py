"""From the scores of a document's segments to the findings on its lines."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

from .documents import Document, Segment
from .normalization import CharSpan, strip_span
from .quotations import Quotations
from .records import Finding, GenrePrediction, ParagraphRecord, Span
from .spans import ScoredSpan, find_spans

SCORE_DIGITS = 4

# Two findings are duplicates if their spans have this intersection over union.
_MIN_DUPLICATE_OVERLAP = 0.8
# A technique that is more likely than not is kept beside a stronger one on the same words.
_MIN_DUPLICATE_SCORE = 0.5


class SegmentScores(NamedTuple):
    #: One probability per label.
    labels: list[float]
    #: (tokens, labels) arrays of probabilities, one for each chunk. Empty from a model that finds no spans.
    tokens: list[Any]
    #: Each token's character range in the segment.
    offsets: list[CharSpan]


class _SegmentFinding(NamedTuple):
    label: str
    score: float
    #: They count in the document's prose.
    spans: list[ScoredSpan]


def decode_paragraphs(
    document: Document,
    scores: Sequence[SegmentScores],
    config: Any,
    *,
    thresholds: dict[str, float],
    default_thresholds: dict[str, float],
    quotations: Quotations,
) -> list[ParagraphRecord]:
    """A line has the techniques of the spans on it, in order of decreasing score."""
    line_findings: list[dict[str, Finding]] = [{} for _ in document.paragraphs]
    # Most segments have no finding. The margin covers the rounding of scores.
    min_score = min(thresholds.values(), default=inf) - 10**-SCORE_DIGITS
    for segment_index, (segment, segment_scores) in enumerate(zip(config.get_segments(document), scores, strict=True)):
        candidates = [index for index, score in enumerate(segment_scores.labels) if score >= min_score]
        if not segment.text or not candidates:
            continue
        findings = _decode_segment(segment, segment_scores, candidates, config, thresholds, default_thresholds)
        for label, score, spans in findings:
            if not spans:
                line_findings[segment.paragraph_indices[0]][label] = {"label": label, "score": score, "spans": []}
            for start, end, span_score in spans:
                is_quoted = quotations.is_span_quoted(start, end)
                for line_index, (source_start, source_end) in _clip_to_lines(document, segment, start, end):
                    span: Span = {
                        "start": source_start,
                        "end": source_end,
                        "score": round(span_score, SCORE_DIGITS),
                        "quoted": is_quoted,
                        "sentence": segment_index,
                        "sentence_score": score,
                    }
                    finding = line_findings[line_index].setdefault(label, {"label": label, "score": 0, "spans": []})
                    finding["score"] = max(finding["score"], score)
                    finding["spans"].append(span)
    return [
        {
            "start": start,
            "end": end,
            "text": text,
            "line": line,
            "techniques": sorted(by_label.values(), key=lambda finding: -finding["score"]),
        }
        for (start, end, text, line), by_label in zip(document.paragraphs, line_findings, strict=True)
    ]


def _decode_segment(
    segment: Segment,
    scores: SegmentScores,
    label_indices: list[int],
    config: Any,
    thresholds: dict[str, float],
    default_thresholds: dict[str, float],
) -> list[_SegmentFinding]:
    """Which findings are duplicates does not depend on `thresholds`, so that a higher threshold never adds one."""
    # A threshold of 0 asks for the score of every label.
    merges_duplicates = config.merges_duplicates and any(thresholds.values())
    labels = config.id2label
    findings: list[_SegmentFinding] = []
    default_findings: list[_SegmentFinding] = []
    for label_index in sorted(label_indices, key=scores.labels.__getitem__, reverse=True):
        # Compare the rounded score, so that filtering a record by a higher threshold agrees with this.
        label, score = labels[label_index], round(scores.labels[label_index], SCORE_DIGITS)
        is_requested, is_default = score >= thresholds.get(label, inf), score >= default_thresholds[label]
        if not is_requested and not (is_default and merges_duplicates):
            continue
        finding = _SegmentFinding(label, score, _find_label_spans(segment, scores, label_index, config))
        if score < _MIN_DUPLICATE_SCORE and any(_is_duplicate(finding, other) for other in default_findings):
            continue
        if is_default and merges_duplicates:
            default_findings.append(finding)
        if is_requested:
            findings.append(finding)
    return findings


def _find_label_spans(segment: Segment, scores: SegmentScores, label_index: int, config: Any) -> list[ScoredSpan]:
    token_scores = [value for chunk in scores.tokens for value in chunk[:, label_index].tolist()]
    # A low-scoring finding's span has all tokens near its maximum score, not only the top token.
    threshold = min(config.span_threshold, config.span_share * max(token_scores, default=0))
    is_clause_label = config.id2label[label_index] in config.clause_labels
    spans = find_spans(segment.text, scores.offsets, token_scores, threshold, expand_to_clause=is_clause_label)
    return [(segment.start + start, segment.start + end, score) for start, end, score in spans]


def _is_duplicate(first: _SegmentFinding, second: _SegmentFinding) -> bool:
    intersection = sum(max(min(a[1], b[1]) - max(a[0], b[0]), 0) for a in first.spans for b in second.spans)
    union = sum(end - start for start, end, _ in (*first.spans, *second.spans)) - intersection
    return intersection > 0 and intersection >= _MIN_DUPLICATE_OVERLAP * union


def _clip_to_lines(document: Document, segment: Segment, start: int, end: int) -> Iterator[tuple[int, CharSpan]]:
    """Each line that a span of the prose lies on, and the span's part on it, in offsets of the untouched text."""
    for line_index in segment.paragraph_indices:
        line, paragraph = document.lines[line_index], document.paragraphs[line_index]
        part_start, part_end = strip_span(document.prose.text, max(start, line.start), min(end, line.end))
        if part_start < part_end:
            source_start, source_end = document.prose.mapping.map_to_source(part_start, part_end)
            yield line_index, (max(source_start, paragraph.start), min(source_end, paragraph.end))


def pool_paragraph_scores(document: Document, scores: Sequence[SegmentScores], config: Any) -> list[list[float]]:
    """Each line's score for each label: the maximum over the segments that lie on it."""
    pooled = [[0.0] * len(config.id2label) for _ in document.paragraphs]
    for segment, segment_scores in zip(config.get_segments(document), scores, strict=True):
        for index in segment.paragraph_indices:
            pooled[index] = list(map(max, pooled[index], segment_scores.labels))
    return pooled


def decode_genre(scores: SegmentScores, labels: list[str]) -> GenrePrediction:
    rounded_scores = {label: round(score, SCORE_DIGITS) for label, score in zip(labels, scores.labels, strict=True)}
    return {"label": max(rounded_scores, key=rounded_scores.__getitem__), "scores": rounded_scores}
