"""What a model reads of a text: its prose, in a form that does not depend on how the text was saved."""

import re
from functools import cached_property
from itertools import accumulate

from .markup import decode_characters, find_block_quotes, remove_block_markup, remove_inline_markup
from .normalization import CharSpan, MappedText, normalize_characters
from .sentences import find_wrapped_lines, split_sentences

_IDEOGRAPHS = "\u3040-\u309f\u3400-\u9fff\uf900-\ufaff"
# `\w` lacks the combining marks of Latin, Hebrew, Arabic and the Indic and South-East Asian scripts.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0980-\u0eff\u200c"
_WORD_TEMPLATE = r"{0}++(?:(?:['’.]|(?<=\d),(?=\d)){0}++)*+"
#: Unicode's default word boundaries (UAX #29): "don't" and "1,000.5" are one word, and so is each ideograph.
WORD = re.compile(f"([{_IDEOGRAPHS}]|{_WORD_TEMPLATE.format(rf'(?:[^\W{_IDEOGRAPHS}]|[{_MARKS}])')})")
# The same for a text without ideographs. One character class, with ASCII first, is faster to match.
_ALPHABETIC_WORD = re.compile(f"({_WORD_TEMPLATE.format(rf'[a-zA-Z{_MARKS}\w]')})")
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")

_FULL_WIDTH = f"{_IDEOGRAPHS}\u3001-\u30ff，"
_LETTER = re.compile(r"[^\W\d_]")
_HYPHENATED_BREAK = re.compile("\u00ad *\n")
_IRREGULAR_SPACE = re.compile(r"\s(?:\s+|(?<![ \n]))")
_LINE_BREAK = re.compile(r"\n\n*")
# A wrap after a hyphen, at "--" or between ideographs cannot be told from a space there, so no such space is kept.
_AMBIGUOUS_SPACE = re.compile(
    rf" (?:(?<=\w- )\b|(?<=\w-- )\b|(?<=\w )(?=--\w)|(?<=[{_FULL_WIDTH}] )(?=[{_FULL_WIDTH}]))"
)


class Prose:
    """`text` has one paragraph a line, single spaces and no markup. All spans here count in `text`."""

    def __init__(self, source: str) -> None:
        mapping = decode_characters(MappedText.from_source(source)).replace(_HYPHENATED_BREAK, "")
        mapping = normalize_characters(mapping)
        block_quotes = find_block_quotes(mapping)
        mapping = _unwrap_lines(_collapse_spaces(remove_block_markup(mapping), blank_line="\n\n"))
        #: Maps spans to and from the source.
        self.mapping = _collapse_spaces(remove_inline_markup(mapping), blank_line="\n")
        self.text = self.mapping.text
        self.block_quotes = [self.mapping.map_from_source(*span) for span in block_quotes]

    @cached_property
    def sentences(self) -> list[CharSpan]:
        """A sentence has a letter, so a page number or a row of asterisks is none."""
        return [span for span in split_sentences(self.text) if _LETTER.search(self.text, *span)]

    def find_word_starts(self) -> list[int]:
        starts: list[int] = []
        for start, end in self.sentences:
            starts += list(accumulate(map(len, split_words(self.text[start:end])), initial=start))[1:-1:2]
        return starts


def split_words(text: str) -> list[str]:
    """Parts that join back into `text`: the words at odd indices, and the possibly empty text around them."""
    return (WORD if not text.isascii() and _IDEOGRAPH.search(text) else _ALPHABETIC_WORD).split(text)


def _collapse_spaces(text: MappedText, *, blank_line: str) -> MappedText:
    separators = (" ", "\n", blank_line)
    return text.strip().replace(_IRREGULAR_SPACE, lambda match: separators[min(match[0].count("\n"), 2)])


def _unwrap_lines(text: MappedText) -> MappedText:
    is_wrapped = find_wrapped_lines([block.split("\n") for block in text.text.split("\n\n")])
    text = text.replace(_LINE_BREAK, lambda match: " " if match[0] == "\n" and next(is_wrapped) else "\n")
    return text.replace(_AMBIGUOUS_SPACE, "")
