"""The one rule for sentence boundaries, and for the line breaks that only wrap a paragraph.

It needs no language and no library, because checkpoint code has neither.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from .normalization import CharSpan, strip_span

_CLOSERS = "\"'”’“»«)\\]"
# A semicolon is the Greek question mark. A closing mark after a space is French, or tokenized text.
_TERMINATOR = rf"(?:(?<![.!?…])[.!?…؟჻।]++|(?<=[α-ωά-ώΑ-Ω]);)(?:[{_CLOSERS}]| (?:[»”]|'')(?!\S))*"
_BOUNDARY = re.compile(
    r"(?=[.!?…؟჻।;。！？\n])(?:"  # Rejects most positions at once.
    rf"{_TERMINATOR}(?= )|[。！？]+[」』”）]*|\n"
    r"|(?<=[a-zà-ÿа-я]{2})[.!?][”»]?(?=[“«]\w|[A-ZÀ-ÞА-Я][a-zà-ÿа-я]))"  # A scraper lost the space.
)
_TERMINATED = re.compile(rf"(?:{_TERMINATOR}|[。！？][」』”）]*)$")
_ABBREVIATION = re.compile(
    r"(?<![\w'’])(?:[^\W\d]|\d\d?|mrs?|ms|dr|prof|st|mt|jr|sr|sra|gov|sen|reps?|gen|lt|col|sgt|capt|rev|vs|inc|corp"
    r"|jan|feb|aug|sept?|oct|nov|dec|bzw|ca|nr|mio|mrd|mme|sig|dott|np|tzw|ul|ks|m\.in|ул|им|тыс|проф)$",
    re.IGNORECASE,
)
# After an abbreviation or a number, these still start a sentence.
_SENTENCE_STARTER = re.compile(r" [\"“]?(?:the|he|she|it|they|we|but|this|that|there)\b", re.IGNORECASE)
_FIRST_CHARACTER = re.compile(r"[^\w\n]{0,4}(\w)")
_LIST_ITEM = re.compile(r"(?:[-–—*•·▪]|\d\d?[.)]|[a-z]\)) ")
_ALWAYS_NEW_LINE = re.compile(r"#+ |[•▪]")

_MAX_WRAP_WIDTH = 200
# In a proportional font, full lines differ in their character counts.
_MIN_FILL_FRACTION = 0.8


def split_sentences(text: str) -> list[CharSpan]:
    """The sentences of a text that has one paragraph a line. They cover every character but white space."""
    boundaries = [0, *(match.end() for match in _BOUNDARY.finditer(text) if _is_boundary(match)), len(text)]
    spans = (strip_span(text, start, end) for start, end in pairwise(boundaries))
    return [(start, end) for start, end in spans if start < end]


def _is_boundary(match: re.Match[str]) -> bool:
    text, (start, end) = match.string, match.span()
    if match[0] == "\n":
        return True
    if _starts_in_lower_case(text, end):
        return False
    if match[0] == "." and _ABBREVIATION.search(text, max(start - 5, 0), start):
        return bool(_SENTENCE_STARTER.match(text, end))
    return True


def _starts_in_lower_case(text: str, position: int = 0) -> bool:
    match = _FIRST_CHARACTER.match(text, position)
    # Georgian letters count as lower case, but sentences start with them too.
    return bool(match and match[1].islower() and match[1].title() != match[1])


def find_wrapped_lines(blocks: Sequence[Sequence[str]]) -> Iterator[bool]:
    """For each line break inside a block, whether it only wraps a paragraph. Blank lines separate `blocks`.

    It does if the sentence evidently continues, or if the next line's first word would not have fitted on the line.
    """
    widths = [len(line) for lines in blocks for line, next_line in pairwise(lines) if _is_continued(line, next_line)]
    wrap_width = median(widths) if widths else None
    for lines in blocks:
        # Headlines or list items of similar length are no wrapped paragraph.
        is_prose = any(_TERMINATED.search(line[-8:]) or ". " in line for line in lines)
        block_width = max((len(line) for line in lines if " " in line), default=0)
        for line, next_line in pairwise(lines):
            if _is_structural(line, next_line):
                yield False
            elif _is_continued(line, next_line):
                yield True
            else:
                next_word = next_line.partition(" ")[0]
                max_width = (len(line) + 1 + len(next_word)) / _MIN_FILL_FRACTION
                # Lines that each end a sentence are wrapped only in a text that has other wrapped lines.
                is_full = is_prose and block_width <= max_width and not _ends_sentence(line, next_line)
                if wrap_width is not None:
                    is_full |= (
                        _MIN_FILL_FRACTION**2 * len(line) <= wrap_width + len(next_word) and wrap_width <= max_width
                    )
                yield is_full and len(next_line) <= max_width and len(line) <= _MAX_WRAP_WIDTH


def _ends_sentence(line: str, next_line: str) -> bool:
    tail = line[-16:]
    return any(end == len(tail) for _, end in split_sentences(f"{tail} {next_line[:16]}"))


def _is_structural(line: str, next_line: str) -> bool:
    """A Markdown heading or a list."""
    is_list = _LIST_ITEM.match(next_line) and (_LIST_ITEM.match(line) or line.endswith(":"))
    return bool(is_list or _ALWAYS_NEW_LINE.match(next_line) or line.startswith(("# ", "## ", "### ")))


def _is_continued(line: str, next_line: str) -> bool:
    if _TERMINATED.search(line[-8:]) or _LIST_ITEM.match(next_line):
        return False
    return line.endswith(",") or _starts_in_lower_case(next_line)
