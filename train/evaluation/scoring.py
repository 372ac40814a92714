"""Match counts per article, and the metrics and confidence intervals computed from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swaylens.remote.documents import Document
from swaylens.remote.records import Record
from swaylens.techniques import LABELS

#: The scorer's view of an article: the labels of each paragraph, and spans as label, start and end.
type Article = dict[str, Any]

_BOOTSTRAP_SAMPLE_COUNT = 1000
# The last axis of an array of counts.
_TRUE_POSITIVES, _PREDICTED, _SUPPORT, _SPAN_PRECISION, _SPAN_RECALL, _PREDICTED_SPANS, _GOLD_SPANS = range(7)


def to_prediction(record: Record) -> Article:
    if "genre" in record:
        return {"paragraphs": [[record["genre"]["label"]] if record["genre"] else []], "spans": []}
    paragraphs = [paragraph["techniques"] for paragraph in record["paragraphs"]]
    return {
        "paragraphs": [[finding["label"] for finding in techniques] for techniques in paragraphs],
        "spans": [
            {"label": finding["label"], "start": span["start"], "end": span["end"]}
            for techniques in paragraphs
            for finding in techniques
            for span in finding["spans"]
        ],
    }


def to_reference(document: Document) -> Article:
    """For genre, the article counts as one paragraph with one label."""
    if document.genre:
        return {"paragraphs": [[document.genre]], "spans": [], "has_spans": False, "known_labels": []}
    return {
        "paragraphs": [sorted(labels) for labels in document.get_paragraph_labels()],
        "spans": [annotation._asdict() for annotation in document.annotations if document.has_spans],
        "has_spans": document.has_spans,
        "known_labels": sorted(document.known_labels),
    }


def compute_metrics(
    predictions: Sequence[Article], references: Sequence[Article], *, intervals: bool = True
) -> dict[str, Any]:
    """Micro, macro and span F1, and scores per technique. `docs/evaluation.md` defines them."""
    labels, counts = count_matches(predictions, references)
    total = counts.sum(0)
    result: dict[str, Any] = {
        "articles": len(references),
        "paragraphs": sum(len(reference["paragraphs"]) for reference in references),
        **{name: float(value) for name, value in compute_aggregate_metrics(total).items()},
    }
    if not total[:, _GOLD_SPANS].any() or (total[:, _PREDICTED].any() and not any(p["spans"] for p in predictions)):
        result["span_f1"] = None  # The corpus or the model has no spans.
    result["official_macro_f1"] = _compute_official_macro_f1(total, labels, is_genre=not references[0]["known_labels"])
    if intervals:
        result["intervals"] = {
            name: compute_confidence_interval(values)
            for name, values in bootstrap_metrics(counts).items()
            if result[name] is not None
        }
    result["labels"] = {
        label: {
            "precision": float(_divide_safely(row[_TRUE_POSITIVES], row[_PREDICTED])),
            "recall": float(_divide_safely(row[_TRUE_POSITIVES], row[_SUPPORT])),
            "f1": float(_compute_f1(row)),
            "support": int(row[_SUPPORT]),
            "predicted": int(row[_PREDICTED]),
        }
        for label, row in zip(labels, total, strict=True)
    }
    return result


def compute_reliability(records: Sequence[Record], documents: Sequence[Document]) -> dict[str, Any]:
    """The expected calibration error over the reported findings, and its bins of width 0.1."""
    pairs = [
        (finding["score"], finding["label"] in paragraph_labels)
        for record, document in zip(records, documents, strict=True)
        for paragraph, paragraph_labels in zip(record["paragraphs"], document.get_paragraph_labels(), strict=True)
        for finding in paragraph["techniques"]
        if finding["label"] in document.known_labels
    ]
    scores, y_true = np.array(pairs).reshape(-1, 2).T
    bin_indices = np.minimum(scores * 10, 9).astype(int)
    bins = [
        {"findings": int(mask.sum()), "score": float(scores[mask].mean()), "precision": float(y_true[mask].mean())}
        for mask in (bin_indices == bin_index for bin_index in np.unique(bin_indices))
    ]
    error = sum(entry["findings"] * abs(entry["score"] - entry["precision"]) for entry in bins)
    return {"calibration_error": error / len(pairs) if pairs else None, "reliability": bins}


def count_matches(predictions: Sequence[Article], references: Sequence[Article]) -> tuple[list[str], np.ndarray]:
    """The labels that are scored, and (articles, labels, 7) counts."""
    labels = sorted({label for reference in references for label in reference["known_labels"]})
    if not labels:  # Every genre that is given or predicted counts, as in scikit-learn.
        labels = sorted({label for article in (*predictions, *references) for label in article["paragraphs"][0]})
    return labels, np.stack(
        [_count_article_matches(*pair, labels) for pair in zip(predictions, references, strict=True)]
    )


def bootstrap_metrics(counts: np.ndarray) -> dict[str, np.ndarray]:
    """The scores of resampled sets of articles. The seed is fixed, so two systems' results are paired."""
    return compute_aggregate_metrics(resample_counts(counts))


def resample_counts(counts: np.ndarray) -> np.ndarray:
    """From (articles, ...) counts to the (samples, ...) totals of resampled sets of articles."""
    rng = np.random.default_rng(0)
    probabilities = np.full(len(counts), 1 / len(counts))
    return np.stack(
        [np.tensordot(rng.multinomial(len(counts), probabilities), counts, 1) for _ in range(_BOOTSTRAP_SAMPLE_COUNT)]
    )


def compute_confidence_interval(values: np.ndarray) -> list[float]:
    return np.percentile(values, [2.5, 97.5]).tolist()


def _compute_official_macro_f1(total: np.ndarray, labels: list[str], *, is_genre: bool) -> float:
    """SemEval's macro F1. In subtask 3 each of the 23 techniques that is neither gold nor predicted scores 1."""
    occurring = {
        label: float(_compute_f1(row))
        for label, row in zip(labels, total, strict=True)
        if row[_PREDICTED] + row[_SUPPORT]
    }
    return float(np.mean([occurring.get(label, 1.0) for label in (occurring if is_genre else LABELS)]))


def _count_article_matches(prediction: Article, reference: Article, labels: list[str]) -> np.ndarray:
    """(labels, 7) counts for one article. Techniques that its corpus never labelled are left out."""
    counts = np.zeros((len(labels), 7))
    rows = {label: counts[labels.index(label)] for label in reference["known_labels"] or labels}
    for predicted, gold in zip(prediction["paragraphs"], reference["paragraphs"], strict=True):
        for column, paragraph_labels in (
            (_TRUE_POSITIVES, set(predicted) & set(gold)),
            (_PREDICTED, predicted),
            (_SUPPORT, gold),
        ):
            for label in rows.keys() & paragraph_labels:
                rows[label][column] += 1
    for label, row in rows.items() if reference["has_spans"] else ():
        predicted_spans, gold_spans = (
            [(span["start"], span["end"]) for span in article["spans"] if span["label"] == label]
            for article in (prediction, reference)
        )
        row[_PREDICTED_SPANS], row[_GOLD_SPANS] = len(predicted_spans), len(gold_spans)
        for start, end in predicted_spans:
            for gold_start, gold_end in gold_spans:
                if (overlap := min(end, gold_end) - max(start, gold_start)) > 0:
                    row[_SPAN_PRECISION] += overlap / (end - start)
                    row[_SPAN_RECALL] += overlap / (gold_end - gold_start)
    return counts


def compute_aggregate_metrics(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Scores from (..., labels, 7) counts."""
    pooled = counts.sum(-2)
    precision = _divide_safely(pooled[..., _SPAN_PRECISION], pooled[..., _PREDICTED_SPANS])
    recall = _divide_safely(pooled[..., _SPAN_RECALL], pooled[..., _GOLD_SPANS])
    return {
        "micro_f1": _compute_f1(pooled),
        "micro_precision": _divide_safely(pooled[..., _TRUE_POSITIVES], pooled[..., _PREDICTED]),
        "micro_recall": _divide_safely(pooled[..., _TRUE_POSITIVES], pooled[..., _SUPPORT]),
        "macro_f1": _divide_safely(_compute_f1(counts).sum(-1), (counts[..., _SUPPORT] > 0).sum(-1)),
        "span_f1": _divide_safely(2 * precision * recall, precision + recall),
    }


def _compute_f1(counts: np.ndarray) -> np.ndarray:
    return _divide_safely(2 * counts[..., _TRUE_POSITIVES], counts[..., _PREDICTED] + counts[..., _SUPPORT])


def _divide_safely(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, 1)
