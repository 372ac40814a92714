"""Which languages the suite serves, and which one a text is in."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from .remote.errors import SwaylensError

#: The nine languages of SemEval-2023 Task 3, which each have a card and a repository.
SUITE_LANGUAGES = {
    "en": "English",
    "fr": "French",
    "de": "German",
    "it": "Italian",
    "pl": "Polish",
    "ru": "Russian",
    "es": "Spanish",
    "el": "Greek",
    "ka": "Georgian",
}
LANGUAGE_NAMES = {**SUITE_LANGUAGES, "ar": "Arabic", "bg": "Bulgarian"}
#: What XLM-R, and so the multilingual models, were pretrained on.
XLMR_LANGUAGES = frozenset(
    """af am ar as az be bg bn br bs ca cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha he hi hr hu
    hy id is it ja jv ka kk km kn ko ku ky la lo lt lv mg mk ml mn mr ms my nb ne nl nn no om or pa pl ps pt
    ro ru sa sd si sk sl so sq sr su sv sw ta te th tl tr ug uk ur uz vi xh yi zh""".split()  # noqa: SIM905
)

_VARIETIES = {"ary": "ar", "arz": "ar", "grc": "el", "hbo": "he", "wuu": "zh", "yue": "zh", "zxx": None}
_MIN_CONFIDENCE = 0.5
# Refusing a text costs the user more than sending it to the multilingual model.
_MIN_UNSUPPORTED_CONFIDENCE = 0.9
# Prior weights, which matter only for a text of a few words. py3langid's own prior is almost uniform.
_PRIORS = dict.fromkeys(XLMR_LANGUAGES, 1.0) | dict.fromkeys(SUITE_LANGUAGES, 5.0) | {"en": 20.0}
_UNSUPPORTED_PRIOR = 0.1
_MAX_PRIOR = max(_PRIORS.values())

_CHUNK_LENGTH = 200
_MAX_CHUNK_COUNT = 12
_MIN_SECOND_LANGUAGE_SHARE = 0.25
_MIN_SECOND_LANGUAGE_LENGTH = 150
_QUOTATION = re.compile(r'["“„«][^"“”„«»]{1,1000}["“”»]')
_IDENTIFIER_ARRAYS = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")


def identify_language(text: str) -> str | None:
    """The code of the text's main language, or None if the text is too short to tell."""
    lengths = _count_characters_by_language(_normalize_text(text))
    return max(lengths, key=lengths.__getitem__, default=None)


def identify_languages(text: str) -> list[str]:
    """The main language, then any other that has a quarter of the text outside quotations. Empty if undecidable."""
    text = _normalize_text(text)
    lengths = _count_characters_by_language(text)
    if len(lengths) < 2:
        return list(lengths)
    [(main_language, _)] = lengths.most_common(1)
    unquoted_lengths = _count_characters_by_language(_QUOTATION.sub("", text))
    min_length = max(_MIN_SECOND_LANGUAGE_LENGTH, _MIN_SECOND_LANGUAGE_SHARE * unquoted_lengths.total())
    other_languages = [
        language
        for language, length in unquoted_lengths.most_common()
        if language != main_language and length >= min_length
    ]
    return [main_language, *other_languages]


def _normalize_text(text: str) -> str:
    return " ".join(text.lower().split())


def _count_characters_by_language(text: str) -> Counter[str]:
    """Classify one chunk from each of up to `_MAX_CHUNK_COUNT` equal parts of `text`, which bounds the cost."""
    chunk_count = min(max(round(len(text) / _CHUNK_LENGTH), 1), _MAX_CHUNK_COUNT)
    part_length = len(text) // chunk_count
    chunk_length = part_length if chunk_count < _MAX_CHUNK_COUNT else min(part_length, _CHUNK_LENGTH)
    starts = [index * part_length + (part_length - chunk_length) // 2 for index in range(chunk_count)]
    chunks = [text[start : start + chunk_length] for start in starts]
    lengths: Counter[str] = Counter()
    for language in filter(None, map(_classify_text, chunks)):
        lengths[language] += part_length
    # Closely related languages may need more than one chunk to tell apart.
    if not lengths and chunk_count > 1 and (joined_language := _classify_text(" ".join(chunks))):
        lengths[joined_language] = len(text)
    return lengths


def _classify_text(text: str) -> str | None:
    label, probability = _load_identifier().classify(text)
    # The full ranking is slower, and is unnecessary if no prior could change the result.
    if label in _PRIORS and probability * _PRIORS[label] >= (1 - probability) * _MAX_PRIOR:
        return label
    weights = {
        label: probability * _PRIORS.get(label, _UNSUPPORTED_PRIOR)
        for label, probability in _load_identifier().rank(text)
    }
    label = max(weights, key=weights.__getitem__)
    language = _VARIETIES.get(label, label)
    min_confidence = _MIN_CONFIDENCE if language in XLMR_LANGUAGES else _MIN_UNSUPPORTED_CONFIDENCE
    return language if weights[label] >= min_confidence * sum(weights.values()) else None


@cache
def _load_identifier() -> Any:
    """py3langid's model, mapped from the cache: decompressing it takes as long as the rest of a command's start-up."""
    import numpy as np
    from py3langid import __version__
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    from .loading.cache import get_or_build_cache_directory

    def write_arrays(output_directory: Path) -> None:
        identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
        identifier.nb_ptc = identifier.nb_ptc.astype(np.float32)  # Each classification would convert its rows.
        output_directory.mkdir()
        for name in _IDENTIFIER_ARRAYS:
            np.save(output_directory / f"{name}.npy", getattr(identifier, name))

    try:
        directory = get_or_build_cache_directory("py3langid", __version__.replace(".", "-"), write_arrays)
    except (OSError, SwaylensError):  # A local checkpoint needs no writable cache.
        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    weights, priors, classes, transitions, outputs, rows = (
        np.asarray(np.load(directory / f"{name}.npy", mmap_mode="r")) for name in _IDENTIFIER_ARRAYS
    )
    return LanguageIdentifier(
        weights, priors, classes.tolist(), transitions.data, outputs.data, norm_probs=True, tk_row=rows.data
    )
