"""The input formats, by file extension. To add one, write a module in `file_types/` and an entry here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import PurePath
from typing import Any

from swaylens.remote.errors import SwaylensError

from .decompression import COMPRESSION_EXTENSIONS


@dataclass(frozen=True)
class InputFormat:
    """A reader in `file_types/`, which is imported on first use because some need slow imports.

    If `has_rows`, the reader takes `(stream, options)` and yields `LocatedRow`s. Otherwise it takes
    `(stream, name, options)` and yields `Document`s. The stream is binary and already decompressed.
    """

    module_name: str
    function_name: str
    extensions: tuple[str, ...]
    has_rows: bool = False

    def load_reader(self) -> Callable[..., Iterator[Any]]:
        return getattr(import_module(f".file_types.{self.module_name}", __package__), self.function_name)


TEXT = InputFormat("text", "read_plain_text", (".txt", ".text"))
HTML = InputFormat("html", "read_html", (".html", ".htm", ".xhtml"))
PDF = InputFormat("pdf", "read_pdf", (".pdf",))
RTF = InputFormat("rtf", "read_rtf", (".rtf",))
FEED = InputFormat("feed", "read_feed", (".rss", ".atom", ".xml"))
WARC = InputFormat("warc", "read_warc", (".warc", ".wet"))
ZIP = InputFormat("zip", "read_zip", (".zip",))
JSON_LINES = InputFormat("json_lines", "read_json_lines", (".jsonl", ".ndjson"), has_rows=True)
JSON = InputFormat("json", "read_json", (".json",), has_rows=True)
CSV = InputFormat("delimited", "read_csv", (".csv",), has_rows=True)
TSV = InputFormat("delimited", "read_tsv", (".tsv",), has_rows=True)
EXCEL = InputFormat("excel", "read_excel", (".xlsx", ".xlsm"), has_rows=True)
PARQUET = InputFormat("parquet", "read_parquet", (".parquet",), has_rows=True)
INPUT_FORMATS = {
    extension: input_format
    for input_format in (
        *(TEXT, HTML, PDF, RTF, FEED, WARC, ZIP, JSON_LINES, JSON, CSV, TSV, EXCEL, PARQUET),
        InputFormat("markdown", "read_markdown", (".md", ".markdown")),
        InputFormat("word", "read_word", (".docx",)),
        InputFormat("subtitles", "read_subtitles", (".srt", ".vtt")),
    )
    for extension in input_format.extensions
}
# Some of these decode as text, and their markup would be scored as an article.
_UNSUPPORTED_EXTENSIONS = (".doc", ".odt", ".xls", ".ods", ".mht", ".mhtml", ".tar", ".tgz")


def get_input_format(name: str | PurePath) -> InputFormat:
    """The format of the file `name`. A file with an unknown extension, or none, is plain text."""
    extension = _get_format_extension(name)
    if extension in _UNSUPPORTED_EXTENSIONS:
        raise SwaylensError(f"{name}: {extension} files are not supported; use text, HTML, .docx, CSV, .xlsx or .zip")
    return INPUT_FORMATS.get(extension, TEXT)


def has_known_format(name: str | PurePath) -> bool:
    return _get_format_extension(name) in INPUT_FORMATS


def is_tabular_file(name: str | PurePath) -> bool:
    return has_known_format(name) and get_input_format(name).has_rows


def _get_format_extension(name: str | PurePath) -> str:
    """The lower-case extension before any compression extension: `.csv` for `news.CSV.gz`."""
    path = PurePath(str(name).lower())
    return PurePath(path.stem).suffix if path.suffix in COMPRESSION_EXTENSIONS else path.suffix
