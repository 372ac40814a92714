"""How often each word and phrase recurs in the whole article, which no single window can tell."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain, compress, count

from .normalization import CharSpan
from .prose import split_words

#: A level combines the word's count (1, 2, 3 or 4, 5 or more), whether the word occurred earlier, and whether it is
#: in a phrase that recurs. 0 is a word that occurs once.
REPETITION_LEVEL_COUNT = 16

_STEM_LENGTH = 6
_PHRASE_LENGTH = 3
_OCCURRED_EARLIER, _IN_RECURRING_PHRASE = 4, 8


def compute_repetition_levels(texts: Sequence[str], offsets: Sequence[list[CharSpan]]) -> list[list[int]]:
    """The level of each token of one article, given its segments' `texts` and their tokens' `offsets`."""
    parts = [split_words(text) for text in texts]
    stems = [[word[:_STEM_LENGTH].casefold() for word in segment_parts[1::2]] for segment_parts in parts]
    phrases = [list(zip(*(words[shift:] for shift in range(_PHRASE_LENGTH)), strict=False)) for words in stems]
    stem_levels = {stem: min((total - 1).bit_length(), 3) for stem, total in Counter(chain(*stems)).items()}
    recurring_phrases = {phrase for phrase, total in Counter(chain(*phrases)).items() if total > 1}
    levels = []
    for segment_parts, words, segment_phrases, token_offsets in zip(parts, stems, phrases, offsets, strict=True):
        word_levels = []
        for stem in words:
            word_levels.append(level := stem_levels[stem])
            stem_levels[stem] = level | _OCCURRED_EARLIER
        for start in compress(count(), map(recurring_phrases.__contains__, segment_phrases)):
            for index in range(start, start + _PHRASE_LENGTH):
                word_levels[index] |= _IN_RECURRING_PHRASE
        part_levels = [0] * len(segment_parts)
        part_levels[1::2] = word_levels
        part_ends = list(accumulate(map(len, segment_parts)))
        # A token has the level of its last character.
        levels.append([part_levels[bisect_left(part_ends, end)] for _, end in token_offsets])
    return levels
