"""What the readers of tabular formats share. Column names are normalized to lower case."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

from swaylens.remote.errors import SwaylensError

from .options import ReadOptions

type Row = dict[str, Any]
#: A location in a file, such as "line 3", with the row there or the error that makes it invalid.
type LocatedRow = tuple[str, Row | SwaylensError]
type LocatedCells = tuple[str, Sequence[str] | SwaylensError]

#: How many lines or rows are searched for the header.
MAX_HEADER_LINE = 20
MAX_NESTING_DEPTH = 100
TOO_DEEP_MESSAGE = f"values are nested too deeply; the limit is {MAX_NESTING_DEPTH} levels"
_MAX_LISTED_COLUMNS = 30
_COLUMN_NAME = re.compile(r"(?=.*[^\W\d])\S(?:.{0,48}[^\s.!?:])?")


def has_text_column(column_names: Iterable[object], options: ReadOptions) -> bool:
    return normalize_column_name(options.text_column) in map(normalize_column_name, column_names)


def build_missing_column_error(column_names: Iterable[str], options: ReadOptions) -> SwaylensError:
    return SwaylensError(f'there is no column "{options.text_column}"; {_format_column_hint(column_names)}')


def is_header_like(cells: Sequence[str]) -> bool:
    """Whether the non-empty cells could all be column names, as opposed to numbers, sentences or `label:` cells."""
    return all(_COLUMN_NAME.fullmatch(cell) for cell in cells if cell.strip())


def count_filled_cells(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header_index(leading_rows: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """The index of the first row that names the text column, unless it is a data row under another header."""
    index = next((index for index, cells in enumerate(leading_rows) if has_text_column(cells, options)), None)
    if index is None:
        return None
    candidate = [cell.strip() for cell in leading_rows[index]]
    is_same_block = True
    for cells in reversed(leading_rows[:index]):
        is_same_block = is_same_block and count_filled_cells(cells) > 0
        if count_filled_cells(cells) >= max(2, count_filled_cells(candidate)) and (
            not is_header_like(candidate) or (is_same_block and is_header_like(cells))
        ):
            return None
    return index


def guess_header(leading_rows: Sequence[Sequence[str]]) -> Sequence[str]:
    """The most likely header of a table without the text column, for an error message."""
    return max(list(filter(is_header_like, leading_rows)) or leading_rows[:1], key=count_filled_cells, default=())


def find_text_path(row: Row, options: ReadOptions) -> tuple[str, ...] | None:
    """The keys that lead to the text in `row`. Dots in the column name separate the keys of nested objects."""
    return _find_key_path(row, normalize_column_name(options.text_column))


def flatten_task(row: Row, options: ReadOptions) -> Row:
    """A Label Studio task with the fields of its `data` at the top level. Any other row is unchanged."""
    is_task = isinstance(row.get("data"), dict) and ("annotations" in row or "predictions" in row)
    if not is_task or find_text_path(row, options):
        return row
    return {name: value for name, value in row.items() if name != "data"} | row["data"]


def normalize_row(value: object, options: ReadOptions) -> Row | SwaylensError:
    """Return `value` with normalized keys and its text column under "text", or the error that prevents that."""
    if not isinstance(value, dict):
        return SwaylensError(f'expected an object with "{options.text_column}"')
    if _exceeds_nesting_depth(value):
        return SwaylensError(TOO_DEEP_MESSAGE)
    value = flatten_task(value, options)
    # pandas writes a missing value as NaN.
    row = {
        normalize_column_name(key): None if isinstance(cell, float) and math.isnan(cell) else cell
        for key, cell in value.items()
    }
    if not (text_path := find_text_path(row, options)):
        return SwaylensError(f'"{options.text_column}" is missing; {_format_column_hint(_list_field_names(value))}')
    row["text"] = _pop_nested_value(row, text_path)
    return row


def build_table_rows(header: Sequence[str], body: Iterable[LocatedCells], options: ReadOptions) -> Iterator[LocatedRow]:
    """Key the cells of each row in `body` by the column names in `header`."""
    column_names = list(map(normalize_column_name, header))
    if column_names.count(normalize_column_name(options.text_column)) > 1:
        raise SwaylensError(f'two columns are named "{options.text_column}"; rename one')
    for location, cells in body:
        if isinstance(cells, SwaylensError):
            yield location, cells
        elif any(cell.strip() for cell in cells[len(column_names) :]):
            yield location, SwaylensError("more cells than columns; a text with the delimiter needs quotation marks")
        elif not any(cell.strip() for cell in cells) or list(map(normalize_column_name, cells)) == column_names:
            continue  # An empty row, or a repeated header where files were concatenated.
        elif not has_text_column(column_names[: len(cells)], options):
            yield location, SwaylensError("the row ends before its text column")
        else:
            row = normalize_row(dict(zip_longest(column_names, cells[: len(column_names)], fillvalue="")), options)
            if isinstance(row, dict):
                row["id"] = row.get("id", "").strip() or None
                if not row.get(""):  # A trailing delimiter adds an unnamed, empty column.
                    row.pop("", None)
                if row.get("title") in ("NaN", "nan"):
                    row["title"] = None
            yield location, row


def normalize_column_name(column_name: object) -> str:
    return str("" if column_name is None else column_name).strip().lower()


def _find_key_path(row: Row, dotted_name: str) -> tuple[str, ...] | None:
    keys = {normalize_column_name(key): key for key in row}
    if dotted_name in keys:
        return (keys[dotted_name],)
    for name, key in keys.items():
        is_parent = dotted_name.startswith(f"{name}.") and isinstance(row[key], dict)
        if is_parent and (path := _find_key_path(row[key], dotted_name[len(name) + 1 :])):
            return (key, *path)
    return None


def _pop_nested_value(row: Row, path: Sequence[str]) -> Any:
    """Remove the value at `path`, and each object that this leaves empty."""
    if len(path) == 1:
        return row.pop(path[0])
    value = _pop_nested_value(row[path[0]], path[1:])
    if not row[path[0]]:
        del row[path[0]]
    return value


def _exceeds_nesting_depth(row: Row) -> bool:
    containers: list[Any] = [row]
    for _ in range(MAX_NESTING_DEPTH):
        children = chain.from_iterable(item.values() if isinstance(item, dict) else item for item in containers)
        if not (containers := [child for child in children if isinstance(child, dict | list)]):
            return False
    return True


def _list_field_names(row: Row, prefix: str = "") -> Iterator[str]:
    for key, value in row.items():
        if isinstance(value, dict) and value:
            yield from _list_field_names(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"


def _format_column_hint(column_names: Iterable[str]) -> str:
    names = [" ".join(name.split())[:60] for name in dict.fromkeys(column_names) if name.strip()]
    listing = ", ".join(f'"{name}"' for name in names[:_MAX_LISTED_COLUMNS])
    if len(names) > _MAX_LISTED_COLUMNS:
        listing += f" and {len(names) - _MAX_LISTED_COLUMNS} more"
    return f"set --text-column to one of {listing}" if names else "no columns were found for --text-column"
