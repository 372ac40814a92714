"""From what a Python caller passes to documents: a text, a mapping, or any collection or table of them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from .documents import Document
from .errors import SwaylensError
from .language_codes import parse_language_code
from .records import Record

type DocumentLike = Document | str | Mapping[str, Any]

DOCUMENT_FIELDS = ("text", "id", "title", "language")
_BATCH_CHARACTER_COUNT = 250_000
# A document's memory use beyond its text, in characters.
_DOCUMENT_OVERHEAD = 100


def to_document(source: DocumentLike, *, default_id: str = "text") -> Document:
    """Accept a text, a document, or a mapping with `text` and optionally `id`, `title`, `language` and more."""
    if isinstance(source, str):
        return Document(source, id=default_id)
    if not isinstance(source, Mapping):
        # Not isinstance: remote code can hold a second copy of this class.
        if hasattr(source, "paragraphs"):
            return source
        raise SwaylensError(f'expected a text or an object with "text", not {type(source).__name__}')
    if not isinstance(source.get("text"), str):
        raise SwaylensError('"text" is missing or is not a string')
    source_id, title, language = (_get_present_value(source, name) for name in ("id", "title", "language"))
    for name, value in (("title", title), ("language", language)):
        if not isinstance(value, str | None):
            raise SwaylensError(f'"{name}" is not a string')
    return Document(
        source["text"],
        id=default_id if source_id is None else str(source_id),
        title=title or None,
        language=parse_language_code(language),
        columns=_to_json_values({str(name): value for name, value in source.items() if name not in DOCUMENT_FIELDS}),
    )


def _get_present_value(source: Mapping[str, Any], name: str) -> Any:
    """None for NaN, which is how pandas and NumPy mark a missing value."""
    value = source.get(name)
    return None if isinstance(value, float) and value != value else value


def _to_json_values(columns: dict[str, Any]) -> dict[str, Any]:
    """Dates become text, and NaN and NaT null, so that a record can always be written."""
    if not columns:
        return {}
    serialized = json.dumps(columns, default=lambda value: None if str(value) == "NaT" else str(value), skipkeys=True)
    return json.loads(serialized, parse_constant=lambda _: None)


def predict_single_or_batch(stream: Callable[[Iterable[DocumentLike]], Iterator[Record]], inputs: Any) -> Any:
    """One record for one document, and a list for several."""
    if hasattr(inputs, "to_frame") and "text" in getattr(inputs, "index", ()):  # One row of a pandas DataFrame.
        inputs = inputs.to_dict()
    # A torch Dataset, such as the pipeline's KeyDataset, is iterable only through `__getitem__`.
    is_collection = isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")
    if isinstance(inputs, str | bytes | Mapping) or not is_collection:
        return next(stream([to_document(inputs)]))
    return list(stream(inputs))


def batch_documents(inputs: Iterable[DocumentLike]) -> Iterator[list[Document]]:
    """Lists of documents that are large enough to fill the model's batches and small enough to hold in memory.

    An item that is no document becomes one with an `error_message`.
    """
    batch: list[Document] = []
    size = 0
    for document_number, source in enumerate(_iterate_rows(inputs), 1):
        try:
            batch.append(to_document(source, default_id=str(document_number)))
        except SwaylensError as error:
            source_id = _get_present_value(source, "id") if isinstance(source, Mapping) else None
            document_id = str(document_number if source_id is None else source_id)
            batch.append(Document("", id=document_id, error_message=f"item {document_number}: {error}"))
        size += len(batch[-1].text) + _DOCUMENT_OVERHEAD
        if size >= _BATCH_CHARACTER_COUNT:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _iterate_rows(inputs: Any) -> Iterable[Any]:
    if isinstance(inputs, str | Mapping):
        return [inputs]
    if (columns := get_column_names(inputs)) is not None and "text" not in columns:
        raise SwaylensError(f'the table has no column "text"; its columns are {", ".join(map(str, columns))}')
    return iterate_table_rows(inputs)


def get_column_names(table: Any) -> Any:
    """None unless `table` is a DataFrame, an Arrow table or a `datasets.Dataset`."""
    return getattr(table, "column_names", None) or getattr(table, "columns", None)


def iterate_table_rows(table: Any) -> Iterable[Any]:
    """The rows of a table as dicts, with None for a missing value. Any other iterable is unchanged."""
    if get_column_names(table) is None:
        return table
    if hasattr(table, "iloc"):  # pandas
        return table.astype(object).where(table.notna(), None).to_dict("records")
    if hasattr(table, "iter_rows"):  # polars
        return table.iter_rows(named=True)
    return table.to_pylist() if hasattr(table, "to_pylist") else table
