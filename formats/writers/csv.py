"""Records as CSV."""

import csv
from collections.abc import Iterable
from typing import TextIO

from swaylens.remote.records import Record

from .table import open_table

_FORMULA_PREFIXES = ("=", "+", "-", "@")


def write_csv(records: Iterable[Record], output: TextIO) -> None:
    with open_table(records) as table:
        write_csv_rows(table.column_types, table, output)


def write_csv_rows(header: Iterable[str], rows: Iterable[Iterable[object]], output: TextIO) -> None:
    output.write("\ufeff")  # Excel needs the byte order mark to detect UTF-8.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_escape_formula, header))
    writer.writerows(map(_escape_formula, row) for row in rows)


def _escape_formula(cell: object) -> object:
    """Prefix an apostrophe to a cell that a spreadsheet would evaluate as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_PREFIXES) else cell
