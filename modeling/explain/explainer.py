"""Word-level Shapley values that add up to the score that `predict` shows.

Masking each word of a long text in turn costs the square of its length. So words are valued within their own clause,
passages of clauses within their segment, and segments within their paragraph.
"""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..remote.decoding import SCORE_DIGITS, SegmentScores, pool_paragraph_scores
from ..remote.detector import Detector
from ..remote.documents import Document
from ..remote.errors import SwaylensError
from ..remote.inputs import DocumentLike, predict_single_or_batch
from ..remote.normalization import CharSpan
from ..remote.records import Explanation, Record
from ..segmentation import find_sentences, find_words
from ..spacy_tokenizer import start_tokenizer_process
from .clustering import split_cluster

if TYPE_CHECKING:
    import shap

# A longer sentence is valued clause by clause.
_MAX_WORD_COUNT = 40
# All coalitions of passages are scored, so there are few of them.
_MAX_PASSAGE_COUNT = 4
# The words of a segment with less than this fraction of the paragraph's score get the value 0.
_MIN_SEGMENT_SHARE = 0.02
_VALUE_DIGITS = 6


class Explainer:
    """Explains any swaylens model. One set of evaluations serves all its labels."""

    def __init__(self, detector: Detector) -> None:
        start_tokenizer_process()
        # This imports shap, which takes about as long as spaCy takes in the other process.
        from .value_function import CachedValueFunction

        self._create_value_function = partial(CachedValueFunction, detector)
        self.detector = detector
        self.labels: list[str] = detector.config.labels

    def __call__(self, inputs: DocumentLike | Iterable[DocumentLike], *, paragraph: int | None = None) -> Any:
        """A `shap.Explanation` for one text, and a list of them for several.

        Its values have the shape (words, labels), and explain the text's highest score for each label, or that of
        `paragraph`, counted from 0. `data` joins back into the text, and `base_values` includes the context.
        """

        def stream(documents: Iterable[DocumentLike]) -> Iterator[Any]:
            for document, scores in self.detector.score_documents(documents):
                yield self._build_shap_explanation(document, scores, paragraph)

        return predict_single_or_batch(stream, inputs)

    def _build_shap_explanation(
        self, document: Document, scores: list[SegmentScores], paragraph: int | None
    ) -> "shap.Explanation":
        import shap

        indices = range(len(document.paragraphs))
        if not indices:
            raise SwaylensError(document.error_message or f"{document.id}: there is no text to explain")
        if paragraph is not None:
            if paragraph not in indices:
                raise SwaylensError(f"the text has {len(indices)} paragraph(s): pass paragraph=0 to {indices[-1]}")
            indices = range(paragraph, paragraph + 1)
        attributions = _DocumentAttributions(self, document, scores)
        words, values = attributions.attribute_paragraphs(indices, self.labels)
        starts = [document.paragraphs[indices[0]].start, *(start for start, _ in words[1:])]
        boundaries = [*starts, document.paragraphs[indices[-1]].end] if words else []
        return shap.Explanation(
            values=values,
            base_values=attributions.paragraph_scores[indices].max(0) - values.sum(0),
            data=np.array([document.text[start:end] for start, end in pairwise(boundaries)], dtype=object),
            feature_names=[document.text[start:end] for start, end in words],
            output_names=self.labels,
        )

    def stream(
        self, inputs: Iterable[DocumentLike], *, technique: str | None = None, **threshold_options: float | None
    ) -> Iterator[Record]:
        """Prediction records with `explanations`: of `technique` in every paragraph, or else of all found."""
        self.validate_label(technique)

        def build_record(document: Document, scores: list[SegmentScores]) -> Record:
            record = self.detector.build_record(document, scores, **threshold_options)
            attributions = _DocumentAttributions(self, document.fill_default_language(record["language"]), scores)
            genre = [prediction["label"]] if (prediction := record.get("genre")) else []
            for index, paragraph in enumerate(record["paragraphs"]):
                finding_scores = {finding["label"]: finding["score"] for finding in paragraph["techniques"]}
                labels = [technique] if technique else [*genre, *finding_scores]
                paragraph["explanations"] = attributions.explain_paragraph(index, labels, finding_scores)
            return record

        return self.detector.stream_with(build_record, inputs)

    def validate_label(self, label: str | None) -> None:
        if label in self.detector.config.untrained_labels:
            raise SwaylensError(f"{self.detector.name} had no training data for {label} and never predicts it")
        if label is not None and label not in self.labels:
            raise SwaylensError(f"unknown label {label!r}; this model has {', '.join(self.labels)}")

    def explain_sentence(self, text: str, label: str, score: float, language: str | None) -> Explanation:
        """The explanation of one sentence of a record, given its `sentence_score`. Offsets count in `text`."""
        self.validate_label(label)
        prose = Document(text).prose
        if not prose.text:
            raise SwaylensError("there is no text to explain")
        words, values, base = self.compute_attributions(prose.text, language)
        index = self.labels.index(label)
        words = [prose.mapping.map_to_source(*word) for word in words]
        return _build_explanation(label, score, base[index], words, values[:, index])

    def compute_attributions(self, text: str, language: str | None) -> tuple[list[CharSpan], np.ndarray, np.ndarray]:
        """The words of `text`, their (words, labels) values, and the scores of no text at all.

        Those scores and the values add up to the scores of `text` on its own.
        """
        clauses = [clause for sentence in find_sentences(text, language) for clause in _split_clauses(text, sentence)]
        value_function = self._create_value_function()
        value_function([text])  # On its own, as `predict` scores it.
        values = value_function.compute_word_values(text, clauses)
        if len(clauses) > 1:
            passages = np.array_split(np.arange(len(clauses)), min(len(clauses), _MAX_PASSAGE_COUNT))
            passage_spans = [(clauses[passage[0]][0][0], clauses[passage[-1]][-1][1]) for passage in passages]
            totals = value_function.compute_passage_values(text, passage_spans)
            values = [
                _rescale_attributions(total, np.concatenate([values[clause] for clause in passage]))
                for passage, total in zip(passages, totals, strict=True)
            ]
        return [word for clause in clauses for word in clause], np.concatenate(values), value_function([""])[0]


class _DocumentAttributions:
    """Attributes each paragraph's score to its words. A segment that lies on several lines is computed once."""

    def __init__(self, explainer: Explainer, document: Document, scores: list[SegmentScores]) -> None:
        detector = explainer.detector
        self._labels, self._document, self._scores = explainer.labels, document, scores
        self._language = detector.resolve_language(document)
        self._segments = detector.config.get_segments(document)
        self._compute_attributions = cache(partial(explainer.compute_attributions, language=self._language))
        self._base = np.array(detector.score_segments([[""]])[0].labels)
        self._segment_indices: list[list[int]] = [[] for _ in document.paragraphs]
        for segment_index, segment in enumerate(self._segments):
            for paragraph_index in segment.paragraph_indices if segment.text else ():
                self._segment_indices[paragraph_index].append(segment_index)
        self.paragraph_scores = np.array(pool_paragraph_scores(document, scores, detector.config))

    def explain_paragraph(self, index: int, labels: list[str], finding_scores: dict[str, float]) -> list[Explanation]:
        if not labels:
            return []
        words, values = self.attribute_paragraphs(range(index, index + 1), labels)
        explanations = []
        for label in labels:
            column = self._labels.index(label)
            score = finding_scores.get(label, round(float(self.paragraph_scores[index, column]), SCORE_DIGITS))
            explanations.append(_build_explanation(label, score, self._base[column], words, values[:, column]))
        return explanations

    def attribute_paragraphs(self, indices: range, labels: list[str]) -> tuple[list[CharSpan], np.ndarray]:
        """Words, in offsets of the untouched text, and (words, labels) values. Only those of `labels` are complete."""
        range_start, range_end = self._document.lines[indices[0]].start, self._document.lines[indices[-1]].end
        segment_indices = sorted({segment_index for index in indices for segment_index in self._segment_indices[index]})
        scores = np.array([self._scores[i].labels for i in segment_indices]).reshape(-1, len(self._labels))
        shares = _compute_maximum_shapley_values(scores)
        columns = [self._labels.index(label) for label in labels]
        words: list[CharSpan] = []
        rows: list[np.ndarray] = []
        for segment_index, score, share in zip(segment_indices, scores, shares, strict=True):
            segment = self._segments[segment_index]
            if (
                len(segment_indices) == 1
                or share[columns].max() >= _MIN_SEGMENT_SHARE * scores[:, columns].max(0).min()
            ):
                segment_words, values, _ = self._compute_attributions(segment.text)
                values = values * share / np.maximum(score, 1e-12)
            else:
                segment_words = find_words(segment.text, self._language)
                values = np.zeros((len(segment_words), len(self._labels)))
            for (start, end), row in zip(segment_words, values, strict=True):
                start, end = max(segment.start + start, range_start), min(segment.start + end, range_end)
                if start < end:
                    words.append(self._document.prose.mapping.map_to_source(start, end))
                    rows.append(row)
        return words, np.array(rows).reshape(-1, len(self._labels))


def _compute_maximum_shapley_values(scores: np.ndarray) -> np.ndarray:
    """Each row's Shapley value in the maximum of (segments, labels) `scores` (Littlechild and Owen, 1973)."""
    order = scores.argsort(0)
    increments = np.diff(np.take_along_axis(scores, order, 0), axis=0, prepend=0)
    sorted_shares = (increments / np.arange(len(scores), 0, -1)[:, None]).cumsum(0)
    return np.take_along_axis(sorted_shares, order.argsort(0), 0)


def _build_explanation(label: str, score: float, base: float, words: list[CharSpan], values: np.ndarray) -> Explanation:
    rounded_base, rounded_values = round(float(base), _VALUE_DIGITS), values.round(_VALUE_DIGITS).tolist()
    return {
        "label": label,
        "score": score,
        "base": rounded_base,
        "context": round(score - rounded_base - sum(rounded_values), _VALUE_DIGITS),
        "words": [
            {"start": start, "end": end, "value": value}
            for (start, end), value in zip(words, rounded_values, strict=True)
        ],
    }


def _split_clauses(text: str, words: list[CharSpan]) -> Iterator[list[CharSpan]]:
    if len(words) <= _MAX_WORD_COUNT:
        yield words
        return
    for half in split_cluster(text, words, range(len(words))):
        yield from _split_clauses(text, words[half.start : half.stop])


def _rescale_attributions(total: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Make (words, labels) `values` add up to `total`, keeping the order of the words.

    Too large a sum, as when another passage already shows the technique, is scaled down. Any other
    difference goes to the words in proportion to their size: scaling up would magnify noise.
    """
    current_total = values.sum(0)
    shrinks = (total * current_total > 0) & (np.abs(total) < np.abs(current_total))
    magnitudes = np.abs(values) + 1e-12
    return np.where(
        shrinks,
        values * total / np.where(shrinks, current_total, 1),
        values + (total - current_total) * magnitudes / magnitudes.sum(0),
    )
