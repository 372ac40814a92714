"""Words, from spaCy's rule-based tokenizers, grouped by the models' own sentences. Nothing is downloaded."""

from bisect import bisect_right
from itertools import groupby, pairwise

import regex

from .remote.normalization import CharSpan, normalize_text
from .remote.sentences import split_sentences
from .spacy_tokenizer import find_tokens

_IDEOGRAPH = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}。、，！？]")


def find_words(text: str, language: str | None) -> list[CharSpan]:
    """Words and punctuation. Together they cover every character but white space, once."""
    # A word boundary never splits a grapheme cluster, such as an emoji sequence.
    grapheme_starts = {cluster.start() for cluster in regex.finditer(r"\X", text)}
    tokens = find_tokens(regex.sub(r"\p{Cs}", "\ufffd", text), language)
    words: list[CharSpan] = []
    for start, end in (span for token in tokens for span in _split_ideographs(text[slice(*token)], token[0])):
        if words and start not in grapheme_starts and words[-1][1] == start:
            start, _ = words.pop()
        words.append((start, end))
    return words


def find_sentences(text: str, language: str | None) -> list[list[CharSpan]]:
    """The words of one paragraph, by sentence."""
    mapping = normalize_text(text)
    starts = [mapping.map_to_source(*span)[0] for span in split_sentences(mapping.text)][1:]
    return [list(words) for _, words in groupby(find_words(text, language), lambda word: bisect_right(starts, word[0]))]


def _split_ideographs(word: str, start: int) -> list[CharSpan]:
    boundaries = sorted({0, len(word), *(boundary for match in _IDEOGRAPH.finditer(word) for boundary in match.span())})
    return [(start + part_start, start + part_end) for part_start, part_end in pairwise(boundaries)]
