"""Word documents: the body with tracked changes accepted, without headers, footers, footnotes or comments."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import docx

from swaylens.remote.documents import Document

from ..decoding import convert_parser_errors
from ..decompression import open_zip_container
from ..news_archives import split_articles
from ..options import ReadOptions
from ..prose import IGNORED_STYLE_PATTERN, QUOTE_STYLE_PATTERN, TITLE_STYLE_PATTERN, Block

# A text box is stored twice, the second time as a fallback for old versions of Word.
_PARAGRAPHS_XPATH = ".//w:p[not(ancestor::*[local-name()='Fallback'])]"
# `Paragraph.text` omits the runs in tracked insertions, fields and content controls.
_RUNS_XPATH = (
    ".//w:r[count(ancestor::w:p)={depth}]"
    "[not(ancestor::w:del or ancestor::w:moveFrom or w:rPr/w:vanish[not(@w:val='0' or @w:val='false')])]"
)


def read_word(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[Document]:
    with convert_parser_errors("a readable Word document"):
        blocks = list(_extract_blocks(docx.Document(open_zip_container(stream))))
    return split_articles(blocks, name)


def _extract_blocks(document: Any) -> Iterator[Block]:
    style_names = {style.style_id: (style.name or "").lower() for style in document.styles}
    for paragraph in document.element.body.xpath(_PARAGRAPHS_XPATH):
        style_name = style_names.get(paragraph.style, "")
        if not re.fullmatch(IGNORED_STYLE_PATTERN, style_name):
            runs = paragraph.xpath(_RUNS_XPATH.format(depth=len(paragraph.xpath("ancestor-or-self::w:p"))))
            yield Block(
                "".join(run.text for run in runs),
                is_quoted=bool(re.fullmatch(QUOTE_STYLE_PATTERN, style_name)),
                is_title=bool(re.fullmatch(TITLE_STYLE_PATTERN, style_name)),
                is_table_cell=bool(paragraph.xpath("ancestor::w:tc")),
            )
