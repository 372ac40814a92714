"""JSON Lines: one row per line."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from swaylens.remote.errors import SwaylensError

from ..decoding import MAX_DOCUMENT_BYTES, TOO_LARGE_MESSAGE, read_bounded_lines, require_decoded
from ..options import ReadOptions
from ..rows import TOO_DEEP_MESSAGE, LocatedRow, normalize_row


def read_json_lines(stream: BinaryIO, options: ReadOptions) -> Iterator[LocatedRow]:
    for line_number, line in enumerate(read_bounded_lines(stream, options.encoding), 1):
        if line.strip():
            try:
                row = normalize_row(_parse_line(line), options)
            except SwaylensError as error:
                row = error
            yield f"line {line_number}", row


def _parse_line(line: str) -> Any:
    if len(line) >= MAX_DOCUMENT_BYTES:
        raise SwaylensError(TOO_LARGE_MESSAGE)
    require_decoded(line)
    try:
        # Concatenated files have a byte-order mark at the start of each part.
        return json.loads(line.removeprefix("\ufeff"), strict=False)
    except RecursionError as error:
        raise SwaylensError(TOO_DEEP_MESSAGE) from error
    except ValueError as error:
        raise SwaylensError(f"not valid JSON ({getattr(error, 'msg', error)})") from error
