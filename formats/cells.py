"""Parse the labels and spans in a labelled row's fields, which a table's cell holds as text."""

import ast
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from swaylens.remote.errors import SwaylensError

_NESTED_CELL = re.compile(r"\s*(?:\[\s*[\[({]|\{)")
# pandas writes a cell with `repr`, which names the type of a NumPy scalar and puts no commas in an array.
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([\d.]+|'[^']*')\)")
_ARRAY_SEPARATOR = re.compile(r"(?<=\})\s+(?=\{)")


class RawSpan(NamedTuple):
    label: str
    start: int
    end: int
    #: The words that the export quotes for the span, if it does.
    quote: str | None = None


def normalize_label(label: str) -> str:
    """The key under which labels that differ only in case, spaces or punctuation are equal."""
    return re.sub(r"[\W_]+", "", label).casefold()


def decode_cell(cell: Any) -> Any:
    """The value of a cell that holds nested lists or objects as JSON or in Python's syntax. Others are unchanged."""
    if not isinstance(cell, str) or not _NESTED_CELL.match(cell):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    try:
        return ast.literal_eval(_ARRAY_SEPARATOR.sub(", ", _NUMPY_SCALAR.sub(r"\1", cell.strip())))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise SwaylensError(f"a cell is not valid JSON or a Python literal: {cell!r:.60}") from None


def parse_list(cell: Any) -> list[Any]:
    """A list, which a table's cell holds as a literal or as names between commas, semicolons or bars."""
    match decode_cell(cell):
        case None:
            return []
        case dict() as columns if all(isinstance(values, list) for values in columns.values()):  # From `datasets`.
            return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=False)]
        case str() as text:
            return [name for item in re.split(r"[,;|\n]|'\s+'", text) if (name := item.strip(" \t\r[]'\""))]
        case Iterable() as items if not isinstance(items, dict | bytes):
            return list(items)
    raise SwaylensError(f"expected a list, not {cell!r:.60}")


def parse_paragraph_cells(row: Mapping[str, Any], name: str, paragraph_count: int) -> list[Any]:
    """The items of the field `name`, which has one list of labels for each paragraph."""
    cells = parse_list(row[name])
    if len(cells) != paragraph_count:
        raise SwaylensError(f'"{name}" has {len(cells)} lists for {paragraph_count} paragraphs')
    return cells


def parse_spans(cell: Any) -> list[RawSpan]:
    spans = []
    for span in parse_list(cell):
        match span:
            case {"start": start, "end": end, "label": name} | {
                "start_offset": start,
                "end_offset": end,
                "label": name,
            }:
                names = [name]
            case {"start": start, "end": end, "labels": list(names)}:
                pass
            case [start, end, name]:
                names = [name]
            case _:
                start = end = None
        start, end = parse_offset(start), parse_offset(end)
        if start is None or end is None:
            raise SwaylensError('a span needs "label", and whole numbers as "start" and "end"')
        quote = span.get("text") if isinstance(span, dict) else None
        spans += [RawSpan(str(name), start, end, quote if isinstance(quote, str) else None) for name in names]
    return spans


def parse_offset(value: Any) -> int | None:
    """None unless `value` is a whole number. pandas stores integers as floats in a column with missing values."""
    return int(match[1]) if (match := re.fullmatch(r"\s*(-?\d{1,12})(?:\.0*)?\s*", str(value))) else None
