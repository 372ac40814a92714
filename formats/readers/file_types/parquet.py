"""Parquet, read in small batches, and the Arrow tables that it loads as."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from swaylens.remote.errors import SwaylensError
from swaylens.remote.inputs import DOCUMENT_FIELDS

from ..decoding import convert_parser_errors, make_seekable
from ..options import ReadOptions
from ..rows import LocatedRow, build_missing_column_error, has_text_column, normalize_column_name, normalize_row

#: The column that holds a prediction record as JSON, in the first of that record's rows.
RECORD_COLUMN = "record"
_BATCH_ROW_COUNT = 64


def read_parquet(stream: BinaryIO, options: ReadOptions) -> Iterator[LocatedRow]:
    with convert_parser_errors("a readable Parquet file"):
        parquet_file = _open_parquet(stream)
        require_text_column(parquet_file.schema_arrow, options)
        yield from read_arrow_rows(parquet_file.iter_batches(_BATCH_ROW_COUNT), options)


def read_arrow_rows(batches: Iterable[pa.RecordBatch | pa.Table], options: ReadOptions) -> Iterator[LocatedRow]:
    # Each row is converted separately, so that an invalid value affects no other row.
    slices = (batch.slice(index, 1) for batch in batches for index in range(len(batch)))
    for row_number, row_slice in enumerate(slices, 1):
        try:
            [row] = row_slice.to_pylist()
        except (ValueError, OverflowError) as error:  # Invalid UTF-8, or a date beyond the year 9999.
            yield f"row {row_number}", SwaylensError(f"a cell has an invalid value: {error}")
            continue
        if any(value is not None for value in row.values()):
            yield f"row {row_number}", normalize_row(row, options)


def require_text_column(schema: pa.Schema, options: ReadOptions) -> None:
    column_names = list(_list_leaf_names(schema))
    if not has_text_column(column_names, options):
        raise build_missing_column_error(column_names, options)


def list_metadata_fields(schema: pa.Schema, options: ReadOptions) -> dict[str, pa.DataType]:
    """The names and types of the columns that become a record's `columns`."""
    excluded_names = (*DOCUMENT_FIELDS, normalize_column_name(options.text_column))
    return {name: field.type for field in schema if (name := normalize_column_name(field.name)) not in excluded_names}


def read_record_cells(stream: BinaryIO) -> Iterator[tuple[str, str]]:
    """Yield the location and the JSON of each prediction record."""
    with convert_parser_errors("a readable Parquet file"):
        parquet_file = _open_parquet(stream)
        if RECORD_COLUMN not in parquet_file.schema_arrow.names:
            raise SwaylensError(f'no column "{RECORD_COLUMN}"; use `predict -o OUT.jsonl` or BatchPredictor')
        batches = parquet_file.iter_batches(16 * _BATCH_ROW_COUNT, columns=[RECORD_COLUMN])
        cells = (cell for batch in batches for cell in batch[RECORD_COLUMN].to_pylist())
        yield from ((f"row {row_number}", cell) for row_number, cell in enumerate(cells, 1) if cell is not None)


def read_column_names(stream: BinaryIO) -> list[str]:
    with convert_parser_errors("a readable Parquet file"):
        return _open_parquet(stream).schema_arrow.names


def _open_parquet(stream: BinaryIO) -> ParquetFile:
    return ParquetFile(make_seekable(stream), buffer_size=2**20, pre_buffer=False)


def _list_leaf_names(fields: Iterable[pa.Field]) -> Iterator[str]:
    """Dots separate the names of nested fields."""
    for field in fields:
        yield from _list_leaf_names(field.flatten()) if pa.types.is_struct(field.type) else [field.name]
