"""The scorer as an `evaluate` metric, which needs no Hub."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import uuid4

import evaluate
from datasets import Features, List, Value

from swaylens.remote.records import Record
from swaylens.techniques import LABEL_SOURCES

from .evaluation.scoring import Article, compute_metrics, compute_reliability, to_prediction, to_reference
from .examples import LabelledExample


class PersuasionMetric(evaluate.Metric):
    """One prediction and one reference per article, as `to_prediction` and `to_reference` make them."""

    def _info(self) -> evaluate.MetricInfo:
        labels = List(Value("string"))
        article = {
            "paragraphs": List(labels),
            "spans": List({"label": Value("string"), "start": Value("int64"), "end": Value("int64")}),
        }
        reference = {**article, "has_spans": Value("bool"), "known_labels": labels}
        return evaluate.MetricInfo(
            description="Paragraph and span F1 for persuasion techniques, with 95% intervals over articles.",
            citation="",
            features=Features({"predictions": article, "references": reference}),
        )

    def _compute(self, predictions: list[Article], references: list[Article]) -> dict[str, Any]:
        return compute_metrics(predictions, references)


def evaluate_records(records: Iterable[Record], documents: Sequence[LabelledExample]) -> dict[str, Any]:
    """Score prediction records against the labelled documents that they were made from, in order."""
    records = list(records)
    metric = PersuasionMetric(keep_in_memory=True, experiment_id=uuid4().hex)
    scores = metric.compute(
        predictions=[to_prediction(record) for record in records],
        references=[to_reference(document) for document in documents],
    )
    scores = {"languages": _list_languages(documents), **scores}
    label_sources = {document.label_source for document in documents}
    if any(label_sources):  # Mixed data counts as its least reliable part.
        scores["label_source"] = next(source for source in reversed(LABEL_SOURCES) if source in label_sources)
    if not documents[0].genre:
        return scores | compute_reliability(records, documents)
    for genre, metrics in scores["labels"].items():  # Genre is scored over all languages, which may each lack one.
        metrics["languages"] = _list_languages([document for document in documents if document.genre == genre])
    return scores


def _list_languages(documents: Sequence[LabelledExample]) -> list[str]:
    return sorted({document.language for document in documents if document.language})


def evaluate_by_language(name: str, records: Iterable[Record], documents: Sequence[LabelledExample]) -> dict[str, Any]:
    """Entries for a config's `scores`: one per language, since a language's card shows only its own."""
    groups = defaultdict(list)
    for record, document in zip(records, documents, strict=True):
        groups[None if document.genre else document.language].append((record, document))
    return {
        f"{name} ({language})" if language and len(groups) > 1 else name: evaluate_records(*zip(*pairs, strict=True))
        for language, pairs in groups.items()
    }
