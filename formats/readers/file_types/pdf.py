"""PDF with a text layer: one document, whose paragraphs are reconstructed from the positions of its lines."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from statistics import median_low
from typing import Any, BinaryIO, NamedTuple

import pypdfium2
from pypdfium2 import raw as pdfium

from swaylens.remote.documents import MAX_CHARACTERS, Document
from swaylens.remote.errors import SwaylensError

from ..decoding import TOO_LARGE_MESSAGE, convert_parser_errors, read_file_bytes
from ..news_archives import require_single_article
from ..options import ReadOptions
from ..prose import Block, build_document

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe.
_MAX_PAGES = 5000
# PDFium replaces a line-end hyphen and its line break with U+0002.
_LINE = re.compile(r"[^\s\x02][^\r\n\x02]*\x02?")
_PAGE_NUMBER = re.compile(r"[-–— ]*(?:[^\W\d]{1,8}\.? )?\d{1,4}(?: ?(?:/|[^\W\d]{1,3}) ?\d{1,4})?[-–— ]*")
_SENTENCE_END = re.compile(r"[.!?:…。؟][\"'”’»)]*$")
_LINE_END_HYPHEN = re.compile(r"\b(\w+)[-‐\xad]\n(\w+)")
_MARGIN_FRACTION = 0.15
# A scanned page may have a stamp or a page number as text.
_MAX_SCAN_CHARACTERS = 50


class _Line(NamedTuple):
    """Coordinates are in points from the bottom left corner of the page."""

    text: str
    left: float
    right: float
    bottom: float
    height: float
    is_in_margin: bool


def read_pdf(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    pages, scanned_page_count = _read_pages(read_file_bytes(stream))
    if scanned_page_count == len(pages) or not any(pages):
        raise SwaylensError("this PDF has no text layer and may be a scan; run OCR on it first")
    require_single_article([line.text for page in pages for line in page])
    lines = [line for page in _remove_running_lines(pages) for line in page if not _is_table_row(line.text)]
    text = _remove_line_end_hyphens(_join_lines(lines))
    document = build_document([Block(paragraph.replace("\n", " ")) for paragraph in text.split("\n\n")], name)
    if scanned_page_count:
        document = replace(document, warning="some pages of this PDF are images without text, and were not read")
    yield document


def _read_pages(content: bytes) -> tuple[list[list[_Line]], int]:
    """Return the lines of each page, and the number of pages that are only images."""
    pages = []
    scanned_page_count = character_count = 0
    with _PDFIUM_LOCK, convert_parser_errors("a readable PDF"), closing(pypdfium2.PdfDocument(content)) as pdf:
        if len(pdf) > _MAX_PAGES:
            raise SwaylensError(f"this PDF has {len(pdf):,} pages; the limit is {_MAX_PAGES:,}")
        for page in pdf:
            with closing(page):
                text_page = page.get_textpage()
                if (character_count := character_count + text_page.count_chars()) > 2 * MAX_CHARACTERS:
                    raise SwaylensError(TOO_LARGE_MESSAGE)
                pages.append(list(_extract_lines(text_page, page.get_height())))
                if text_page.count_chars() <= _MAX_SCAN_CHARACTERS:
                    scanned_page_count += any(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))
    return pages, scanned_page_count


def _extract_lines(text_page: Any, page_height: float) -> Iterator[_Line]:
    # Read by character, so that string indices equal the indices of character boxes.
    text = "".join(chr(pdfium.FPDFText_GetUnicode(text_page, index)) for index in range(text_page.count_chars()))

    def reorder_ligature(match: re.Match[str]) -> str:
        first_box, second_box = (text_page.get_charbox(match.start() + offset) for offset in (0, 1))
        return match[0][::-1] if first_box == second_box else match[0]

    # PDFium reverses the two letters of an Arabic lam-alef ligature, which share one box.
    text = re.sub("[اأإآ]ل", reorder_ligature, text)
    for match in _LINE.finditer(text):
        line_text = match[0].rstrip()
        boxes = [text_page.get_charbox(match.start() + offset, loose=True) for offset in (0, len(line_text) - 1)]
        _, bottom, _, top = max(boxes, key=lambda box: box[3] - box[1])
        line_text = line_text.replace("\x02", "-").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        # Decompose ligatures and Arabic presentation forms.
        line_text = re.sub(
            "[\ufb00-\ufdff\ufe70-\ufefc]", lambda form: unicodedata.normalize("NFKC", form[0]), line_text
        )
        is_in_margin = not _MARGIN_FRACTION < bottom / page_height < 1 - _MARGIN_FRACTION
        left, right = min(box[0] for box in boxes), max(box[2] for box in boxes)
        yield _Line(line_text, left, right, bottom, top - bottom, is_in_margin)


def _remove_running_lines(pages: Sequence[Sequence[_Line]]) -> Iterator[list[_Line]]:
    """Remove page numbers, and the lines that several pages have at the same position in a margin."""

    def get_key(line: _Line) -> tuple[str, int]:
        return re.sub(r"\d+", "", line.text), round(line.bottom / 4)

    page_counts = Counter(key for page in pages for key in {get_key(line) for line in page if line.is_in_margin})

    def is_running_line(line: _Line) -> bool:
        # In a long document, the end of a sentence, such as "he said.", may recur at one position by chance.
        min_page_count = max(2, len(pages) // 3) if _SENTENCE_END.search(line.text) else 2
        return page_counts[get_key(line)] >= min_page_count

    for page in pages:
        bottoms = [line.bottom for line in page]
        edges = (min(bottoms, default=0), max(bottoms, default=0))
        yield [
            line
            for line in page
            if not is_running_line(line) and not (line.bottom in edges and _PAGE_NUMBER.fullmatch(line.text))
        ]


def _is_table_row(text: str) -> bool:
    tokens = text.split()
    number_count = sum(bool(re.fullmatch(r"[-+−(€$£]?\d(?:[\d.,]*\d)?[%)]?", token)) for token in tokens)
    return number_count >= 2 and number_count > len(tokens) / 2 and not _SENTENCE_END.search(text)


def _join_lines(lines: Sequence[_Line]) -> str:
    """Separate the lines of a paragraph by one line break, and paragraphs by two."""
    if not lines:
        return ""
    # The line pitch is measured inside sentences, because short paragraphs may outnumber wrapped lines.
    pitches = [
        pitch
        for line, next_line in pairwise(lines)
        if (pitch := line.bottom - next_line.bottom) > 0 and not _SENTENCE_END.search(line.text)
    ]
    line_pitch = median_low(pitches) if pitches else 0
    parts = [lines[0].text]
    for index, (line, next_line) in enumerate(pairwise(lines)):
        column_width = max(other.right - other.left for other in lines[max(0, index - 2) : index + 3])
        parts += ["\n\n" if _is_paragraph_end(line, next_line, line_pitch, column_width) else "\n", next_line.text]
    return "".join(parts)


def _is_paragraph_end(line: _Line, next_line: _Line, line_pitch: float, column_width: float) -> bool:
    is_sentence_end = bool(_SENTENCE_END.search(line.text))
    if next_line.text[0].islower() and not is_sentence_end:
        return False
    pitch = line.bottom - next_line.bottom  # Negative at the start of a column or page.
    if pitch > 1.2 * max(line_pitch, line.height) or abs(line.height - next_line.height) > 0.2 * line.height:
        return True
    # A wrapped line has no room for the next word.
    next_word_width = (next_line.right - next_line.left) * (len(next_line.text.split()[0]) + 2) / len(next_line.text)
    unused_width = column_width - (line.right - line.left)
    is_next_indented = pitch > 0 and next_line.left - line.left > line.height / 2
    if is_sentence_end:
        return is_next_indented or unused_width > 1.3 * next_word_width
    return unused_width > next_word_width + column_width / 3


def _remove_line_end_hyphens(text: str) -> str:
    """Rejoin hyphenated words. The hyphen stays if the rest of `text` indicates a compound."""
    vocabulary = set(re.findall(r"\w+(?:-\w+)*", _LINE_END_HYPHEN.sub(" ", text).lower()))

    def join_parts(match: re.Match[str]) -> str:
        head, tail = match.groups()
        has_word_parts = all(len(part) > 2 and part.lower() in vocabulary for part in (head, tail))
        is_compound = (head + tail).lower() not in vocabulary and (
            f"{head}-{tail}".lower() in vocabulary
            or has_word_parts
            or not (head + tail).isalpha()
            or head[-1].islower() != tail[0].islower()
        )
        return f"{head}-{tail}" if is_compound else head + tail

    return _LINE_END_HYPHEN.sub(join_parts, text)
