"""SubRip and WebVTT subtitles: one document, with the cues joined by spaces."""

import html
import re
import warnings
from collections.abc import Iterator
from typing import BinaryIO

from pysubs2 import SSAFile

from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from ..decoding import convert_parser_errors, read_document_text
from ..options import ReadOptions
from ..prose import split_lines

# pysubs2 would take a line with two of WebVTT's inline timestamps for the start of a cue.
_INLINE_TIMESTAMP = re.compile(r"<[\d:.]+>")
# It would also append WebVTT's comments and cue identifiers to the preceding cue.
_WEBVTT_METADATA = re.compile(r"(?<=\n\n)(?:NOTE\b.*(?:\n.+)*|(?!.*-->).+\n(?=.*-->))")


def read_subtitles(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    source = re.sub(r"\r\n?", "\n", read_document_text(stream, options.encoding))
    if is_webvtt := source.lstrip().startswith("WEBVTT"):
        source = _WEBVTT_METADATA.sub("", _INLINE_TIMESTAMP.sub("", source))
    with convert_parser_errors("a readable subtitle file"), warnings.catch_warnings(action="ignore"):
        cues = SSAFile.from_string(source, "vtt" if is_webvtt else "srt")
    lines: list[str] = []
    previous_end = -1
    for cue in cues:
        cue_lines = split_lines(html.unescape(cue.plaintext))
        # Scrolling captions start with the last line of the previous cue, without a pause.
        is_scrolling = cue.start <= previous_end and cue_lines[:1] == lines[-1:]
        lines += cue_lines[1:] if is_scrolling else cue_lines
        previous_end = cue.end
    if not lines:
        raise SwaylensError("no subtitles were found")
    yield Document(" ".join(lines), id=name)
