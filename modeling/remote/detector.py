"""Inference on whole articles. Subclasses supply the network, so this module needs no torch."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from math import exp, tanh
from typing import Any, NamedTuple

from .decoding import SegmentScores, decode_genre, decode_paragraphs
from .documents import Document
from .encoding import Chunk, Window, WindowProcessor
from .inputs import DocumentLike, batch_documents, predict_single_or_batch
from .quotations import Quotations
from .records import VERSION, Record
from .thresholds import get_label_metrics, resolve_thresholds

#: A chunk, its logits, and its rows of `WindowScores.tokens`.
type _ChunkScores = tuple[Chunk, list[float], Any]


class WindowScores(NamedTuple):
    window: Window
    #: Each chunk's logit for each label.
    logits: list[list[float]]
    #: A (tokens, labels) array of probabilities, or None from a model that finds no spans.
    tokens: Any


class Detector(ABC):
    """A model with its tokenizer. Call it with a text for one record, or with several for a list."""

    def __init__(
        self,
        config: Any,
        tokenizer: Any,
        *,
        name: str,
        arithmetic: str,
        identify_language: Callable[[str], str | None] | None = None,
    ) -> None:
        self.config = config
        self.name = name
        self.arithmetic = arithmetic
        self.identify_language = identify_language
        self.processor = WindowProcessor(tokenizer, config)

    @abstractmethod
    def score_windows(self, windows: list[Window], *, allow_batching: bool) -> Iterable[WindowScores]:
        """Score windows, in any order. Unless `allow_batching`, no window's scores depend on another window."""

    def __call__(self, inputs: DocumentLike | Iterable[DocumentLike], **threshold_options: Any) -> Any:
        return predict_single_or_batch(partial(self.stream, **threshold_options), inputs)

    def stream(self, inputs: Iterable[DocumentLike], **threshold_options: float | None) -> Iterator[Record]:
        """One record per document, in order. Only a bounded number of documents is held at a time.

        `threshold_options` is a `threshold` for all techniques, or the `precision` that findings should have.
        """
        return self.stream_with(
            lambda document, scores: self.build_record(document, scores, **threshold_options), inputs
        )

    def stream_with(
        self, build_record: Callable[[Document, list[SegmentScores]], Record], inputs: Iterable[DocumentLike]
    ) -> Iterator[Record]:
        """A title is scored as a document of its own, so that it does not change the findings of the text."""
        for batch in batch_documents(inputs):
            titles = [
                document.build_title_document() if document.title and not self.config.is_document_classifier else None
                for document in batch
            ]
            scores = self._score_documents([*batch, *filter(None, titles)])
            title_scores = iter(scores[len(batch) :])
            for document, title, document_scores in zip(batch, titles, scores, strict=False):
                record = (
                    build_error_record(document) if document.error_message else build_record(document, document_scores)
                )
                if title:
                    title_record = build_record(title.fill_default_language(record["language"]), next(title_scores))
                    _add_title(record, title_record)
                yield record

    def build_record(
        self, document: Document, scores: Sequence[SegmentScores], **threshold_options: float | None
    ) -> Record:
        config = self.config
        language = self.resolve_language(document)
        operating_point = resolve_thresholds(config, language, **threshold_options)
        is_default = all(value is None for value in threshold_options.values())
        default_point = operating_point if is_default else resolve_thresholds(config, language)
        quotations = Quotations.from_document(document, language)
        word_starts = document.prose.find_word_starts()
        record: Record = {
            **document.metadata,
            "language": language,
            "model": self.name,
            "revision": config.weights_hash,
            "swaylens_version": VERSION,
            "arithmetic": self.arithmetic,
            **operating_point.fields,
            "span_threshold": config.span_threshold,
            "span_share": config.span_share,
            "text_sha256": compute_text_hash(document.text),
            "word_count": len(word_starts),
            "unquoted_word_count": quotations.count_unquoted(word_starts),
            "paragraphs": [],
        }
        warnings = [document.warning, operating_point.warning]
        if not config.supports_language(language):
            warnings[1] = f"the text is in {language!r}, but the model was made for {config.languages[0]!r}"
        if any(warnings):
            record["warning"] = "; ".join(filter(None, warnings))
        if config.is_document_classifier:
            record["genre"] = genre = decode_genre(scores[0], config.labels) if document.prose.text else None
            if genre and not get_label_metrics(config.scores, genre["label"], language):
                genre["unevaluated"] = True
            scores = [SegmentScores([], [], [])] * len(scores)
        else:
            map_to_source = document.prose.mapping.map_to_source
            record["sentences"] = [[*map_to_source(start, end)] for start, end, _, _ in config.get_segments(document)]
        record["paragraphs"] = decode_paragraphs(
            document,
            scores,
            config,
            thresholds=operating_point.thresholds,
            default_thresholds=default_point.thresholds,
            quotations=quotations,
        )
        findings = [finding for paragraph in record["paragraphs"] for finding in paragraph["techniques"]]
        labels = {finding["label"] for finding in findings}
        unevaluated_labels = {label for label in labels if not get_label_metrics(config.scores, label, language)}
        for finding in findings:
            if finding["label"] in unevaluated_labels:
                finding["unevaluated"] = True
        return record

    def resolve_language(self, document: Document) -> str | None:
        """The language that the document states, or a detected one, or else the model's if it has just one."""
        language = document.language
        if not language and self.identify_language:
            language = self.identify_language(f"{document.title or ''}\n{document.prose.text}")
        return language or (self.config.languages[0] if len(self.config.languages) == 1 else None)

    def score_documents(self, inputs: Iterable[DocumentLike]) -> Iterator[tuple[Document, list[SegmentScores]]]:
        """Each document with the scores of `config.get_segments`, before any threshold. A genre repeats in each."""
        for batch in batch_documents(inputs):
            yield from zip(batch, self._score_documents(batch), strict=True)

    def _score_documents(self, documents: list[Document]) -> list[list[SegmentScores]]:
        segments = [self.config.get_segments(document) for document in documents]
        if self.config.is_document_classifier:
            scores = self.score_segments([[document.prose.text] for document in documents])
            return [[score] * len(lines) for score, lines in zip(scores, segments, strict=True)]
        flat_scores = iter(self.score_segments([[segment.text for segment in article] for article in segments]))
        return [list(islice(flat_scores, len(article))) for article in segments]

    def score_segments(self, articles: Sequence[Sequence[str]], *, allow_batching: bool = False) -> list[SegmentScores]:
        """The scores of all segments of all articles, in order.

        `allow_batching` is for many variants of one short text. It is faster, but the scores then depend on the batch.
        """
        tokens, windows = self.processor.encode(articles)
        chunk_scores: list[list[_ChunkScores]] = [[] for _ in tokens]
        for window, logits, token_scores in self.score_windows(windows, allow_batching=allow_batching):
            for chunk, row in zip(window.chunks, logits, strict=True):
                chunk_token_scores = None if token_scores is None else token_scores[chunk.token_slice]
                chunk_scores[chunk.segment_index].append((chunk, row, chunk_token_scores))
        config = self.config
        zeros = [0.0] * len(config.id2label)
        is_document_classifier = config.is_document_classifier
        activate = softmax if config.is_single_label else _sigmoid
        segment_scores = []
        for segment_tokens, chunks in zip(tokens, chunk_scores, strict=True):
            chunks.sort(key=lambda item: item[0].token_start)
            if is_document_classifier:
                label_scores = softmax(config.calibrate_logits(_average_logits(chunks, zeros)))
            else:  # A long segment has a technique if any of its chunks has. An empty one has no chunks.
                label_scores = [*zeros]
                for _, row, _ in chunks:
                    label_scores = [
                        new if new > old else old for old, new in zip(label_scores, activate(row), strict=True)
                    ]
            token_arrays = [array for _, _, array in chunks if array is not None]
            segment_scores.append(SegmentScores(label_scores, token_arrays, segment_tokens.offsets))
        return segment_scores


def _average_logits(chunks: list[_ChunkScores], zeros: list[float]) -> list[float]:
    """The mean over all tokens of the chunks, or `zeros` if there are none."""
    token_counts = [chunk.token_end - chunk.token_start for chunk, _, _ in chunks]
    total = sum(token_counts)
    weighted = [[logit * size / total for logit in row] for (_, row, _), size in zip(chunks, token_counts, strict=True)]
    return [sum(column) for column in zip(zeros, *weighted, strict=True)]


def compute_text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def build_error_record(document: Document) -> Record:
    assert document.error_message
    return {
        **document.metadata,
        "language": document.language,
        "model": None,
        "text_sha256": compute_text_hash(document.text),
        "error": document.error_message,
        "paragraphs": [],
    }


def _add_title(record: Record, title_record: Record) -> None:
    if "error" not in record:
        record["title_paragraph"] = {**title_record["paragraphs"][0], "line": 0}
        record["word_count"] += title_record["word_count"]
        record["unquoted_word_count"] += title_record["unquoted_word_count"]


def _sigmoid(logits: list[float]) -> list[float]:
    return [(1 + tanh(logit / 2)) / 2 for logit in logits]


def softmax(logits: list[float]) -> list[float]:
    max_logit = max(logits)
    exponentials = [exp(logit - max_logit) for logit in logits]
    total = sum(exponentials)
    return [power / total for power in exponentials]
