"""Read a sentence in capitals in ordinary case, with the tokenizer's vocabulary as the dictionary of names."""

import re
from collections.abc import Callable

_LETTERS = re.compile(r"[^\W\d_]+")
_MIN_LENGTH = 5
# "Patriot" is a little more frequent than "patriot", but "Trump" is far more frequent than "trump".
_NAME_PENALTY = 4
# What precedes the first word of direct speech, or a name after a title or an initial.
_BEFORE_CAPITAL = re.compile(r'(?:[,:] ["“„«]|(?<![\w.])(?:\w|MRS?|MS|DR)\. )$')


def restore_case(text: str, encode: Callable[[str], list[int]]) -> str:
    """`text` in ordinary case and of the same length, if it is in capitals. `encode` gives a word's token ids."""
    if len(text) < _MIN_LENGTH or not text.isupper():
        return text
    first_word = _LETTERS.search(text)

    def get_rarity(form: str) -> tuple[int, int]:
        # Vocabularies are in order of frequency, and a frequent form has a token of its own.
        ids = encode(f" {form}")
        return len(ids), sum(ids) * (1 if form.islower() else _NAME_PENALTY)

    def restore_word(match: re.Match[str]) -> str:
        word, (start, end) = match[0], match.span()
        if len(word.lower()) != len(word):
            return word
        if len(word) == 1 and (text[end : end + 1] == "." or word == "I") and text[start - 1 : start] not in ("'", "’"):
            return word  # An initial, or the pronoun.
        if start > 1 and text[start - 1] in "'’" and text[start - 2].isalpha() and len(word) <= 2:
            return word.lower()  # A contraction.
        is_initial = match.span() == (first_word and first_word.span()) or _BEFORE_CAPITAL.search(
            text, max(start - 5, 0), start
        )
        return min([word.capitalize(), word] if is_initial else [word.lower(), word.capitalize(), word], key=get_rarity)

    return _LETTERS.sub(restore_word, text)
