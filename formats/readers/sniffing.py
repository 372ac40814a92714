"""Recognize a file by its content, where its extension is not sufficient."""

import csv
import io
import re
from contextlib import suppress
from importlib import import_module
from itertools import islice
from typing import Any, BinaryIO

from .decoding import open_text_stream
from .options import ReadOptions
from .registry import CSV, EXCEL, HTML, JSON, JSON_LINES, PARQUET, PDF, RTF, TEXT, TSV, WARC, InputFormat
from .rows import MAX_HEADER_LINE, count_filled_cells, has_text_column, is_header_like

_SIGNATURES = {b"%PDF-": PDF, b"{\\rtf": RTF, b"WARC/1.": WARC}
_SAMPLE_CHARACTERS = 2**17
_MAX_TITLE_LENGTH = 100

# The leading columns of a table of findings, and of a report.
_OUTPUT_COLUMNS = (["id", "paragraph", "technique", "group", "score"], ["group_by", "group", "technique"])
_JSON_OUTPUT = re.compile(
    r'\s*+\[?\s*+\{\s*(?:"group_by":|"id":(?=.*?"(?:arithmetic|error)":\s*")'
    r'(?=.*?"paragraphs":\s*\[\s*(?:\]|\{\s*"start")))',
    re.DOTALL,
)
_HTML_OUTPUT = re.compile(r".{0,1000}?: a swaylens report</title>", re.DOTALL)
# Highlighted text, or a SemEval submission.
_TEXT_OUTPUT = re.compile(r".*?: (?:\d+ findings? \(model |not scored: )|(?:\S+\t\d+\t[A-Za-z_,-]*\r?\n){2}")


def sniff_format(sample: bytes, options: ReadOptions) -> InputFormat:
    """The format of standard input, or of a file whose extension is `.txt` or unknown."""
    for signature, input_format in _SIGNATURES.items():
        if sample.startswith(signature):
            return input_format
    text = _decode_sample(io.BytesIO(sample), options.encoding)
    if re.match(r'\s*\{[ \t]*"', text):
        # One line that contains an array of objects may be a wrapper, which only the JSON reader unwraps.
        first_line, _, remainder = text.strip().partition("\n")
        return JSON if not remainder and re.search(r":\s*\[\s*\{", first_line) else JSON_LINES
    if re.match(r'\s*(?:\[\s*)?\{\s*"', text):
        return JSON
    for delimiter in "\t,;|":
        if _is_table(text, delimiter, options):
            return TSV if delimiter == "\t" else CSV
    return TEXT


def is_feed(stream: BinaryIO) -> bool:
    return bool(re.search(r"<(?:rss|feed|rdf:RDF)[\s>]", _decode_sample(stream)))


def is_swaylens_output(stream: Any, input_format: InputFormat) -> bool:
    """Whether the buffered `stream` contains findings or a report. `--format` may disagree with the extension."""
    if not input_format.has_rows and input_format not in (TEXT, HTML):
        return False
    if input_format in (EXCEL, PARQUET) and stream.peek(4).startswith((b"PK", b"PAR1")):
        column_names = import_module(f".file_types.{input_format.module_name}", __package__).read_column_names(stream)
    else:
        text = _decode_sample(stream)
        if _JSON_OUTPUT.match(text) or _HTML_OUTPUT.match(text) or (input_format is TEXT and _TEXT_OUTPUT.match(text)):
            return True
        column_names = re.findall(r"\w+", text[:200])
    return any(column_names[: len(leading_names)] == leading_names for leading_names in _OUTPUT_COLUMNS)


def _decode_sample(stream: BinaryIO, encoding: str | None = None) -> str:
    return open_text_stream(stream, encoding).read(_SAMPLE_CHARACTERS)


def _is_table(text: str, delimiter: str, options: ReadOptions) -> bool:
    """Whether `text` has a header, after at most a few title lines, and rows of the same width."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows += islice(filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)), MAX_HEADER_LINE)
    if len(text) == _SAMPLE_CHARACTERS and len(rows) > 2:
        rows.pop()  # The sample may end inside it.
    for index, header in enumerate(rows[:-1]):
        is_rectangular = all(len(cells) == len(header) for cells in rows[index + 1 :])
        if index == 0 and header == [options.text_column] and is_rectangular:
            return True
        # Prose has a space after its punctuation, which `is_header_like` rejects.
        if count_filled_cells(header) > 1 and is_header_like(header):
            if has_text_column(header, options):
                return index == 0 or is_rectangular
            if index == 0 and is_rectangular:
                return True
        if len(delimiter.join(header)) > _MAX_TITLE_LENGTH:
            break
    return False
