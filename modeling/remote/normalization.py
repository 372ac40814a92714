"""Normalize text, so that a model reads the same characters however it was saved."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, Self

#: A half-open range of characters.
type CharSpan = tuple[int, int]

# Soft hyphen, zero-width space, direction marks, word joiner and byte-order mark.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_IRREGULAR_SPACE = re.compile(r"\s{2,}|[^\S ]")


class MappedText(NamedTuple):
    """A text that was derived from a source text, with each character's range in that source."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    @classmethod
    def from_source(cls, text: str) -> Self:
        return cls(text, range(len(text)), range(1, len(text) + 1))

    def replace(self, pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str]) -> Self:
        """Like `pattern.sub`, for a pattern that matches no empty string."""
        parts: list[str] = []
        starts, ends = array("I"), array("I")
        old_starts, old_ends = self.starts, self.ends
        position = 0
        for match in pattern.finditer(self.text):
            new_text = replacement(match) if callable(replacement) else replacement
            if new_text != match[0]:
                if not parts:
                    old_starts, old_ends = _to_array(old_starts), _to_array(old_ends)
                start, end = match.span()
                parts += self.text[position:start], new_text
                starts.extend(old_starts[position:start])
                starts.extend([old_starts[start]] * len(new_text))
                ends.extend(old_ends[position:start])
                ends.extend([old_ends[end - 1]] * len(new_text))
                position = end
        if not parts:
            return self
        starts.extend(old_starts[position:])
        ends.extend(old_ends[position:])
        return type(self)("".join(parts) + self.text[position:], starts, ends)

    def strip(self) -> Self:
        start, end = strip_span(self.text, 0, len(self.text))
        return type(self)(self.text[start:end], self.starts[start:end], self.ends[start:end])

    def map_to_source(self, start: int, end: int) -> CharSpan:
        source_end = self.ends[end - 1] if end else 0
        return self.starts[start] if start < end else source_end, source_end

    def map_from_source(self, start: int, end: int) -> CharSpan:
        """The characters that come from a source range, without white space around them. It may be empty."""
        return strip_span(self.text, bisect_right(self.ends, start), bisect_left(self.starts, end))


def _to_array(offsets: Sequence[int]) -> Sequence[int]:
    """Slices of an array are copied as bytes, many times faster than those of a range."""
    if isinstance(offsets, range):
        return _build_index_array(offsets.stop.bit_length())[offsets.start : offsets.stop]
    return offsets


@cache
def _build_index_array(bit_count: int) -> Sequence[int]:
    return array("I", range(2**bit_count))


def strip_span(text: str, start: int, end: int) -> CharSpan:
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, max(start, end)


def normalize_characters(text: MappedText) -> MappedText:
    """Drop invisible characters and compose accents. Lone surrogates, which tokenizers reject, are replaced."""
    if text.text.isascii():
        return text
    text = text.replace(_INVISIBLE, "").replace(_SURROGATE, "\ufffd")
    if unicodedata.is_normalized("NFC", text.text):
        return text
    composable = "".join(character for character in sorted(set(text.text)) if _is_composable(character))
    return text.replace(re.compile(rf"\S?[{composable}]+"), lambda match: unicodedata.normalize("NFC", match[0]))


def _is_composable(character: str) -> bool:
    is_hangul_jamo = "\u1160" <= character <= "\u11ff"
    return (
        is_hangul_jamo or unicodedata.category(character)[0] == "M" or not unicodedata.is_normalized("NFC", character)
    )


def normalize_text(text: str) -> MappedText:
    """`normalize_characters`, and one space for each run of white space."""
    mapped_text = normalize_characters(MappedText.from_source(text))
    if mapped_text.text != mapped_text.text.strip():
        mapped_text = mapped_text.strip()
    is_regular = mapped_text.text.isprintable() and "  " not in mapped_text.text
    return mapped_text if is_regular else mapped_text.replace(_IRREGULAR_SPACE, " ")


def remove_punctuation(text: str) -> str:
    return " ".join("".join(" " if unicodedata.category(c).startswith("P") else c for c in text).split())
