"""From the scores of a segment's tokens to character spans."""

import re
import unicodedata

from .normalization import CharSpan

#: Start, end and the maximum token score.
type ScoredSpan = tuple[int, int, float]

_MAX_GAP_TOKEN_COUNT = 2
_WORD_INTERNAL_MARKS = "'’-"
# These end the clause before a span.
_CLOSING_MARKS = ".,;:!?)]"
_JOINERS = "\u00ad\u200c\u200d\u2060"
_WORD_CHARACTER = re.compile(r"\w")
_CLAUSE_BOUNDARY = re.compile(r'(?:[,;:،](?!\d)|[，；：—"“”„«»()]| [–-]+ |[.。](?=\W*$))(?:[\s"“”„«»()]|\.$)*')


def find_spans(
    text: str, offsets: list[CharSpan], scores: list[float], threshold: float, *, expand_to_clause: bool = False
) -> list[ScoredSpan]:
    """Runs of tokens at or above `threshold`, as disjoint (start, end, max score) on word boundaries.

    A run without a word is dropped. If none is left, the top-scoring token is used.
    """

    def is_visible(token: int) -> bool:
        return bool(text[slice(*offsets[token])].strip())

    def is_word(token: int) -> bool:
        return any(map(str.isalnum, text[slice(*offsets[token])]))

    runs: list[list[int]] = []
    for token, score in enumerate(scores):
        if score >= threshold and is_visible(token):
            if runs and token - runs[-1][-1] <= _MAX_GAP_TOKEN_COUNT + 1:
                runs[-1].append(token)
            else:
                runs.append([token])
    runs = [run for run in runs if any(map(is_word, run))]
    if not runs and (visible_tokens := list(filter(is_visible, range(len(scores))))):
        runs = [[max(list(filter(is_word, visible_tokens)) or visible_tokens, key=scores.__getitem__)]]

    spans: list[ScoredSpan] = []
    for run in runs:
        start, end = _expand_to_word_boundaries(text, offsets[run[0]][0], offsets[run[-1]][1])
        if expand_to_clause:
            start, end = _expand_to_clause(text, start, end)
        max_score = max(scores[token] for token in run)
        if spans and (
            start <= spans[-1][1] or (expand_to_clause and not _WORD_CHARACTER.search(text, spans[-1][1], start))
        ):
            start, previous_end, previous_max_score = spans.pop()
            end, max_score = max(end, previous_end), max(max_score, previous_max_score)
        spans.append((start, end, max_score))
    return spans


def _expand_to_clause(text: str, start: int, end: int) -> CharSpan:
    """Expand a span to the nearest punctuation that ends a clause, on each side."""
    boundaries = [(0, 0), *(match.span() for match in _CLAUSE_BOUNDARY.finditer(text)), (len(text), len(text))]
    clause_start = max(boundary_end for boundary_start, boundary_end in boundaries if boundary_start <= start)
    clause_end = min(boundary_start for boundary_start, boundary_end in boundaries if boundary_end >= end)
    return min(start, clause_start), max(end, clause_end)


def _expand_to_word_boundaries(text: str, start: int, end: int) -> CharSpan:
    while text[start].isspace() or (text[start] in _CLOSING_MARKS and text[start + 1 : end].strip()):
        start += 1
    while text[end - 1].isspace():
        end -= 1
    while _is_inside_word(text, start):
        start -= 1
    while _is_inside_word(text, end):
        end += 1
    return start, end


def _is_inside_word(text: str, boundary: int) -> bool:
    if not 0 < boundary < len(text) or text[boundary - 1].isspace():
        return False
    if _is_combining(text[boundary]) or (text[boundary - 1] in _JOINERS and not text[boundary].isspace()):
        return True
    return _is_word_character(text, boundary - 1) and _is_word_character(text, boundary)


def _is_word_character(text: str, position: int) -> bool:
    character = text[position]
    if character in _WORD_INTERNAL_MARKS:
        return 0 < position < len(text) - 1 and _is_letter(text[position - 1]) and text[position + 1].isalnum()
    return _is_letter(character)


def _is_letter(character: str) -> bool:
    # Chinese and Japanese have no spaces to stop at, so each wide character is a word.
    return _is_combining(character) or (character.isalnum() and unicodedata.east_asian_width(character) != "W")


def _is_combining(character: str) -> bool:
    return character in _JOINERS or unicodedata.category(character).startswith("M")
