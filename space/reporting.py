"""The report view's inputs to `swaylens.reports`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypedDict

from swaylens.remote.records import Record
from swaylens.reports import Report, build_report
from swaylens.reports.grouping import format_value, get_fields

from .reviews import Review, build_review_row, build_validation_row

# The page offers no column with longer values, such as a summary.
_MAX_GROUP_NAME_LENGTH = 80


class ReportRequest(TypedDict):
    """The flags of `swaylens report`. An empty string leaves one unset."""

    by: str
    where: str
    standardize: str
    reference: str
    cluster: str
    reviews: list[Review]
    #: The fully read articles of the random sample.
    validation: list[Review]
    model_labels: list[str]


def list_column_values(records: Sequence[Record]) -> dict[str, list[str]]:
    """Return the values of each column that can group `records`: one with several values, of which one recurs."""
    values: defaultdict[str, list[str]] = defaultdict(list)
    for record in records:
        for name, value in get_fields(record).items():
            if not isinstance(value, dict) and (text := format_value(value)):
                values[name].append(text)
    columns = {
        name: sorted(set(texts))
        for name, texts in sorted(values.items())
        if name not in ("id", "title", "date")
        and 1 < len(set(texts)) + (len(texts) < len(records)) < len(records)
        and max(map(len, texts)) <= _MAX_GROUP_NAME_LENGTH
    }
    return columns | ({f"date:{period}": [] for period in ("year", "month", "day")} if "date" in values else {})


def build_requested_report(records: Sequence[Record], request: ReportRequest) -> Report:
    return build_report(
        records,
        by=request["by"] or (),
        where=request["where"] or (),
        standardize=request["standardize"] or None,
        reference=request["reference"] or None,
        cluster=request["cluster"] or None,
        reviews=list(map(build_review_row, request["reviews"])) or None,
        validation=[build_validation_row(review, request["model_labels"]) for review in request["validation"]] or None,
    )
