"""The table of rates: a row for each grouping, group and technique."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

import numpy as np

from swaylens.formats.writers.table import Cell

from ..analysis import ALL, Analysis
from ..intervals import WORDS_PER_RATE
from ..rates import GroupRates

_DECISIONS = ("accepted", "rejected", "added")
_SIGNIFICANT_DIGITS = 6


def list_estimate_names(analysis: Analysis) -> list[str]:
    """The keys of `GroupRates.estimates` that the options ask for."""
    options = analysis.options
    is_requested = {"standardized_rate": options.standardize, "corrected_rate": options.validation is not None}
    names = ["rate", *(name for name, value in is_requested.items() if value)]
    return names if options.reference is None else [*names, *(f"{name}_ratio" for name in names)]


def iterate_rows(analysis: Analysis) -> Iterator[dict[str, Cell]]:
    yield from _build_group_rows(analysis, ALL, analysis.overall)
    for grouping, groups, _ in analysis.comparisons:
        for group in groups:
            yield from _build_group_rows(analysis, grouping.name, group)


def _build_group_rows(analysis: Analysis, grouping_name: str, group: GroupRates) -> Iterator[dict[str, Cell]]:
    """Each value of `columns` is one cell for all of the group's rows, or a sequence with a cell for each."""
    rate = group.estimates["rate"]
    columns: dict[str, Any] = {
        "group_by": grouping_name,
        "group": group.name,
        "technique": analysis.labels,
        "article_count": len(group.article_indices),
        "word_count": group.word_count,
        "finding_count": group.finding_counts,
        "findings_per_1000_words": rate.value,
        "ci_lower": rate.lower,
        "ci_upper": rate.upper,
        "unquoted_word_count": group.unquoted_word_count,
        "unquoted_finding_count": group.unquoted_finding_counts,
        "unquoted_findings_per_1000_words": (
            WORDS_PER_RATE * group.unquoted_finding_counts / (group.unquoted_word_count or np.nan)
        ),
    }
    for name in list_estimate_names(analysis)[1:]:
        names = name, f"{name}_ci_lower", f"{name}_ci_upper"
        columns.update(zip(names, group.estimates.get(name, (None,) * 3), strict=True))
    if analysis.options.validation is not None:
        columns["validation_article_count"] = group.validation_count
    if analysis.options.reviews is not None:
        decisions = analysis.count_review_decisions(group)
        counts = {name: np.array([decisions[label, name] for label in analysis.labels]) for name in _DECISIONS}
        columns |= {f"{name}_count": values for name, values in counts.items()}
        reviewed_counts = counts["accepted"] + counts["rejected"]
        columns["reviewed_precision"] = counts["accepted"] / np.where(reviewed_counts, reviewed_counts, np.nan)
    columns["duplicate_count"] = group.duplicate_count
    # Figures of different models or languages cannot be pooled, so a group with several has none.
    runs = analysis.list_runs(group)
    measurements = [
        candidates.pop()
        if len(candidates := {analysis.models[run].measurements.get(label) for run in runs}) == 1
        else None
        for label in analysis.labels
    ]
    for index, name in enumerate(("model_precision", "model_recall", "model_measured_on")):
        columns[name] = [measurement and measurement[index] for measurement in measurements]
    cells = [np.broadcast_to(np.array(values, object), len(analysis.labels)) for values in columns.values()]
    return (dict(zip(columns, map(convert_cell, row), strict=True)) for row in zip(*cells, strict=True))


def convert_cell(value: Cell) -> Cell:
    """Round a number, and escape the lone surrogates that no table format can store."""
    if isinstance(value, float):
        return float(f"{value:.{_SIGNIFICANT_DIGITS}g}") if isfinite(value) else None
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
