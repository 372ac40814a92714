"""Markdown: the prose of the rendered document."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from markdown_it import MarkdownIt

from swaylens.remote.documents import Document

from ..decoding import read_document_text
from ..markup import parse_html_fragment
from ..options import ReadOptions
from ..prose import build_document

_FRONT_MATTER = re.compile(r"(---|\+\+\+)\r?\n(\w+ ?[:=].*?)\n\1\r?\n", re.DOTALL)
_FRONT_MATTER_FIELD = re.compile(r"""^(title|date) ?[:=] *(["']?)(.*?)\2\r?$""", re.MULTILINE)


def read_markdown(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    source = read_document_text(stream, options.encoding)
    fields = {}
    if front_matter := _FRONT_MATTER.match(source):
        fields = {key: value for key, _, value in _FRONT_MATTER_FIELD.findall(front_matter[2])}
        source = source[front_matter.end() :]
    markup = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source)
    yield build_document(parse_html_fragment(markup), name, **fields)
