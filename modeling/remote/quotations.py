"""Where an article quotes someone.

The same mark opens a quotation in one language and closes it in another (English “…”, German „…“ and »…«,
French « … », Polish „…”), so a mark's direction is read from the text around it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from .documents import Document, Paragraph
from .normalization import CharSpan

_DOUBLE, _ANGLED, _SINGLE = ('"', "“", "”", "„", "‟", ",,", "``", "''"), ("«", "»"), ("'", "‘", "’", "‚", "‹", "›")
_FAMILY = {mark: family for family in (_DOUBLE, _ANGLED, _SINGLE) for mark in family}
_MARK = re.compile("|".join(_FAMILY))
_ONLY_OPENS = ("„", "‟", ",,", "``", "‚")
_USUALLY_CLOSES = ("”", "»", "›", "''")
_BEFORE_OPENING = "([—–-/:" + "".join(_ONLY_OPENS) + "«“‘"
_AFTER_CLOSING = ".,;:!?)]…—–"
#: How far a quotation may run without a mark. Some files have one sentence a line.
_MAX_PARAGRAPH_COUNT = 12
# "– It is a disgrace – the minister said." The second dash tells speech from an item of a list.
_DASH_SPEECH = re.compile(r"(?:^|(?<=[.!?:])\s)\W??([–—-]\s?[¿¡]?(\w)[^–—]{0,1000}?)(?:\s[–—]\s?|\s-\s)(?=(\w))")
_DASH_SPEECH_LANGUAGES = ("bg", "es", "pl", "ru", "uk")
_POST_SIGNATURE = re.compile(r"[—–] ?[^—–()]{1,60} \(@\w+\),? [\w .,]{0,20}\d{4}")
_MAX_POST_LENGTH = 600
# In a text on one line, a quotation that is never closed must not run to the end.
_MAX_UNCLOSED_LENGTH = 1000
_LINE = re.compile(r".+")


class _Opening(NamedTuple):
    mark: str
    start: int
    paragraph_index: int


class Quotations:
    """The quoted spans of an article, with their marks, as disjoint ranges in order."""

    def __init__(
        self, paragraphs: Sequence[Paragraph] = (), language: str | None = None, block_quotes: Sequence[CharSpan] = ()
    ) -> None:
        self.spans: list[CharSpan] = []
        dash_spans = _find_dash_speech_spans(paragraphs) if language in _DASH_SPEECH_LANGUAGES else ()
        spans = [*block_quotes, *_find_quote_mark_spans(paragraphs), *_find_embedded_posts(paragraphs), *dash_spans]
        for start, end in sorted(spans):
            if self.spans and start <= self.spans[-1][1]:
                start, previous_end = self.spans.pop()
                end = max(end, previous_end)
            self.spans.append((start, end))

    @classmethod
    def from_document(cls, document: Document, language: str | None) -> Self:
        """The quotations of a document, in offsets of its prose."""
        lines = _LINE.finditer(document.prose.text)
        return cls([Paragraph(*match.span(), match[0], 0) for match in lines], language, document.prose.block_quotes)

    def count_unquoted(self, positions: Sequence[int]) -> int:
        """How many of the sorted `positions` lie outside every quotation."""
        return len(positions) - sum(
            bisect_left(positions, end) - bisect_left(positions, start) for start, end in self.spans
        )

    def is_span_quoted(self, start: int, end: int) -> bool:
        """Whether most of this range is quoted."""
        quoted_length = 0
        index = bisect_right(self.spans, start, key=lambda span: span[1])
        while index < len(self.spans) and self.spans[index][0] < end:
            quoted_length += min(end, self.spans[index][1]) - max(start, self.spans[index][0])
            index += 1
        return 2 * quoted_length > end - start


def _find_embedded_posts(paragraphs: Sequence[Paragraph]) -> Iterator[CharSpan]:
    """A social network's embed code ends the post's paragraph, or follows it, with its author and date."""
    for index, paragraph in enumerate(paragraphs):
        if "(@" in paragraph.text:
            for match in _POST_SIGNATURE.finditer(paragraph.text):
                post = paragraph if match.start() or not index else paragraphs[index - 1]
                yield max(post.start, paragraph.start + match.start() - _MAX_POST_LENGTH), paragraph.start + match.end()


def _find_quote_mark_spans(paragraphs: Sequence[Paragraph]) -> Iterator[CharSpan]:
    open_marks: dict[tuple[str, ...], list[_Opening]] = {family: [] for family in (_DOUBLE, _ANGLED, _SINGLE)}
    last_angled_end = 0

    def get_unclosed_spans(opening: _Opening) -> Iterator[CharSpan]:
        opening_paragraph = paragraphs[opening.paragraph_index]
        if opening.mark == "«" and last_angled_end > opening.start:  # Russian closes «a «b» with one mark.
            yield opening.start, min(last_angled_end, opening_paragraph.end)
        elif _FAMILY[opening.mark] is not _SINGLE or _is_reopened(paragraphs, opening):
            yield opening.start, min(opening_paragraph.end, opening.start + _MAX_UNCLOSED_LENGTH)

    for paragraph_index, paragraph in enumerate(paragraphs):
        for family, stack in open_marks.items():
            if stack and paragraph_index - stack[0].paragraph_index > (
                0 if family is _SINGLE else _MAX_PARAGRAPH_COUNT
            ):
                while stack:
                    yield from get_unclosed_spans(stack.pop())
        marks = list(_MARK.finditer(paragraph.text))
        for index, match in enumerate(marks):
            mark, stack = match.group(), open_marks[_FAMILY[match.group()]]
            if mark == "»" and match.start() == 0 and stack and stack[-1].mark == "«":
                continue  # Spanish, French and Greek continue a quotation so.
            opens = _is_opening_mark(match, is_open=bool(stack))
            if opens:
                while stack and stack[-1].paragraph_index < paragraph_index and stack[-1].mark == mark:
                    yield from get_unclosed_spans(stack.pop())
                if stack and stack[-1].mark == mark and paragraph.text.endswith((". ", "! ", "? "), 0, match.start()):
                    yield stack.pop().start, paragraph.start + match.start() - 1  # Reopened, on the same line.
                stack.append(_Opening(mark, paragraph.start + match.start(), paragraph_index))
            elif opens is False and stack and not _is_possessive(marks, index):
                yield stack.pop().start, paragraph.start + match.end()
                if _FAMILY[mark] is _ANGLED:
                    last_angled_end = paragraph.start + match.end()
    for stack in open_marks.values():
        for opening in stack:
            yield from get_unclosed_spans(opening)


def _get_adjacent_characters(match: re.Match[str]) -> tuple[str, str]:
    """The characters before and after a mark. The paragraph's edges count as spaces."""
    text, (start, end) = match.string, match.span()
    return text[max(start - 1, 0) : start] or " ", text[end : end + 1] or " "


def _is_opening_mark(match: re.Match[str], *, is_open: bool) -> bool | None:
    """Whether a mark opens a quotation or closes one. None for an apostrophe or a stray comma."""
    mark, (before, after) = match.group(), _get_adjacent_characters(match)
    is_boundary_before = before.isspace() or before in _BEFORE_OPENING
    is_boundary_after = after.isspace() or after in _AFTER_CLOSING or (after in _FAMILY and not is_boundary_before)
    if mark == "«" and before in "'’" and not is_open:  # l'« arrogance »
        return True
    if mark in _ONLY_OPENS:
        return True if is_boundary_before or mark == "„" else None
    if is_boundary_before != is_boundary_after:
        is_elision = is_boundary_before and (mark == "’" or (mark == "'" and after.isdigit()))
        return None if is_elision else is_boundary_before
    if mark in ("'", "‘", "’") and (not is_boundary_before or before.isspace()):
        return None
    return mark not in _USUALLY_CLOSES and (not is_open or (mark == "«" and before.isspace()))


def _is_possessive(marks: list[re.Match[str]], index: int) -> bool:
    """The second mark of 'the workers' rights matter': a later one closes instead."""
    before, after = _get_adjacent_characters(marks[index])
    if marks[index].group() not in "'’" or not before.isalpha() or not after.isspace():
        return False
    later = (
        _is_opening_mark(match, is_open=True) for match in marks[index + 1 : index + 20] if match.group() in _SINGLE
    )
    return next((opens for opens in later if opens is not None), True) is False


def _is_reopened(paragraphs: Sequence[Paragraph], opening: _Opening) -> bool:
    """English leaves a quotation open when the next paragraph opens it again."""
    return any(
        opening.mark in line.text[:2] for line in paragraphs[opening.paragraph_index + 1 : opening.paragraph_index + 2]
    )


def _find_dash_speech_spans(paragraphs: Sequence[Paragraph]) -> Iterator[CharSpan]:
    for paragraph in paragraphs:
        for match in _DASH_SPEECH.finditer(paragraph.text):
            if match[2].isupper() and match[3].islower():
                yield paragraph.start + match.start(1), paragraph.start + match.end(1)
