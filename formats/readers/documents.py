"""Read documents from files, binary streams and standard input."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.inputs import to_document

from .decoding import add_error_location, peek_stream
from .decompression import ExpansionLimit, decompress_stream
from .options import ReadOptions
from .prose import TEASER_WARNING, has_truncation_marker
from .registry import TEXT, get_input_format
from .rows import Row
from .sniffing import sniff_format

_STDIN_NAME = "stdin"


def read_documents(
    inputs: Iterable[Path | None], options: ReadOptions | None = None, *, continue_on_error: bool = False
) -> Iterator[Document]:
    """Yield the documents of each path in `inputs`, where None is standard input.

    With `continue_on_error`, an unreadable file or row yields a document with `error_message` instead of raising.
    """
    for path in inputs:
        for document in _read_input(path, options or ReadOptions()):
            if document.error_message and not continue_on_error:
                raise SwaylensError(document.error_message)
            yield document


def read_stream_documents(
    stream: BinaryIO, name: str, options: ReadOptions | None = None, *, expansion_limit: ExpansionLimit | None = None
) -> Iterator[Document]:
    """Yield the documents of a buffered binary stream. `name` selects the format, and appears in ids and errors.

    A text file or web page is one document, and a tabular file has one per row. An invalid row yields a
    document with `error_message`; an error that makes the rest of the stream unreadable is raised.
    `expansion_limit` is that of the archive that contains the stream. Nothing is written to disk or downloaded.
    """
    input_format, options = get_input_format(name), options or ReadOptions()
    with add_error_location(name):
        stream = decompress_stream(stream, name, expansion_limit)
        if input_format is TEXT:
            sample, stream = peek_stream(stream)
            input_format = sniff_format(sample, options)
        reader = input_format.load_reader()
        if input_format.has_rows:
            for location, row in reader(stream, options):
                yield convert_row(row, build_row_id(name, location), f"{name}, {location}")
        else:
            yield from reader(stream, name, options)


def build_row_id(source: object, location: str) -> str:
    """The default id of a row: `news.csv:3`, or `news.xlsx:Sheet1:3`."""
    return f"{source}:" + re.sub(r"^(?:sheet (.*), )?\w+ ", lambda match: f"{match[1]}:" if match[1] else "", location)


def _read_input(path: Path | None, options: ReadOptions) -> Iterator[Document]:
    name = str(path or _STDIN_NAME)
    try:
        if path is None:
            yield from read_stream_documents(sys.stdin.buffer, name, options)
        else:
            with path.open("rb") as stream:
                yield from read_stream_documents(stream, name, options)
    except SwaylensError as error:
        yield Document("", id=name, error_message=str(error))
    except OSError as error:
        yield Document("", id=name, error_message=f"{name}: {error.strerror or error}")


def convert_row(row: Row | SwaylensError, default_id: str, location: str) -> Document:
    """An invalid row gives a document whose `error_message` starts with `location`."""
    try:
        if isinstance(row, SwaylensError):
            raise row
        document = to_document(row, default_id=default_id)
        return replace(document, warning=TEASER_WARNING) if has_truncation_marker(document.text) else document
    except SwaylensError as error:
        row_id = row.get("id") if isinstance(row, dict) else None
        return Document(
            "", id=str(default_id if row_id in (None, "") else row_id), error_message=f"{location}: {error}"
        )
