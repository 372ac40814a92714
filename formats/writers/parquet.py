"""Records as a Parquet table."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from swaylens.remote.records import Record

from ..readers.file_types.parquet import RECORD_COLUMN
from . import STREAM
from .table import Cell, Table, open_table

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_ROW_GROUP_CHARACTER_COUNT = 2**24


def write_parquet(records: Iterable[Record], output: BinaryIO) -> None:
    with open_table(records) as table:
        schema = _build_schema(table.column_types)
        with pq.ParquetWriter(output, schema) as writer:
            for rows in _batch_rows(table):
                writer.write_table(_build_arrow_table(rows, schema))


def build_record_table(records: Sequence[Record], input_types: Mapping[str, pa.DataType]) -> pa.Table:
    """The table of `write_parquet` and `RECORD_COLUMN`. Its schema depends on `input_types` and not on `records`."""
    cell_types = {name: _get_cell_type(arrow_type) for name, arrow_type in input_types.items()}
    table = Table(lambda: records, cell_types, reserved_names=[RECORD_COLUMN])
    rows = [
        [*row, None if index else json.dumps(record, ensure_ascii=False).encode(errors=STREAM["errors"]).decode()]
        for record in records
        for index, row in enumerate(table.build_rows(record))
    ]
    return _build_arrow_table(rows, _build_schema(table.column_types | {RECORD_COLUMN: str}))


def _get_cell_type(arrow_type: pa.DataType) -> type:
    if pa.types.is_integer(arrow_type) and arrow_type != pa.uint64():
        return int
    return float if pa.types.is_floating(arrow_type) else bool if pa.types.is_boolean(arrow_type) else str


def _build_schema(column_types: Mapping[str, type]) -> pa.Schema:
    return pa.schema({name: _ARROW_TYPES[column_type] for name, column_type in column_types.items()})


def _build_arrow_table(rows: list[list[Cell]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


def _batch_rows(table: Table) -> Iterator[list[list[Cell]]]:
    """Batch by size, since a cell may hold a whole article."""
    rows: list[list[Cell]] = []
    character_count = 0
    for row in table:
        rows.append(row)
        character_count += sum(len(cell) if isinstance(cell, str) else 8 for cell in row)
        if character_count >= _ROW_GROUP_CHARACTER_COUNT:
            yield rows
            rows, character_count = [], 0
    if rows:
        yield rows
