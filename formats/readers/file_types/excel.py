"""Excel workbooks: the rows of every sheet that has the text column."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from ..decoding import convert_parser_errors
from ..decompression import open_zip_container
from ..options import ReadOptions
from ..rows import (
    MAX_HEADER_LINE,
    LocatedRow,
    build_missing_column_error,
    build_table_rows,
    find_header_index,
    guess_header,
)


def read_excel(stream: BinaryIO, options: ReadOptions) -> Iterator[LocatedRow]:
    has_header = False
    column_names: list[str] = []
    with convert_parser_errors("an Excel workbook"):
        for sheet in _load_sheets(stream):
            located_cells = (
                (f"sheet {sheet.title}, row {row_number}", [_format_cell(cell) for cell in cells])
                for row_number, cells in enumerate(sheet.iter_rows(), 1)
            )
            leading_rows = list(islice(located_cells, MAX_HEADER_LINE))
            leading_cells = [cells for _, cells in leading_rows]
            if (header_index := find_header_index(leading_cells, options)) is None:
                column_names += guess_header(leading_cells)
            else:
                has_header = True
                body = chain(leading_rows[header_index + 1 :], located_cells)
                yield from build_table_rows(leading_cells[header_index], body, options)
    if not has_header:
        raise build_missing_column_error(column_names, options)


def read_column_names(stream: BinaryIO) -> list[str]:
    """The first row of the first sheet."""
    with convert_parser_errors("an Excel workbook"):
        return [_format_cell(cell) for cell in next(_load_sheets(stream)[0].iter_rows(), ())]


def _load_sheets(stream: BinaryIO) -> list[Any]:
    sheets = load_workbook(open_zip_container(stream), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs store dimensions that are too small, which would drop rows.
    return sheets


def _format_cell(cell: Any) -> str:
    """Convert a cell to text, keeping the zero padding of ids: 7 with the number format 000 is "007"."""
    if isinstance(cell.value, int | float) and cell.value == int(cell.value):
        return str(int(cell.value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return "" if cell.value is None else unescape(str(cell.value))
