"""JSON: an array of rows, an object that contains one such array, or concatenated objects."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO, TextIO

import ijson

from swaylens.remote.errors import SwaylensError

from ..decoding import MAX_DOCUMENT_BYTES, TOO_LARGE_MESSAGE, open_text_stream, require_decoded
from ..options import ReadOptions
from ..rows import MAX_NESTING_DEPTH, TOO_DEEP_MESSAGE, LocatedRow, Row, find_text_path, flatten_task, normalize_row
from ..telegram import build_message_rows, find_chats

_CHUNK_CHARACTERS = 2**16
# A string, which the end of the chunk may cut; a bracket; or a literal, such as NaN or a number.
_TOKEN = re.compile(r'"[^"\\]*+(?:\\.?[^"\\]*+)*+"?|[\[\]{}]|[\w.+-]++', re.DOTALL)
_MAX_WRAPPER_STRING_LENGTH = 500


def read_json(stream: BinaryIO, options: ReadOptions) -> Iterator[LocatedRow]:
    chunks = _read_validated_chunks(open_text_stream(stream, options.encoding))
    first_chunk = next((chunk for chunk in chunks if chunk.strip()), "")
    source = ijson.from_iter(chunk.encode() for chunk in chain([first_chunk], chunks) if chunk)
    prefix = "item" if first_chunk.lstrip().startswith("[") else ""
    values = ijson.items(source, prefix, multiple_values=True, use_float=True)
    try:
        rows = (row for value in values for row in _unwrap_rows(value, options, is_root=not prefix))
        for item_number, row in enumerate(rows, 1):
            yield f"item {item_number}", normalize_row(row, options)
    except ijson.JSONError as error:
        raise SwaylensError(f"not valid JSON ({str(error).splitlines()[0]})") from error


def _read_validated_chunks(text_stream: TextIO) -> Iterator[str]:
    """Enforce the limits on depth and string length, and replace NaN and Infinity with null. ijson does neither."""
    depth = 0
    remainder = ""

    def convert_token(token: re.Match[str]) -> str:
        nonlocal depth, remainder
        if token.end() == len(token.string) and not is_last_chunk:  # It may continue in the next chunk.
            remainder = token[0]
            return ""
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth > MAX_NESTING_DEPTH:
            raise SwaylensError(TOO_DEEP_MESSAGE)
        return "null" if token[0] in ("NaN", "Infinity", "-Infinity") else token[0]

    is_last_chunk = False
    while not is_last_chunk:
        if len(remainder) > MAX_DOCUMENT_BYTES:
            raise SwaylensError(TOO_LARGE_MESSAGE)
        # Doubling the chunk size keeps the time linear in the length of a string.
        chunk = require_decoded(text_stream.read(max(_CHUNK_CHARACTERS, len(remainder))))
        is_last_chunk, chunk, remainder = not chunk, remainder + chunk, ""
        yield _TOKEN.sub(convert_token, chunk)


def _unwrap_rows(value: Any, options: ReadOptions, *, is_root: bool) -> Iterable[Any]:
    """The rows inside a wrapper such as `{"articles": [...]}`, or else `[value]`."""
    if not isinstance(value, dict):
        return [value]
    if find_text_path(value := flatten_task(value, options), options):
        if all(isinstance(cells, dict) and "0" in cells for cells in value.values()):  # The default of pandas.
            indices = next(iter(value.values()))
            return ({name: cells.get(index) for name, cells in value.items()} for index in indices)
        return [value]
    if chats := find_chats(value):
        return chain.from_iterable(map(build_message_rows, chats))
    arrays = list(_find_object_arrays(value))
    # If no array has the text column, the errors should list the columns of the root's only array.
    arrays = [array for array in arrays if find_text_path(array[0], options)] or (arrays if is_root else [])
    return arrays[0] if len(arrays) == 1 else [value]


def _find_object_arrays(wrapper: Row) -> Iterator[list[Any]]:
    # An object with a long string is an article, and its arrays are its comments or images.
    if not any(isinstance(child, str) and _is_article_text(child) for child in wrapper.values()):
        for child in wrapper.values():
            if isinstance(child, dict):
                yield from _find_object_arrays(child)
            elif isinstance(child, list) and child and isinstance(child[0], dict):
                yield child


def _is_article_text(value: str) -> bool:
    return len(value) > _MAX_WRAPPER_STRING_LENGTH and " " in value
