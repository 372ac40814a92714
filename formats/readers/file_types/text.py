"""Plain text: one document per file."""

from collections.abc import Iterator
from typing import BinaryIO

from swaylens.remote.documents import Document

from ..decoding import read_document_text
from ..options import ReadOptions


def read_plain_text(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    yield Document(read_document_text(stream, options.encoding), id=name)
