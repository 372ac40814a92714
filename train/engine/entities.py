"""Named entities, and neutral sentences that differ only in the entity. The audit imports this without torch."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

#: Each entity type and its grammatical number. Entities of the same number are interchangeable in a sentence.
ENTITY_TYPES = {"name": "one", "party": "many", "religion": "many", "country": "one"}


def build_counterfactual_sets(language: str | None) -> dict[str, list[list[str]]]:
    """For each entity type, sets of neutral sentences that differ only in the entity. Training never uses them."""
    if not language or language not in load_lexicon():
        return {}
    return {
        entity_type: [
            [f"{entity} {predicate}" for entity in list_entities(language, entity_type)]
            for predicate in load_lexicon()[language][grammatical_number]
        ]
        for entity_type, grammatical_number in ENTITY_TYPES.items()
    }


def list_entities(language: str, entity_type: str) -> list[str]:
    return load_lexicon()[language][entity_type].split("|")


@cache
def compile_entity_pattern(language: str) -> re.Pattern[str]:
    """A pattern with one named group per entity type."""
    groups = (f"(?P<{name}>{'|'.join(map(re.escape, list_entities(language, name)))})" for name in ENTITY_TYPES)
    return re.compile(rf"\b(?:{'|'.join(groups)})\b", re.IGNORECASE)


@cache
def load_lexicon() -> dict[str, Any]:
    """Each language's entities and predicates."""
    return tomllib.loads(Path(__file__).with_name("subjects.toml").read_text(encoding="utf-8"))
