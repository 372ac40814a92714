"""Records as the rows and columns that the CSV, Excel and Parquet writers share."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any

from swaylens.findings import list_findings
from swaylens.remote.records import ParagraphRecord, Record, Span

from ..highlighting import GROUP_NAMES, get_group_index, get_span_text
from . import STREAM

type Cell = str | int | float | bool | None

_COLUMN_TYPES: dict[str, type] = {
    "id": str,
    "paragraph": int,
    "technique": str,
    "group": str,
    "score": float,
    "start": int,
    "end": int,
    "span_score": float,
    "span": str,
    "text": str,
    "language": str,
    "genre": str,
    "model": str,
    "error": str,
    "quoted": bool,
    "unevaluated": bool,
    "finding": int,
    "sentence": int,
    "in_title": bool,
    "title": str,
    "warning": str,
}
# A spreadsheet rounds a number to 15 digits, which would corrupt a post's id.
_MAX_EXACT_INTEGER = 10**15 - 1
_MAX_IN_MEMORY_SPOOL_BYTES = 2**24


class Table:
    """One row per span, and one for each finding, paragraph or record that would otherwise have none."""

    def __init__(
        self,
        read_records: Callable[[], Iterable[Record]],
        input_types: dict[str, type] | None = None,
        *,
        reserved_names: Collection[str] = (),
    ) -> None:
        """`read_records` is called for each iteration, and once here unless `input_types` lists the input's columns."""
        self._read_records = read_records
        self._input_types = _infer_input_types(read_records()) if input_types is None else input_types
        self.column_types = dict(_COLUMN_TYPES)
        for name, column_type in self._input_types.items():
            unique_name = name
            while unique_name in (*self.column_types, *reserved_names, *(self._input_types.keys() - {name})):
                unique_name = f"input_{unique_name}"
            self.column_types[unique_name] = column_type

    def __iter__(self) -> Iterator[list[Cell]]:
        return chain.from_iterable(map(self.build_rows, self._read_records()))

    def build_rows(self, record: Record) -> Iterator[list[Cell]]:
        columns = record.get("columns", {})
        input_cells = [_convert_cell(columns.get(name), column_type) for name, column_type in self._input_types.items()]
        for row in _build_record_rows(record):
            yield [
                *(_convert_cell(row.get(name), column_type) for name, column_type in _COLUMN_TYPES.items()),
                *input_cells,
            ]


@contextmanager
def open_table(records: Iterable[Record]) -> Iterator[Table]:
    """The header depends on every record, so an iterator is first spooled to a temporary file."""
    if not isinstance(records, Iterator):
        yield Table(lambda: records)
        return
    with SpooledTemporaryFile(_MAX_IN_MEMORY_SPOOL_BYTES) as spool:
        for record in records:
            spool.write(json.dumps(record).encode() + b"\n")

        def read_spool() -> Iterable[Record]:
            spool.seek(0)
            return map(json.loads, spool)

        yield Table(read_spool)


def _infer_input_types(records: Iterable[Record]) -> dict[str, type]:
    """A column is boolean or numeric if all its values are, and otherwise text."""
    value_types: defaultdict[str, set[type]] = defaultdict(set)
    for record in records:
        for name, value in record.get("columns", {}).items():
            value_types[name].add(str if isinstance(value, int) and abs(value) > _MAX_EXACT_INTEGER else type(value))
    column_types = {
        frozenset({bool}): bool,
        frozenset({int}): int,
        frozenset({float}): float,
        frozenset({int, float}): float,
    }
    return {name: column_types.get(frozenset(types - {type(None)}), str) for name, types in value_types.items()}


def _convert_cell(value: Any, column_type: type) -> Cell:
    if value is None or column_type is not str:
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors=STREAM["errors"]).decode()  # No table format can store a lone surrogate.


def _build_record_rows(record: Record) -> list[dict[str, Any]]:
    record_cells = {name: record.get(name) for name in ("id", "language", "model", "error", "title", "warning")}
    record_cells["genre"] = genre["label"] if (genre := record.get("genre")) else None
    rows_by_paragraph: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
    for finding_number, finding in enumerate(list_findings(record), 1):
        finding_cells = {
            "finding": finding_number,
            "sentence": finding.sentence,
            "technique": finding.label,
            "group": GROUP_NAMES[get_group_index(finding.label)],
            "score": finding.score,
            "unevaluated": finding.is_unevaluated,
        }
        for paragraph, spans in finding.parts:
            rows_by_paragraph[id(paragraph)] += [
                finding_cells | _build_span_cells(paragraph, span) for span in spans
            ] or [finding_cells]
    paragraphs = list(enumerate(record["paragraphs"], 1))
    if (title := record.get("title_paragraph")) and title["techniques"]:
        paragraphs.insert(0, (0, title))
    return [
        {**record_cells, "paragraph": number, "in_title": number == 0, "text": paragraph["text"], **row}
        for number, paragraph in paragraphs
        for row in rows_by_paragraph[id(paragraph)] or [{}]
    ] or [record_cells]


def _build_span_cells(paragraph: ParagraphRecord, span: Span) -> dict[str, Any]:
    return {
        "start": span["start"],
        "end": span["end"],
        "span_score": span["score"],
        "span": get_span_text(paragraph, span["start"], span["end"]),
        "quoted": span.get("quoted"),
    }
