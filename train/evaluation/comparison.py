"""Compare two models' predictions on the same articles, with paired bootstrap intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swaylens.remote.documents import Document
from swaylens.remote.records import Record

from .scoring import (
    compute_aggregate_metrics,
    compute_confidence_interval,
    count_matches,
    resample_counts,
    to_prediction,
    to_reference,
)

#: With fewer articles that have a label, the bootstrap's interval is too narrow.
MIN_POSITIVE_ARTICLE_COUNT = 10
_TOO_FEW = "too few rows to tell"
_AGGREGATE_NAMES = ("micro_f1", "macro_f1")


def compare_records(first: Sequence[Record], second: Sequence[Record], documents: Sequence[Document]) -> dict[str, Any]:
    """`micro_f1`, `macro_f1` and, in `labels`, each label's F1: both values, their difference and its 95% interval."""
    references = [to_reference(document) for document in documents]
    labels, counts = count_matches([to_prediction(record) for record in (*first, *second)], references * 2)
    counts = np.stack(np.split(counts, 2), 1)  # (articles, models, labels, counts)
    totals, resampled = counts.sum(0), resample_counts(counts)
    gold_labels = [[label for labels in reference["paragraphs"] for label in labels] for reference in references]

    def compare_metric(name: str, selected: list[str]) -> dict[str, Any]:
        columns = [labels.index(label) for label in selected]
        first_value, second_value = compute_aggregate_metrics(totals[:, columns])[name].tolist()
        low, high = compute_confidence_interval(np.diff(compute_aggregate_metrics(resampled[:, :, columns])[name]))
        supports = [sum(label in selected for label in article_labels) for article_labels in gold_labels]
        outcome = "better" if low > 0 else "worse" if high < 0 else "no clear change"
        has_enough_rows = np.count_nonzero(supports) >= MIN_POSITIVE_ARTICLE_COUNT
        return {
            "support": sum(supports),
            "first": first_value,
            "second": second_value,
            "difference": second_value - first_value,
            "interval": [low, high] if has_enough_rows else None,
            "outcome": outcome if has_enough_rows else _TOO_FEW,
        }

    return {
        **{name: compare_metric(name, labels) for name in _AGGREGATE_NAMES},
        "labels": {label: compare_metric("micro_f1", [label]) for label in labels},
    }


def format_comparison(comparison: dict[str, Any], column_names: tuple[str, str]) -> str:
    rows = comparison["labels"] | {name: comparison[name] for name in _AGGREGATE_NAMES if len(comparison["labels"]) > 1}
    lines = [f"{'F1':<34}support{column_names[0]:>8}{column_names[1]:>8}  change  95% interval"]
    for name, row in rows.items():
        interval = "[{:+.3f}, {:+.3f}]  ".format(*row["interval"]) if row["interval"] else ""
        scores = f"{row['first']:>8.3f}{row['second']:>8.3f}{row['difference']:>+8.3f}"
        lines.append(f"{name:<34}{row['support']:>7}{scores}  {interval}{row['outcome']}")
    if any(row["outcome"] == _TOO_FEW for row in rows.values()):
        lines.append(f"An interval needs at least {MIN_POSITIVE_ARTICLE_COUNT} rows or articles with the label.")
    return "\n".join(lines)
