"""Records as an Excel workbook. What exceeds a cell or a sheet continues in further columns or sheets."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.writer.excel import ExcelWriter

from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import Record

from .table import Cell, Table, open_table

_MAX_CELL_LENGTH = 32_767  # UTF-16 code units
_MAX_ROW_COUNT = 1_048_576
_MAX_COLUMN_COUNT = 16_384
# Characters that XML cannot store, and an underscore that Excel would read as the start of an escape.
_ESCAPED_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(records: Iterable[Record], output: BinaryIO) -> None:
    workbook = Workbook(write_only=True)
    try:
        with open_table(records) as table:
            _append_table(workbook, table)
        # Unlike `workbook.save`, this closes the archive after an error.
        with ZipFile(output, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(workbook, archive).save()
    finally:
        for sheet in workbook.worksheets:  # After an error, an open sheet would print a traceback when finalized.
            with suppress(Exception):
                sheet.close()


def write_sheets(sheets: Mapping[str, Iterable[Iterable[Cell]]], output: BinaryIO) -> None:
    """Write each named sheet's rows, of which the first is its header. A text is cut to the length of one cell."""
    workbook = Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.freeze_panes = "A2"
        for row in rows:
            _append_row(sheet, (next(iter(_split_cell(cell)), None) for cell in row))
    workbook.save(output)


def _append_table(workbook: Workbook, table: Table) -> None:
    names = list(table.column_types)
    # The (column index, part index) of each sheet column: first the table's own, then the continuations.
    layout = [(index, 0) for index in range(len(names))] + sorted(
        {(index, part) for row in table for index, cell in enumerate(row) for part in range(1, len(_split_cell(cell)))}
    )
    if len(layout) > _MAX_COLUMN_COUNT:
        raise SwaylensError(f"the table has {len(layout):,} columns; the limit of .xlsx is {_MAX_COLUMN_COUNT:,}")
    header = [_escape_text(f"{names[index]} (part {part + 1})" if part else names[index]) for index, part in layout]
    sheet = _add_sheet(workbook, header)
    for row_index, row in enumerate(table):
        if row_index and row_index % (_MAX_ROW_COUNT - 1) == 0:
            sheet = _add_sheet(workbook, header)
        parts = [_split_cell(cell) for cell in row]
        _append_row(sheet, [parts[index][part] if part < len(parts[index]) else None for index, part in layout])


def _add_sheet(workbook: Workbook, header: list[str]) -> Any:
    sheet_count = len(workbook.worksheets)
    sheet = workbook.create_sheet(f"findings {sheet_count + 1}" if sheet_count else "findings")
    sheet.freeze_panes = "A2"
    _append_row(sheet, header)
    return sheet


def _append_row(sheet: Any, values: Iterable[Cell]) -> None:
    sheet.append([_build_text_cell(sheet, value) if isinstance(value, str) else value for value in values])


def _build_text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl would store `=1+1` as a formula, and `#N/A` as an error.
    return cell


def _split_cell(cell: Cell) -> list[Cell]:
    """The escaped parts of a text, each within `_MAX_CELL_LENGTH`. Any other value is one part."""
    if not isinstance(cell, str):
        return [cell]
    parts: list[Cell] = []
    while cell:
        length = _MAX_CELL_LENGTH
        while len((part := _escape_text(cell[:length])).encode("utf-16-le")) > 2 * _MAX_CELL_LENGTH:
            length //= 2
        parts.append(part)
        cell = cell[length:]
    return parts


def _escape_text(text: str) -> str:
    return _ESCAPED_CHARACTER.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
