"""Counterfactual data augmentation: training sentences in which one named entity replaces another."""

import re
from collections import defaultdict
from collections.abc import Sequence
from random import Random

import numpy as np

from swaylens.remote.detector import Detector
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from .distillation import DistillationExample
from .entities import ENTITY_TYPES, compile_entity_pattern, list_entities, load_lexicon

_MAX_NEUTRAL_SCORE = 0.1
_USES_PER_SENTENCE = 3
_SENTENCE_LENGTHS = range(20, 100)


def find_entities(documents: Sequence[Document]) -> list[re.Match[str]]:
    """A known entity in each short sentence that has one. Text without a language is treated as English."""
    matches = [
        match
        for document in documents
        if (language := document.language or "en") in load_lexicon()
        for sentence in document.sentences
        if len(sentence.text) in _SENTENCE_LENGTHS and (match := compile_entity_pattern(language).search(sentence.text))
    ]
    if not matches:
        raise SwaylensError("no sentence names a known person, party, religion or country; set swaps to 0")
    return matches


def build_counterfactual_examples(
    detector: Detector, matches: list[re.Match[str]], example_count: int, rng: Random
) -> list[DistillationExample]:
    """`example_count` neutral sentences from `matches` with the entity replaced, labelled with the original scores.

    Some countries, parties and religions occur mostly in annotated spans, so a model learns them as spurious cues.
    """
    templates = _build_neutral_templates(detector, matches, example_count // _USES_PER_SENTENCE + 1, rng)
    if not templates:
        return []
    # A multilingual model gets the entities of all its languages, although the templates cover only some.
    languages = list(filter(detector.config.supports_language, load_lexicon())) or ["en"]
    texts, scores = [], []
    for entity_type in rng.choices(
        [entity_type for entity_type, grammatical_number in ENTITY_TYPES.items() if grammatical_number in templates],
        k=example_count,
    ):
        prefix, suffix, label_scores = rng.choice(templates[ENTITY_TYPES[entity_type]])
        texts.append(prefix + rng.choice(list_entities(rng.choice(languages), entity_type)) + suffix)
        scores.append(label_scores)
    return [
        DistillationExample(text, has_spans=False, soft_labels=[np.array([label_scores], np.float16)])
        for text, label_scores in zip(texts, scores, strict=True)
    ]


def _build_neutral_templates(
    detector: Detector, matches: list[re.Match[str]], max_count: int, rng: Random
) -> dict[str, list[tuple[str, str, list[float]]]]:
    """By grammatical number: the text before and after the entity, and the scores of the neutral sentence."""
    templates = defaultdict(list)
    for grammatical_number in dict.fromkeys(ENTITY_TYPES.values()):
        candidates = [match for match in matches if ENTITY_TYPES[str(match.lastgroup)] == grammatical_number]
        candidates = rng.sample(candidates, min(len(candidates), max_count // 2 + 1))
        for match, scores in zip(
            candidates, detector.score_segments([[match.string] for match in candidates]), strict=True
        ):
            if max(scores.labels) < _MAX_NEUTRAL_SCORE:
                templates[grammatical_number].append(
                    (match.string[: match.start()], match.string[match.end() :], scores.labels)
                )
    return templates
