"""Rich Text Format."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from striprtf.striprtf import remove_pict_groups, rtf_to_text

from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from ..decoding import convert_parser_errors, read_file_bytes
from ..news_archives import split_articles
from ..options import ReadOptions
from ..prose import IGNORED_STYLE_PATTERN, QUOTE_STYLE_PATTERN, TITLE_STYLE_PATTERN, Block

# striprtf returns plain text, so the structure is passed through it as Unicode noncharacters.
_QUOTE_MARKER, _TITLE_MARKER, _IGNORED_MARKER, _CELL_MARKER = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_STYLE_MARKERS = {
    QUOTE_STYLE_PATTERN: _QUOTE_MARKER,
    TITLE_STYLE_PATTERN: _TITLE_MARKER,
    IGNORED_STYLE_PATTERN: _IGNORED_MARKER,
}
_STYLE_DEFINITION = re.compile(r"\{\\s(\d+)[^;{}]*?\\[a-z]+-?\d* ([A-Za-z][\w ]*);\}")
_CONTROL_WORD = re.compile(r"\\\\|\\(s\d+|line|intbl|cell|nestcell)(?![a-z\d]) ?")


def read_rtf(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    content = read_file_bytes(stream).removeprefix(b"\xef\xbb\xbf").strip(b"\0 \t\r\n")
    if not content.startswith(b"{\\rtf"):
        raise SwaylensError("this is not an RTF file")
    if not content.endswith(b"}"):
        raise SwaylensError("the file is corrupt or truncated (its last group is not closed)")
    with convert_parser_errors("a readable RTF file"):
        text = rtf_to_text(_mark_structure(_decode_source(content)), encoding=options.encoding or "cp1252")
    blocks = [
        Block(
            re.sub(f"[{_QUOTE_MARKER}-{_CELL_MARKER}]", "", paragraph),
            is_quoted=_QUOTE_MARKER in paragraph,
            is_title=_TITLE_MARKER in paragraph,
            is_table_cell=_CELL_MARKER in paragraph,
        )
        for paragraph in text.split("\n")
        if _IGNORED_MARKER not in paragraph
    ]
    return split_articles(blocks, name)


def _decode_source(content: bytes) -> str:
    """Decode the source without its images, which striprtf would parse character by character."""
    source = re.sub(r"[0-9a-fA-F]{64,}", "", remove_pict_groups(content.decode("latin-1")))
    try:
        return source.encode("latin-1").decode()
    except UnicodeError:  # Escaped bytes are decoded with the code page that the file declares.
        return re.sub("[\x80-\xff]", lambda match: f"\\'{ord(match[0]):x}", source)


def _mark_structure(source: str) -> str:
    cell_end = f"{_CELL_MARKER}\\par "
    replacements = {"line": "\u2028", "intbl": _CELL_MARKER, "cell": cell_end, "nestcell": cell_end}
    for style_number, style_name in _STYLE_DEFINITION.findall(source):
        for pattern, marker in _STYLE_MARKERS.items():
            if re.fullmatch(pattern, style_name.lower()):
                replacements[f"s{style_number}"] = marker
    source = re.sub(r'HYPERLINK(?=\s+["\\])', "", source)  # striprtf would append the link's target to its text.
    return _CONTROL_WORD.sub(lambda match: replacements.get(match[1], match[0]), source)
