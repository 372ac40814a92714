"""What the readers of formatted documents share: paragraphs, their plain text, and truncation markers."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

TEASER_WARNING = "the text appears to be a teaser that its source cut short, not the whole article"
#: These match the lower-case names of paragraph styles in Word, LibreOffice and pandoc.
QUOTE_STYLE_PATTERN = r"(?:intense |block ?)?quot(?:e|ations?)|block text"
IGNORED_STYLE_PATTERN = r"source code|code|toc \d"
TITLE_STYLE_PATTERN = r"title|heading 1"
_TRUNCATION_MARKER = re.compile(r"\[(?:\+?\d+ (?:chars|symbols)|…|\.\.\.)\]\s*$")
_MIN_PROSE_CELL_WORDS = 6


class Block(NamedTuple):
    """A paragraph of a formatted document. `text` may contain line breaks."""

    text: str
    is_quoted: bool = False
    is_title: bool = False
    is_table_cell: bool = False


def join_blocks(blocks: Iterable[Block]) -> str:
    """Separate paragraphs by a blank line, prefix quoted lines with "> ", and omit the cells of data tables."""
    paragraphs = (
        "\n".join(f"> {line}" if block.is_quoted else line for line in split_lines(block.text))
        for block in blocks
        if not block.is_table_cell or _is_prose(block.text)
    )
    return "\n\n".join(filter(None, paragraphs))


def split_lines(text: str) -> list[str]:
    """The non-empty lines of `text`, with normalized white space."""
    return [" ".join(words) for line in text.splitlines() if (words := line.split())]


def build_document(blocks: Sequence[Block], document_id: str, title: str | None = None, **columns: Any) -> Document:
    """Join `blocks`. A leading title moves to `Document.title`, so that it is not scored twice."""
    if len(blocks) > 1:
        first_text = " ".join(blocks[0].text.split())
        if first_text == title or (blocks[0].is_title and (not title or first_text in title)):
            title, blocks = first_text, blocks[1:]
    if not (text := join_blocks(blocks)):
        raise SwaylensError("no prose was found")
    columns = {name: value for name, value in columns.items() if value}
    return Document(text, id=document_id, title=title or None, columns=columns)


def build_error_document(name: str, number: int, unit: str, error: object) -> Document:
    """The placeholder for one unreadable item of the file `name`, such as its third article."""
    return Document("", id=f"{name}:{number}", error_message=f"{name}, {unit} {number}: {error}")


def has_truncation_marker(text: str) -> bool:
    """Whether `text` ends like NewsAPI's `… [+3120 chars]` or WordPress's `[…]`."""
    return bool(_TRUNCATION_MARKER.search(text[-50:]))


def _is_prose(cell_text: str) -> bool:
    """Tables are also used for page layout, so a cell with a sentence is kept."""
    word_count = len(re.findall(r"[^\W\d]{2,}", cell_text))
    return word_count >= _MIN_PROSE_CELL_WORDS or bool(re.search(r"[^\W\d]{4}[.!?。؟][\"”»]?\s*$", cell_text[-20:]))
