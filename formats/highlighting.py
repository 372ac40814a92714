"""Presentation logic for records that the HTML templates and the text and table writers share."""

from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from swaylens.findings import SentenceFinding, get_threshold, iterate_paragraphs, list_findings
from swaylens.languages import LANGUAGE_NAMES
from swaylens.remote.records import Explanation, Finding, ParagraphRecord, Record, Span
from swaylens.techniques import GROUP_OF, GROUPS, TECHNIQUES

DISCLAIMER = (
    "These are a model's suggestions about rhetoric, not verdicts on what is true or on anyone's intent. "
    "Many will be wrong, so read each passage before you rely on it."
)
UNEVALUATED_NOTE = "Unevaluated: no labelled data has checked this technique in this language."
#: The six technique groups, then one for the custom labels of a fine-tuned checkpoint.
GROUP_NAMES = (*GROUPS, "Other")
#: The colour-blind-safe Okabe-Ito palette, in the order of `GROUP_NAMES`.
GROUP_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#888888")


class Segment(NamedTuple):
    """A range of a paragraph's text that the same findings cover, in descending order of score."""

    text: str
    #: Each has the score of the sentence that this segment is in.
    findings: list[Finding]
    #: The findings that have a span ending with this segment, each with that span's `quoted` flag.
    ending_findings: list[tuple[Finding, bool]]


class JoinedSpan(NamedTuple):
    """A span as the model found it, before it was clipped to lines."""

    text: str
    #: One for each line.
    clipped_spans: list[Span]


class WeightedWord(NamedTuple):
    #: The text between the previous word and this one.
    separator: str
    text: str
    value: float
    #: `abs(value)` relative to the paragraph's maximum, from 0 to 1.
    intensity: float


class ScoreBar(NamedTuple):
    label: str
    max_score: float
    finding_count: int
    threshold: float


def get_display_name(label: str) -> str:
    return TECHNIQUES[label].name if label in TECHNIQUES else label


def format_caption(finding: Finding) -> str:
    return f"{get_display_name(finding['label'])} {finding['score']:.2f}{' †' if 'unevaluated' in finding else ''}"


def has_unevaluated_findings(record: Record) -> bool:
    return any(
        "unevaluated" in finding for paragraph in iterate_paragraphs(record) for finding in paragraph["techniques"]
    )


def get_language_name(code: str | None) -> str:
    return LANGUAGE_NAMES.get(code, code) if code else "too short to tell"


def get_group_index(label: str) -> int:
    return GROUP_NAMES.index(GROUP_OF.get(label, "Other"))


def get_span_text(paragraph: ParagraphRecord, start: int, end: int) -> str:
    """Return the paragraph's text from `start` to `end`, which are character offsets in the document."""
    return paragraph["text"][start - paragraph["start"] : end - paragraph["start"]]


def join_clipped_spans(finding: SentenceFinding) -> list[JoinedSpan]:
    """Join the spans that have one score and are separated by a line break, but by no letter."""
    joined_spans: list[JoinedSpan] = []
    previous_suffix = ""
    for paragraph, spans in finding.parts:
        for index, span in enumerate(spans):
            text = get_span_text(paragraph, span["start"], span["end"])
            if (
                index == 0
                and joined_spans
                and joined_spans[-1].clipped_spans[-1]["score"] == span["score"]
                and not any(
                    map(str.isalpha, previous_suffix + get_span_text(paragraph, paragraph["start"], span["start"]))
                )
            ):
                previous = joined_spans.pop()
                joined_spans.append(JoinedSpan(f"{previous.text} {text}", [*previous.clipped_spans, span]))
            else:
                joined_spans.append(JoinedSpan(text, [span]))
        if spans:
            previous_suffix = get_span_text(paragraph, spans[-1]["end"], paragraph["end"])
    return joined_spans


def find_continued_spans(record: Record) -> set[tuple[str, int]]:
    """The label and the end offset of each span that continues on a later line."""
    return {
        (finding.label, span["end"])
        for finding in list_findings(record)
        for joined_span in join_clipped_spans(finding)
        for span in joined_span.clipped_spans[:-1]
    }


def split_into_segments(
    paragraph: ParagraphRecord, continued_spans: Container[tuple[str, int]] = ()
) -> Iterator[Segment]:
    """Split the paragraph at every span boundary, so that overlapping spans duplicate no text."""
    spans: list[tuple[Span, Finding]] = [
        (span, {**finding, "score": span.get("sentence_score", finding["score"])})
        for finding in paragraph["techniques"]
        for span in finding["spans"]
    ]
    spans.sort(key=lambda pair: -pair[1]["score"])
    boundaries = {paragraph["start"], paragraph["end"]}.union(*((span["start"], span["end"]) for span, _ in spans))
    for start, end in pairwise(sorted(boundaries)):
        covering_spans = [(span, finding) for span, finding in spans if span["start"] <= start < span["end"]]
        yield Segment(
            get_span_text(paragraph, start, end),
            [finding for _, finding in covering_spans],
            [
                (finding, span.get("quoted", False))
                for span, finding in covering_spans
                if span["end"] == end and (finding["label"], end) not in continued_spans
            ],
        )


def build_weighted_words(paragraph: ParagraphRecord, explanation: Explanation) -> list[WeightedWord]:
    # The lower bound of 0.05 prevents the noise in a score near 0 from being drawn at full intensity.
    max_magnitude = max([0.05, *(abs(word["value"]) for word in explanation["words"])])
    words = []
    previous_end = paragraph["start"]
    for word in explanation["words"]:
        separator = get_span_text(paragraph, previous_end, word["start"])
        text = get_span_text(paragraph, word["start"], word["end"])
        words.append(WeightedWord(separator, text, word["value"], abs(word["value"]) / max_magnitude))
        previous_end = word["end"]
    return words


def select_top_words(words: list[WeightedWord], top_k: int = 5) -> list[WeightedWord]:
    return sorted((word for word in words if word.intensity >= 0.05), key=lambda word: -word.intensity)[:top_k]


def build_score_bars(record: Record) -> list[ScoreBar]:
    """Return a bar for each label in `record`, in descending order of its maximum score."""
    scores_by_label: defaultdict[str, list[float]] = defaultdict(list)
    for finding in list_findings(record):
        scores_by_label[finding.label].append(finding.score)
    bars = [
        ScoreBar(label, max(scores), len(scores), get_threshold(record, label))
        for label, scores in scores_by_label.items()
    ]
    return sorted(bars, key=lambda bar: -bar.max_score)
