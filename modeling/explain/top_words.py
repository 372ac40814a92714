"""The words that drive each label in a corpus, from the explanations in its records."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..findings import iterate_paragraphs
from ..remote.normalization import normalize_text
from ..remote.records import Record

_VALUE_DIGITS = 4


class TopWord(NamedTuple):
    technique: str
    #: In lower case.
    word: str
    #: The sum and the mean of the word's Shapley values in the paragraphs where `technique` was explained.
    total_value: float
    mean_value: float
    occurrence_count: int
    article_count: int


def compute_top_words(records: Iterable[Record], top_k: int = 50) -> list[TopWord]:
    """For each label, the `top_k` words with the highest positive total. Punctuation is omitted."""
    totals: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    occurrence_counts: Counter[tuple[str, str]] = Counter()
    article_counts: Counter[tuple[str, str]] = Counter()
    for record in records:
        occurrences = []
        for paragraph in iterate_paragraphs(record):
            for explanation in paragraph.get("explanations", []):
                for attribution in explanation["words"]:
                    start, end = attribution["start"] - paragraph["start"], attribution["end"] - paragraph["start"]
                    word = normalize_text(paragraph["text"][start:end]).text.lower()
                    if any(map(str.isalnum, word)):
                        totals[explanation["label"]][word] += attribution["value"]
                        occurrences.append((explanation["label"], word))
        occurrence_counts.update(occurrences)
        article_counts.update(set(occurrences))
    return [
        TopWord(
            label,
            word,
            round(total, _VALUE_DIGITS),
            round(total / occurrence_counts[label, word], _VALUE_DIGITS),
            occurrence_counts[label, word],
            article_counts[label, word],
        )
        for label in sorted(totals)
        for word, total in Counter(totals[label]).most_common(top_k)
        if round(total, _VALUE_DIGITS) > 0
    ]
