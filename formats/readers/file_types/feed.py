"""RSS and Atom: one document per item. Links are never followed."""

import io
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import feedparser

from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from ..decoding import convert_parser_errors, decode_markup, read_file_bytes
from ..markup import parse_html_fragment
from ..options import ReadOptions
from ..prose import TEASER_WARNING, Block, build_document, build_error_document, has_truncation_marker, join_blocks

_TEASER_ENDING = re.compile(r"(?:…|\.\.\.|read more|continue reading|read the full \w+)\W{0,5}$", re.IGNORECASE)
# WordPress appends this to every item.
_ATTRIBUTION = re.compile(r"The post .* (?:appeared first|first appeared) on .*")
_MAX_SUMMARY_LENGTH = 500


def read_feed(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    source = decode_markup(read_file_bytes(stream), options.encoding)
    with convert_parser_errors("a readable feed"):
        # Always pass a stream: feedparser takes a string for a URL or a path.
        feed = feedparser.parse(
            io.BytesIO(source.encode()), response_headers={"content-type": "application/xml; charset=utf-8"}
        )
    if not feed.get("version"):
        raise SwaylensError("this is not an RSS or Atom feed; other XML files are not supported")
    site = _get_title(feed.feed)
    for item_number, entry in enumerate(feed.entries, 1):
        try:
            yield _convert_entry(entry, f"{name}:{item_number}", site)
        except SwaylensError as error:
            yield build_error_document(name, item_number, "item", error)
    if feed.bozo and not re.search(r"</(?:\w+:)?(?:rss|feed|RDF)\s*>", source):
        raise SwaylensError("the file is corrupt or truncated (its root element is not closed)")


def _convert_entry(entry: Any, document_id: str, site: str) -> Document:
    contents = entry.get("content") or [entry.get("summary_detail")]
    blocks = max(map(_parse_content, contents), key=lambda blocks: len(join_blocks(blocks)))
    blocks = [block for block in blocks if not _ATTRIBUTION.fullmatch(block.text.strip())]
    parsed_date = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    columns = {
        "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", parsed_date) if parsed_date else entry.get("published"),
        "site": entry.get("source", {}).get("title") or site,
        "url": entry.get("link"),
        "author": entry.get("author"),
    }
    title = _get_title(entry)
    if blocks:
        document = build_document(blocks, document_id, title, **columns)
    else:  # The item is only a headline.
        document = build_document([Block(title)], document_id, **columns)
    is_summary = not entry.get("content") and columns["url"] and len(document.text) < _MAX_SUMMARY_LENGTH
    if is_summary or has_truncation_marker(document.text) or _TEASER_ENDING.search(document.text[-50:]):
        return replace(document, warning=TEASER_WARNING)
    return document


def _parse_content(content: Any) -> list[Block]:
    if not content:
        return []
    # RSS does not declare whether a description is markup or plain text with line breaks.
    if "html" in content.type:
        return parse_html_fragment(content.value if "<" in content.value else content.value.replace("\n", "<br>"))
    return [Block(text) for text in re.split(r"\n\s*\n", content.value) if text.strip()]


def _get_title(element: Any) -> str:
    return " ".join(join_blocks(_parse_content(element.get("title_detail"))).split())
