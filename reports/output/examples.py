"""The passages that the page shows: examples of each technique, and the articles with the highest rates."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from swaylens.findings import SentenceFinding, list_findings
from swaylens.formats.highlighting import get_span_text
from swaylens.remote.records import Record

from ..analysis import Analysis
from ..grouping import get_publication
from ..intervals import WORDS_PER_RATE
from ..rates import GroupRates

_TOP_ARTICLE_COUNT = 5
_MAX_PHRASE_COUNT = 4
_MAX_PHRASE_LENGTH = 60
_MAX_CONTEXT_LENGTH = 160
_MAX_FIELD_LENGTH = 200
_MAX_URL_LENGTH = 500


class Citation(NamedTuple):
    title: str
    outlet: str
    date: str
    #: Empty unless it is an HTTP address.
    url: str


class Example(NamedTuple):
    citation: Citation
    #: Alternately text outside and inside the finding's spans.
    pieces: list[str]
    #: 0 for a finding that a reviewer added.
    score: float
    is_quoted: bool


class TopArticle(NamedTuple):
    citation: Citation
    rate: float
    finding_count: int
    word_count: int
    #: The label and words of its strongest findings.
    phrases: list[tuple[str, str]]


class Passages(NamedTuple):
    #: By technique, and then by the group's name.
    examples: dict[str, dict[str, list[Example]]]
    top_articles: list[TopArticle]


def collect_passages(analysis: Analysis, groups: list[GroupRates], examples_per_group: int) -> Passages:
    """Choose the passages by their counts and scores, and read their records in one pass."""
    rng = np.random.default_rng(analysis.options.seed)
    requests = defaultdict(list)
    examples: dict[str, dict[str, list[Any]]] = defaultdict(dict)
    for column, label in enumerate(analysis.labels[1:], 1):
        for group in groups:
            if choices := _choose_findings(analysis, group.article_indices, column, examples_per_group, rng):
                slots = examples[label][group.name] = [None] * len(choices)
                for slot_index, (article_index, rank) in enumerate(choices):
                    requests[article_index].append((label, rank, slots, slot_index))
    top_articles: dict[int, Any] = dict.fromkeys(_rank_articles(analysis))
    for index, record in analysis.corpus.iterate_records({*requests, *top_articles}, apply_reviews=True):
        findings = [finding for finding in list_findings(record) if finding.label in analysis.labels]
        findings.sort(key=lambda finding: -finding.score)
        for label, rank, slots, slot_index in requests.get(index, ()):
            slots[slot_index] = _build_example(record, [item for item in findings if item.label == label][rank])
        if index in top_articles:
            top_articles[index] = _build_top_article(record, findings, int(analysis.corpus.word_counts[index]))
    return Passages(examples, sorted(top_articles.values(), key=lambda article: -article.rate))


def _choose_findings(
    analysis: Analysis, indices: np.ndarray, column: int, count: int, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Return article indices, each with the rank by score of a finding among that article's."""
    finding_counts = analysis.matrices.total[indices, column]
    if analysis.options.examples == "strongest":
        indices = indices[finding_counts > 0]
        order = np.argsort(-analysis.matrices.max_scores[indices, column], kind="stable")
        return [(int(index), 0) for index in indices[order[:count]]]
    ends = finding_counts.cumsum()
    draws = rng.choice(ends[-1], min(count, ends[-1]), replace=False)
    rows = np.searchsorted(ends, draws, side="right")
    return list(zip(indices[rows].tolist(), (ends[rows] - 1 - draws).tolist(), strict=True))


def _rank_articles(analysis: Analysis) -> list[int]:
    """Rank by the rate's approximate lower bound, so that one finding in a very short text does not lead."""
    counts = analysis.matrices.total[analysis.articles, 0]
    lower_bounds = np.maximum(np.sqrt(counts) - 0.98, 0) ** 2 / analysis.corpus.word_counts[analysis.articles]
    order = np.argsort(-lower_bounds, kind="stable")[:_TOP_ARTICLE_COUNT]
    return analysis.articles[order[counts[order] > 0]].tolist()


def _build_top_article(record: Record, findings: list[SentenceFinding], word_count: int) -> TopArticle:
    labels_by_phrase: dict[str, str] = {}
    for finding in findings:
        paragraph, spans = finding.parts[0]
        texts = [get_span_text(paragraph, span["start"], span["end"]) for span in spans] or [paragraph["text"]]
        labels_by_phrase.setdefault(truncate_text(max(texts, key=len), _MAX_PHRASE_LENGTH), finding.label)
    phrases = [(label, phrase) for phrase, label in labels_by_phrase.items()][:_MAX_PHRASE_COUNT]
    rate = WORDS_PER_RATE * len(findings) / word_count
    return TopArticle(_build_citation(record), rate, len(findings), word_count, phrases)


def _build_example(record: Record, finding: SentenceFinding) -> Example:
    """Show the finding's sentence, which may run over several lines."""
    paragraphs, (start, end) = [finding.parts[0].paragraph], (0, np.inf)
    if finding.sentence is not None and not finding.is_in_title and "sentences" in record:
        start, end = record["sentences"][finding.sentence]
        paragraphs = [line for line in record["paragraphs"] if line["start"] < end and start < line["end"]]
    offset = max(start, paragraphs[0]["start"])
    text = ""
    for paragraph in paragraphs:
        text = text.ljust(paragraph["start"] - paragraphs[0]["start"]) + paragraph["text"]
    text = text[offset - paragraphs[0]["start"] :][: int(min(end, paragraphs[-1]["end"])) - offset]
    pieces: list[str] = []
    position = 0
    for span in sorted((span for part in finding.parts for span in part.spans), key=lambda span: span["start"])[:4]:
        span_start = max(span["start"] - offset, position)
        pieces += text[position:span_start], text[span_start : span["end"] - offset]
        position = max(position, span["end"] - offset)
    pieces.append(text[position:])
    if len(pieces) > 1 and len(pieces[0]) > _MAX_CONTEXT_LENGTH:
        pieces[0] = "…" + pieces[0][1 - _MAX_CONTEXT_LENGTH :]
    pieces = [truncate_text(piece, _MAX_CONTEXT_LENGTH * (1 + index % 2)) for index, piece in enumerate(pieces)]
    return Example(_build_citation(record), pieces, finding.score, finding.is_quoted)


def _build_citation(record: Record) -> Citation:
    outlet, date, url = get_publication(record)
    url = url or str(record["id"])
    is_address = url.lower().startswith(("http://", "https://")) and len(url) <= _MAX_URL_LENGTH
    texts = (
        truncate_text(text, _MAX_FIELD_LENGTH) for text in (str(record.get("title") or record["id"]), outlet, date)
    )
    return Citation(*texts, url if is_address else "")  # type: ignore[call-arg]


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
