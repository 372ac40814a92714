"""Read an uploaded file in memory: articles in any input format, a findings file, or a reviews file."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, cast

from swaylens.findings import get_sole_genre, rebuild_document
from swaylens.formats.readers import ReadOptions, add_error_location, read_stream_documents
from swaylens.formats.readers.decompression import decompress_stream
from swaylens.formats.readers.registry import JSON, JSON_LINES, get_input_format
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import Record, ThresholdFields
from swaylens.reports.dates import map_dates_to_periods
from swaylens.reports.grouping import get_fields, get_publication

from .articles import build_article, compute_content_key
from .reviews import is_review_document, parse_review
from .service import Service, validate_document
from .strictness import build_level_thresholds

MAX_ARTICLE_COUNT = 500
MAX_REVIEW_COUNT = 5_000
MAX_UPLOAD_BYTES = 32 * 2**20
MAX_CORPUS_CHARACTER_COUNT = 10_000_000


class UploadLimitError(SwaylensError):
    """The whole file is rejected, since a truncated corpus would bias every rate."""


@dataclass
class Upload:
    #: Still to be scored. Each has a `review` if it came from a reviews file.
    documents: list[dict[str, Any]] = field(default_factory=list)
    #: From a findings file.
    articles: list[dict[str, Any]] = field(default_factory=list)
    error_messages: list[str] = field(default_factory=list)


def read_upload(service: Service, content: bytes, name: str, options: ReadOptions) -> Upload:
    upload, character_count, review_count = Upload(), 0, 0
    try:
        if len(content) > MAX_UPLOAD_BYTES:
            raise UploadLimitError(f"{name}: the file is larger than the limit of {MAX_UPLOAD_BYTES // 2**20} MB")
        for item in _read_items(content, name, options):
            character_count += _add_item(upload, item, service)
            # Reviews accumulate over several corpora and join none, so they have a limit of their own.
            review_count += isinstance(item, Document) and is_review_document(item)
            if len(upload.documents) + len(upload.articles) - review_count > MAX_ARTICLE_COUNT:
                raise UploadLimitError(f"{name}: the file has more than the limit of {MAX_ARTICLE_COUNT} articles")
            if review_count > MAX_REVIEW_COUNT:
                raise UploadLimitError(f"{name}: the file has more than the limit of {MAX_REVIEW_COUNT:,} reviews")
            if character_count > MAX_CORPUS_CHARACTER_COUNT:
                raise UploadLimitError(f"{name}: the texts exceed {MAX_CORPUS_CHARACTER_COUNT:,} characters")
            if len(upload.error_messages) > MAX_ARTICLE_COUNT:
                raise UploadLimitError(f"over {MAX_ARTICLE_COUNT} rows are unreadable, from {upload.error_messages[0]}")
        if upload == Upload():
            raise SwaylensError(f"{name}: the file contains no article")
    except UploadLimitError as error:
        upload = Upload(error_messages=[str(error)])
    except SwaylensError as error:
        upload.error_messages.append(str(error))
    upload.error_messages = [
        message.replace("--text-column", "“Text column”").replace("--encoding", "“Encoding”")
        for message in upload.error_messages
    ]
    _add_publication_details([*upload.documents, *upload.articles])
    return upload


def _add_publication_details(entries: list[dict[str, Any]]) -> None:
    """Add each entry's outlet and date. The dates are read together, since some show the day-month order of others."""
    for entry in entries:
        source = entry.get("record") or entry["fields"]
        outlet, date, _ = get_publication(cast(Record, {"columns": source.get("columns", {})}))
        entry["publication"] = {"outlet": outlet, "date": date}
    publications = [entry["publication"] for entry in entries]
    iso_dates = map_dates_to_periods({publication["date"] for publication in publications} - {""}, "day")
    for publication in publications:
        publication["date"] = iso_dates.get(publication["date"], publication["date"])


def _read_items(content: bytes, name: str, options: ReadOptions) -> Iterator[Document | Record]:
    records = _read_records(content, name)
    try:
        first_record = next(records, None)
    except SwaylensError:  # The document reader reports it.
        first_record = None
    if isinstance(first_record, dict):
        return chain([first_record], records)
    return read_stream_documents(_open_content(content), name, options)


def _read_records(content: bytes, name: str) -> Iterator[Document | Record]:
    """Yield each row of a findings file, or a document with `error_message` for a row that is no record."""
    if (input_format := get_input_format(name)) not in (JSON, JSON_LINES):
        return
    with add_error_location(name):
        stream = decompress_stream(_open_content(content), name)
        # The row readers require a text column, and rename it to "text".
        for location, row in input_format.load_reader()(stream, ReadOptions(text_column="text_sha256")):
            if isinstance(row, dict) and "paragraphs" in row:
                row["text_sha256"] = row.pop("text")
                yield cast(Record, row)
            else:
                yield Document("", error_message=f"{name}, {location}: not a prediction record")


def _open_content(content: bytes) -> io.BufferedReader:
    return io.BufferedReader(io.BytesIO(content))


def _add_item(upload: Upload, item: Document | Record, service: Service) -> int:
    """Add `item`, or the reason why it is invalid, to `upload`. Return the number of characters added."""
    item_id, error_message = (
        (item.id, item.error_message) if isinstance(item, Document) else (item.get("id"), item.get("error"))
    )
    if error_message:
        upload.error_messages.append(str(error_message))
        return 0
    try:
        if isinstance(item, Document):
            upload.documents.append(_describe_document(item))
            return len(item.text)
        upload.articles.append(_import_record(item, service))
        return len(upload.articles[-1]["text"])
    except SwaylensError as error:
        upload.error_messages.append(f"{item_id}: {error}")
        return 0


def _describe_document(document: Document) -> dict[str, Any]:
    validate_document(document)
    fields = {**document.metadata, "text": document.text, "language": document.language}
    description = {"fields": fields, "content_key": compute_content_key(document)}
    if is_review_document(document):
        del fields["columns"]
        description["review"] = parse_review(document)
    return description


def _import_record(record: Record, service: Service) -> dict[str, Any]:
    try:
        if any(paragraph["end"] > MAX_CORPUS_CHARACTER_COUNT for paragraph in record["paragraphs"]):
            raise ValueError  # `rebuild_document` would allocate that many characters.
        validate_document(rebuild_document(record))
        if get_sole_genre(record):
            raise SwaylensError("the record has only a genre; run `swaylens predict` with a technique model")
        get_fields(record)  # Fails on a malformed genre or columns.
        record["id"] = str(record["id"])
        fields = {name: value for name, value in record.items() if name in ThresholdFields.__annotations__}
        level_thresholds = build_level_thresholds(cast(ThresholdFields, fields), has_lower_scores=False)
        detector = service.find_detector(record["model"], record.get("revision"))
        return build_article({"record": record, "level_thresholds": level_thresholds}, detector and detector.config)
    except SwaylensError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SwaylensError("not a valid prediction record") from error
