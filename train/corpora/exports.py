"""Convert the exports of Label Studio, doccano and pandas to rows with `spans` or `labels`."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from swaylens.formats.cells import decode_cell, parse_list, parse_offset
from swaylens.formats.readers import add_error_location
from swaylens.remote.errors import SwaylensError

from .corpus import resolve_label
from .offsets import UNKNOWN_UNIT

logger = logging.getLogger(__name__)

type Row = dict[str, Any]
type LocatedRows = Sequence[tuple[str, Row]]

_LABEL_FIELDS = ("spans", "labels", "label", "paragraph_labels")
_QUOTE_COLUMNS = ("span_text", "span", "quote")


def convert_export(source_name: str, rows: LocatedRows, labels: tuple[str, ...]) -> LocatedRows:
    """`rows` in swaylens's own format. `labels` are those that they may use."""
    columns = {name for _, row in rows for name in row}
    convert_row: Callable[[Row], Iterator[Row]]
    if any(_is_label_studio_task(row) for _, row in rows):
        convert_row = _convert_label_studio_task
    elif {"annotation_id", "annotator", "lead_time"} <= columns:
        convert_row = _FlatLabelStudioConverter(source_name, rows, labels).convert_row
    elif _is_span_table(rows, columns):
        return _group_span_table(rows)
    elif any(_has_doccano_labels(row) for _, row in rows):
        convert_row = _convert_doccano_row
    else:
        return rows
    converted: list[tuple[str, Row]] = []
    skipped_count = 0
    for location, row in rows:
        with add_error_location(f"{source_name}, {location}"):
            annotated_rows = list(convert_row(row))
        skipped_count += not annotated_rows
        converted += [(location, {"offset_unit": UNKNOWN_UNIT, **annotated}) for annotated in annotated_rows]
    if not converted:
        raise SwaylensError(f"{source_name}: no task has a submitted annotation; predictions are not annotations")
    if skipped_count:
        logger.info("%s: left out %d tasks without a submitted annotation", source_name, skipped_count)
    if not any(row["spans"] for _, row in converted):  # A project of whole-text choices.
        return [(location, {**row, "spans": None}) for location, row in converted]
    return converted


def _build_row(row: Row, spans: list[Any], choices: list[Any]) -> Row:
    fields: Row = {
        name: row[name] for name in ("id", "title", "language", "text", "known_labels", "offset_unit") if name in row
    }
    return {**fields, "spans": spans, "labels": choices}


def _is_label_studio_task(row: Row) -> bool:
    match row:
        case {"annotations": [{"result": _}, *_]} | {"predictions": [{"result": _}, *_]}:
            return True
    return row.get("annotations") == [] and row.keys().isdisjoint((*_LABEL_FIELDS, "genre"))


def _convert_label_studio_task(task: Row) -> Iterator[Row]:
    """One row for each annotation, as in the JSON-MIN and CSV exports."""
    for annotation in parse_list(task.get("annotations")):
        match annotation:
            case {"was_cancelled": True} | {"skipped": True}:
                pass
            case {"result": list(results)} if all(isinstance(result, dict) for result in results):
                yield _build_row(task, *_split_label_studio_values([result.get("value") for result in results]))
            case _:
                raise SwaylensError('"annotations" is not in Label Studio\'s format: each needs a "result" list')


def _split_label_studio_values(values: list[Any]) -> tuple[list[Any], list[Any]]:
    """The spans and the whole-text choices. Relations, ratings and comments are no labels."""
    spans, choices = [], []
    for value in values:
        match value:
            case {"start": _, "labels": _}:
                spans.append(value)
            case {"start": _, "choices": names}:
                spans.append({**value, "labels": names})
            case {"choices": list(names)}:
                choices += names
            case {"hypertextlabels": _} | {"paragraphlabels": _} | {"taxonomy": _}:
                raise SwaylensError("only the results of Label Studio's Labels and Choices on a Text can be read")
            case str(name) if name:
                choices.append(name)
    return spans, choices


class _FlatLabelStudioConverter:
    """JSON-MIN and CSV name a column after each control tag, among the columns of the task's own data."""

    def __init__(self, source_name: str, rows: LocatedRows, labels: tuple[str, ...]) -> None:
        self._labels = labels
        self._columns = sorted(
            {name for _, row in rows for name, cell in row.items() if name != "text" and self._is_result(name, cell)}
        )
        if not self._columns and any(row.get("annotation_id") for _, row in rows):
            raise SwaylensError(f"{source_name}: no column has spans or a known label; name your own in --new-labels")

    def convert_row(self, row: Row) -> Iterator[Row]:
        if row.get("annotation_id"):
            values = [value for name in self._columns for value in _list_values(row.get(name))]
            yield _build_row(row, *_split_label_studio_values(values))

    def _is_result(self, column_name: str, cell: Any) -> bool:
        with suppress(SwaylensError):
            for value in _list_values(cell):
                if isinstance(value, dict):
                    return "choices" in value or ("start" in value and "end" in value)
                if value and column_name != "known_labels":
                    return column_name in _LABEL_FIELDS or bool(resolve_label(str(value), self._labels))
        return False


def _list_values(cell: Any) -> list[Any]:
    return value if isinstance(value := decode_cell(cell), list) else [value]


def _has_doccano_labels(row: Row) -> bool:
    if any(row.get(name) is not None for name in ("spans", "paragraph_labels", "genre")):
        return False
    if "entities" in row and row.keys().isdisjoint(_LABEL_FIELDS):
        return True
    return ("comments" in row and "label" in row) or any(map(_is_span_list, (row.get("label"), row.get("labels"))))


def _is_span_list(cell: Any) -> bool:
    with suppress(SwaylensError):
        return isinstance(items := decode_cell(cell), list) and any(isinstance(i, list | tuple | dict) for i in items)
    return False


def _convert_doccano_row(row: Row) -> Iterator[Row]:
    spans, choices = [], []
    field_names: list[str] = [name for name in ("label", "labels") if name in row] or ["entities", "cats"]
    if all(row.get(name) is None for name in field_names):
        return
    for cell in map(row.get, field_names):
        if _is_span_list(cell):
            spans += parse_list(cell)
        else:  # The CSV export joins labels with "#".
            choices += [name for names in parse_list(cell) for name in str(names).split("#")]
    yield _build_row(row, spans, choices)


def _is_span_table(rows: LocatedRows, columns: Collection[str]) -> bool:
    """Whether each row is one span. In other tables, `start` and `end` are times, or locate the text in an article."""
    if "spans" in columns or not {"label", "start", "end"} <= set(columns):
        return False
    extents = [
        (parse_offset(row.get("start")), parse_offset(row.get("end")), len(str(row["text"])))
        for _, row in rows
        if row.get("label")
    ]
    spans = [(start, end, length) for start, end, length in extents if start is not None and end is not None]
    return any(end - start < length - 2 for start, end, length in spans)


def _group_span_table(rows: LocatedRows) -> LocatedRows:
    """One row for each text. A row without a label is a text without spans."""
    groups: dict[str, tuple[str, Row]] = {}
    for location, row in rows:
        _, group = groups.setdefault(str(row["text"]), (location, _build_row(row, [], [])))
        quote = next((row[name] for name in _QUOTE_COLUMNS if row.get(name)), None)
        if row.get("label"):
            group["spans"].append({name: row.get(name) for name in ("label", "start", "end")} | {"text": quote})
    return list(groups.values())
