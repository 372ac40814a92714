"""The cascade's config, and its keyword matching."""

from dataclasses import field
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain

from .configuration_classifier import ClassifierConfig


class CascadeConfig(ClassifierConfig):
    model_type = "swaylens-cascade"

    strip_punctuation: bool = True
    threshold: float = 0.15
    #: The words that SHAP found for each technique. Empty in a cascade without keywords.
    vocabularies: dict[str, list[str]] = field(default_factory=dict)
    keyword_similarity: float = 0.9

    def get_keyword_prefix(self, text: str) -> str | None:
        """The paragraph's words that resemble a word of any vocabulary, each once and in order."""
        if not self.vocabularies:
            return None
        vocabulary = frozenset(chain.from_iterable(self.vocabularies.values()))
        matcher = _get_matcher(vocabulary, self.keyword_similarity)
        return " ".join(word for word in dict.fromkeys(text.lower().split()) if word in matcher)


class _FuzzyVocabulary:
    """Contains every word whose difflib ratio with a word of the vocabulary reaches `similarity`."""

    def __init__(self, vocabulary: frozenset[str], similarity: float) -> None:
        self._vocabulary, self._similarity = sorted(vocabulary), similarity
        self._cached_has_match = lru_cache(maxsize=100_000)(self._has_match)

    def __contains__(self, word: str) -> bool:
        return self._cached_has_match(word)

    def _has_match(self, word: str) -> bool:
        return bool(get_close_matches(word, self._vocabulary, n=1, cutoff=self._similarity))


_get_matcher = lru_cache(maxsize=4)(_FuzzyVocabulary)

CascadeConfig.register_for_auto_class()
