"""Web archives: one document per successful response with a web page, and per text record of a WET file."""

import logging
from collections.abc import Iterator
from email.message import Message
from typing import Any, BinaryIO

from warcio.archiveiterator import WARCIterator

from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from ..decoding import convert_parser_errors, decode_markup, read_document_bytes
from ..options import ReadOptions
from ..prose import build_error_document
from .html import extract_article

logger = logging.getLogger(__name__)

_HTML_TYPES = ("text/html", "application/xhtml+xml")


def read_warc(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    skipped_count = 0
    with convert_parser_errors("a readable WARC file"):
        records = (
            record for record in WARCIterator(stream) if record.rec_type in ("response", "resource", "conversion")
        )
        for response_number, record in enumerate(records, 1):
            try:
                if document := _convert_record(record, f"{name}:{response_number}", options):
                    yield document
                else:
                    skipped_count += 1
            except (SwaylensError, UnicodeError) as error:
                url = record.rec_headers.get_header("WARC-Target-URI")
                yield build_error_document(name, response_number, "response", f"{error} ({url})")
    if skipped_count:
        logger.info("%s: skipped %d response(s) that are redirects, errors or not web pages", name, skipped_count)


def _convert_record(record: Any, document_id: str, options: ReadOptions) -> Document | None:
    headers = Message()
    headers["Content-Type"] = (record.http_headers or record.rec_headers).get_header("Content-Type") or "text/html"
    is_success = not record.http_headers or record.http_headers.get_statuscode() == "200"
    is_extracted_text = record.rec_type == "conversion" and headers.get_content_type() == "text/plain"
    if not is_success or not (is_extracted_text or headers.get_content_type() in _HTML_TYPES):
        return None
    content = read_document_bytes(record.content_stream())
    record.raw_stream.read()
    if record.raw_stream.tell() < record.length or record.rec_headers.get_header("WARC-Truncated"):
        raise SwaylensError("the response is truncated")
    text = decode_markup(content, options.encoding, http_charset=headers.get_content_charset())
    url, crawl_date = map(record.rec_headers.get_header, ("WARC-Target-URI", "WARC-Date"))
    if is_extracted_text:
        return Document(text, id=document_id, columns={"url": url, "crawl_date": crawl_date})
    return extract_article(text, document_id, url=url, crawl_date=crawl_date)
