"""Split the export of a news archive (Nexis, Factiva or ProQuest) into its articles."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from .prose import Block, build_document, build_error_document, split_lines

_DATE = r"[^\W\d]{3,}\.? \d{1,2},? \d{4}|\d{1,2}\.? (?:de )?[^\W\d]{3,}\.? (?:de )?\d{4}|\d{4}-\d\d-\d\d"
_DATE_LINE = rf"(?:\w+,? )?(?:{_DATE})(?:.{{0,40}}[^.])?"
_WORD_COUNT_LINE = r"(?i:length: ?)?\d[\d,. ]* (?:words|mots|Wörter|palabras|parole)"
_ARTICLE_FIELD_LINE = r"ProQuest document ID:.*|(?i:load-date): .*"
_COPYRIGHT_LINE = r"(?i:\(c\)|©|copyright).*"
_NEXIS_FOOTER = r"Classification|Graphic|(?i:load-date|language|publication-type|graphic): .*"
_PROQUEST_FOOTER = (
    r"(?:Subject|Business indexing term|Location|People|Company / organization|Identifier / keyword|Title"
    r"|Publication title|Publication year|Publication date|Credit|Illustration|ProQuest document ID):.*|DETAILS"
)


class _Article(NamedTuple):
    title: str
    date: str
    source: str
    body: Sequence[Block]


def split_articles(blocks: Sequence[Block], name: str) -> Iterator[Document]:
    """Yield a document for each article of an export, or one for any other file."""
    blocks = [block._replace(text="\n".join(lines)) for block in blocks if (lines := split_lines(block.text))]
    for delimiter, is_terminator, parse_article in _LAYOUTS:
        indices = _find_indices(blocks, delimiter)
        if not indices:
            continue
        sections = [blocks[start + 1 : end] for start, end in zip([-1, *indices], [*indices, None], strict=True)]
        # The rest is a cover page or a search summary, unless it is an article whose terminator is missing.
        remainder = sections.pop(-1 if is_terminator else 0)
        if is_terminator and _find_indices(remainder, _WORD_COUNT_LINE):
            sections.append(remainder)
        articles = [_try_parse(parse_article, section) for section in sections]
        if len(indices) == 1 and not any(articles):
            continue
        for number, article in enumerate(articles, 1):
            try:
                if not article:
                    raise SwaylensError(
                        f"the file holds {len(articles)} articles; this one has an unknown layout or no full text"
                    )
                date = _format_date(article.date)
                yield build_document(article.body, f"{name}:{number}", article.title, date=date, source=article.source)
            except SwaylensError as error:
                yield build_error_document(name, number, "article", error)
        return
    require_single_article([line for block in blocks for line in block.text.splitlines()])
    yield build_document(blocks, name)


def require_single_article(lines: Sequence[str]) -> None:
    """Raise if `lines` are an export that cannot be split."""
    patterns = [*(delimiter for delimiter, *_ in _LAYOUTS), _WORD_COUNT_LINE, _ARTICLE_FIELD_LINE]
    article_count = max(sum(bool(re.fullmatch(pattern, line)) for line in lines) for pattern in patterns)
    if article_count > 1:
        raise SwaylensError(
            f"the file holds several articles (about {article_count}) in a layout that cannot be split; "
            "export them as Word or RTF in the archive's default layout, or as one file per article"
        )


def _parse_nexis(blocks: Sequence[Block]) -> _Article:
    """Title, source, date, copyright, fields, "Body", the text, fields. A cover page may precede the first."""
    body_index = _find_indices(blocks, "Body")[0]
    header = _split_header(blocks[:body_index])
    date_index = _find_indices(header, _DATE_LINE)[-1]
    title, source, date = (block.text for block in header[max(0, date_index - 2) : date_index + 1])
    return _Article(title, date, source, _cut_at(blocks[body_index + 1 :], _NEXIS_FOOTER))


def _parse_lexisnexis(blocks: Sequence[Block]) -> _Article:
    """Source, date, edition, title, fields in capitals, the text, fields."""
    field_pattern = r"(?:BYLINE|SECTION|LENGTH|DATELINE|HIGHLIGHT): .*"
    field_indices = _find_indices(blocks[:15], field_pattern)
    header = _split_header(blocks[: field_indices[0] - 1])
    date_index = _find_indices(header, _DATE_LINE)[0]
    body = _cut_at(blocks[field_indices[-1] + 1 :], _NEXIS_FOOTER)
    return _Article(blocks[field_indices[0] - 1].text, header[date_index].text, header[date_index - 1].text, body)


def _parse_factiva(blocks: Sequence[Block]) -> _Article:
    """Section, title, byline, word count, date, time, source, codes, copyright, the text."""
    count_index = _find_indices(blocks, _WORD_COUNT_LINE)[0]
    body_index = count_index + _find_indices(blocks[count_index : count_index + 14], _COPYRIGHT_LINE)[0] + 1
    date, source, *_ = (
        block.text for block in blocks[count_index + 1 : body_index] if not re.match(r"\d\d:\d\d", block.text)
    )
    if not re.fullmatch(_DATE_LINE, date):
        raise ValueError(date)
    headings = [block for block in blocks[:count_index] if not re.match(r"By |BY |Par |Von |Por ", block.text)][-3:]
    # Without a heading style, the title is the longest of section, title and author.
    title = max(headings, key=lambda block: (block.is_title, len(block.text))).text
    return _Article(title, date, source, blocks[body_index:])


def _parse_proquest(blocks: Sequence[Block]) -> _Article:
    """Title, fields, "Full text:" with the text, fields."""
    body_index = _find_indices(blocks, r"(?i:full text)(?::.*)?")[0]
    first_block = blocks[body_index]._replace(text=blocks[body_index].text.partition(":")[2])
    body = _cut_at([first_block, *blocks[body_index + 1 :]], _PROQUEST_FOOTER)
    # A field's value follows its label in the same paragraph, or in the next table cell.
    fields = dict(re.findall(r"^(Publication \w+):\s+(.*)", "\n".join(block.text for block in blocks), re.MULTILINE))
    source = fields.get("Publication title", "").partition(";")[0].strip()
    return _Article(blocks[0].text, fields.get("Publication date", ""), source, body)


#: The paragraph that delimits articles, whether it follows each article, and the parser of one article.
_LAYOUTS = (
    (r"End of Document", True, _parse_nexis),
    (r"(?:Document|Dokument|Documento) \w{4,12}\d{8}\w{9}", True, _parse_factiva),
    (r"\d+ of \d+ DOCUMENTS?", False, _parse_lexisnexis),
    (r"Document \d+ of \d+", False, _parse_proquest),
)


def _try_parse(parse_article: Callable[[Sequence[Block]], _Article], blocks: Sequence[Block]) -> _Article | None:
    try:
        return parse_article(blocks)
    except (IndexError, ValueError):  # A required paragraph is missing.
        return None


def _find_indices(blocks: Sequence[Block], pattern: str) -> list[int]:
    return [index for index, block in enumerate(blocks) if re.fullmatch(pattern, block.text, re.DOTALL)]


def _cut_at(blocks: Sequence[Block], pattern: str) -> Sequence[Block]:
    return blocks[: next(iter(_find_indices(blocks, pattern)), None)]


def _split_header(blocks: Sequence[Block]) -> list[Block]:
    return [Block(line) for block in blocks for line in block.text.splitlines()]


def _format_date(line: str) -> str:
    """An English date as ISO 8601, and any other as written."""
    date = match[0] if (match := re.search(_DATE, line)) else line
    for date_format in ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y"):
        with suppress(ValueError):
            return datetime.strptime(re.sub("[.,]", "", date), date_format).date().isoformat()
    return date
