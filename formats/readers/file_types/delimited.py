"""CSV and TSV. The header is the first line that names the text column, which also determines the delimiter."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import BinaryIO

from swaylens.remote.errors import SwaylensError

from ..decoding import MAX_DOCUMENT_BYTES, read_bounded_lines, require_decoded
from ..options import ReadOptions
from ..rows import (
    MAX_HEADER_LINE,
    LocatedCells,
    LocatedRow,
    build_missing_column_error,
    build_table_rows,
    find_header_index,
    guess_header,
    has_text_column,
)


def read_csv(stream: BinaryIO, options: ReadOptions) -> Iterator[LocatedRow]:
    return _read_delimited(stream, options, candidate_delimiters=",;\t|")


def read_tsv(stream: BinaryIO, options: ReadOptions) -> Iterator[LocatedRow]:
    return _read_delimited(stream, options, candidate_delimiters="\t,;|")


def _read_delimited(stream: BinaryIO, options: ReadOptions, *, candidate_delimiters: str) -> Iterator[LocatedRow]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_BYTES))
    lines = read_bounded_lines(stream, options.encoding)
    leading_rows: list[list[str]] = []
    for line in islice(lines, MAX_HEADER_LINE):
        if declaration := re.match(r"sep=(.)", line, re.IGNORECASE):  # Excel's delimiter declaration.
            candidate_delimiters = declaration[1]
        splits = {delimiter: _split_line(line, delimiter) for delimiter in candidate_delimiters}
        for delimiter, header in splits.items():
            if has_text_column(header, options):
                if find_header_index([*leading_rows, header], options) is None:
                    raise build_missing_column_error(guess_header(leading_rows), options)
                body = _read_cells(lines, delimiter, line, len(header), header_line_number=len(leading_rows) + 1)
                return build_table_rows(header, body, options)
        leading_rows.append(max(splits.values(), key=len))
    raise build_missing_column_error(guess_header(leading_rows), options)


def _split_line(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _read_cells(
    lines: Iterator[str], delimiter: str, header_line: str, column_count: int, *, header_line_number: int
) -> Iterator[LocatedCells]:
    """Parse records with CSV quoting. In TSV, which may have no quoting, a line that violates it is taken literally."""
    unread_lines: deque[str] = deque()
    record_lines: list[str] = []

    def read_line() -> str:
        if line := unread_lines.popleft() if unread_lines else next(lines, ""):
            record_lines.append(line)
        return line

    has_padding = f"{delimiter} " in header_line
    end_line = header_line_number
    while first_line := read_line():
        record_source = chain([first_line], iter(read_line, ""))
        cells: Sequence[str] | Exception
        try:
            cells = next(csv.reader(record_source, delimiter=delimiter, strict=True, skipinitialspace=has_padding))
            if '"' not in header_line and _are_separate_rows(record_lines, delimiter, column_count):
                raise csv.Error("a quotation mark joins several rows")
        except csv.Error as error:
            cells = error
            if delimiter == "\t" and first_line.count("\t") == column_count - 1:
                cells = first_line.rstrip("\r\n").split("\t")
                unread_lines.extendleft(reversed(record_lines[1:]))
                del record_lines[1:]
        start_line, end_line = end_line + 1, end_line + len(record_lines)
        line_range = "" if end_line == start_line else f" in the record that ends on line {end_line}"
        try:
            if isinstance(cells, Exception):
                raise cells
            require_decoded("".join(cells))
        except (csv.Error, SwaylensError) as error:
            hint = "; check its quotation marks" if isinstance(error, csv.Error) else ""
            yield f"line {start_line}", SwaylensError(f"{error}{line_range}{hint}")
        else:
            yield f"line {start_line}", cells
        record_lines.clear()


def _are_separate_rows(record_lines: Sequence[str], delimiter: str, column_count: int) -> bool:
    """Whether each line of a multi-line record is a complete row."""
    lines = [line for line in record_lines if line.strip()]
    # In prose, a comma or semicolon precedes a space, a line break, a quotation mark or a group of digits.
    separator = "\t" if delimiter == "\t" else re.escape(delimiter) + r'(?!\s|""|\d{3}\b)'
    return min(len(lines), column_count) > 1 and all(
        len(re.findall(separator, line)) == column_count - 1 for line in lines
    )
