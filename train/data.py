"""The training and dev documents that a recipe names."""

import codecs
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from random import Random
from typing import Any

from swaylens.formats.readers import ReadOptions
from swaylens.remote.errors import SwaylensError
from swaylens.remote.language_codes import parse_language_code

from .corpora import Corpus, read_corpora, read_labelled
from .corpora.discovery import Source, read_unlabelled_corpora
from .corpora.registry import resolve_corpus, resolve_location
from .corpora.tables import LabelledTable
from .examples import LabelledExample, prefer_real_text
from .recipe import CHARACTERS_PER_TOKEN, Recipe

logger = logging.getLogger(__name__)

_DEV_FRACTION = 0.15


@dataclass(frozen=True)
class TrainingData:
    corpora: list[Corpus]
    train: list[LabelledExample]
    dev: list[LabelledExample]
    #: The documents that the teachers label, and the labels distilled from them.
    unlabelled: list[LabelledExample] = field(default_factory=list)
    distilled_labels: frozenset[str] = frozenset()
    #: Articles and their translations, for a genre model.
    translations: list[LabelledExample] = field(default_factory=list)

    @property
    def languages(self) -> list[str]:
        return sorted({document.language for document in self.train if document.language})


def collect_labels(documents: Sequence[LabelledExample]) -> set[str]:
    techniques = {annotation.label for document in documents for annotation in document.annotations}
    return techniques | {document.genre for document in documents if document.genre}


def build_read_options(recipe: Recipe) -> ReadOptions:
    try:
        return ReadOptions(
            text_column=recipe.text_column, encoding=recipe.encoding and codecs.lookup(recipe.encoding).name
        )
    except LookupError:
        raise SwaylensError(f"unknown encoding {recipe.encoding!r}") from None


def load_data(
    recipe: Recipe, *, extra_labels: Sequence[str] = (), sources: Mapping[str, Sequence[Source]] | None = None
) -> TrainingData:
    """Without dev corpora, each corpus gives its dev split or, lacking one, a fraction of its documents.

    `sources` adds to the recipe's `train` and `dev`, under those keys. Unlike a recipe, it can hold rows in memory.
    """
    train_sources, dev_sources = ([*getattr(recipe, name), *(sources or {}).get(name, ())] for name in ("train", "dev"))
    if not train_sources:
        raise SwaylensError("there is nothing to train on: give --train")
    genre = recipe.is_document_classifier
    corpus_options: dict[str, Any] = {
        "genre": genre,
        "extra_labels": [*extra_labels, *recipe.new_labels],
        "read_options": build_read_options(recipe),
        "only_languages": recipe.only_languages,
    }
    corpora = []
    dev = read_labelled(dev_sources, "dev", **corpus_options)
    for source in train_sources:
        location_corpora = read_corpora([source], "train", **corpus_options)
        corpora += location_corpora
        if dev_sources:
            continue
        if not isinstance(source, LabelledTable):
            spec, _ = resolve_corpus(location := resolve_location(source), "train")
            if spec.is_train_only:
                continue
            if spec.has_dev_split(location, genre):
                dev += read_labelled([location], "dev", **corpus_options)
                continue
        for corpus in location_corpora:
            reviews = [document for document in corpus.documents if not document.is_fully_labelled]
            if not (fully_labelled := [document for document in corpus.documents if document.is_fully_labelled]):
                continue
            train_documents, held_out = split_train_dev(fully_labelled, recipe.seed)
            positives = [document for document in train_documents if collect_labels([document])]
            if not collect_labels(held_out) and positives[1:]:  # In a small corpus this happens by chance.
                train_documents.remove(positives[0])
                held_out.append(positives[0])
            corpus.documents = train_documents + reviews
            logger.info("%s has no dev split: holding out %d documents", corpus.name, len(held_out))
            dev += held_out

    language = parse_language_code(recipe.language)
    dev_texts = {document.text for document in dev}
    rng = Random(recipe.seed)
    for corpus in corpora:
        train_documents = [document for document in corpus.documents if document.text not in dev_texts]
        if duplicate_count := len(corpus.documents) - len(train_documents):
            logger.info("%s: left out %d documents that are also in dev", corpus.name, duplicate_count)
        if recipe.max_corpus_tokens:
            train_documents = _sample_documents(train_documents, recipe.max_corpus_tokens * CHARACTERS_PER_TOKEN, rng)
        corpus.documents = [document.fill_default_language(language) for document in train_documents]
    train = [document for corpus in corpora for document in corpus.documents]
    if not all(document.is_fully_labelled for document in train):
        if not recipe.system_spec.supports_reviews or recipe.labelled_only or recipe.refit:
            raise SwaylensError("reviews can train a tagger or a plain classifier, without labelled_only or refit")
        if not dev and not recipe.start_from:
            raise SwaylensError("reviews alone cannot make a model: add --start-from, or a fully labelled corpus")
        if not dev:
            logger.info(
                "Reviews cannot be dev data, so %s's thresholds are kept; --dev chooses new ones", recipe.start_from
            )
            return TrainingData(corpora, train, [])
    for name, documents in (("training", train), ("dev", dev)):
        if not collect_labels(documents):
            raise SwaylensError(f"the {name} documents hold no label; give more data, or separate --train and --dev")
    dev = [document.fill_default_language(language) for document in prefer_real_text(dev)]
    translated = read_corpora(recipe.translations, "dev")
    translations = [document for corpus in translated for document in corpus.documents]
    return TrainingData([*corpora, *translated], train, dev, translations=translations)


def _sample_documents(documents: list[LabelledExample], character_count: int, rng: Random) -> list[LabelledExample]:
    """Random documents, up to the one that reaches `character_count`."""
    shuffled = rng.sample(documents, len(documents))
    offsets = accumulate((len(document.text) for document in shuffled), initial=0)
    return [document for document, offset in zip(shuffled, offsets, strict=False) if offset < character_count]


def read_unlabelled(recipe: Recipe) -> list[Corpus]:
    """The articles in `recipe.unlabelled`. A corpus's own reader may exclude its test data."""
    options = build_read_options(recipe)
    return [corpus for location in recipe.unlabelled for corpus in read_unlabelled_corpora(location, options)]


def split_train_dev[Item](items: Sequence[Item], seed: int) -> tuple[list[Item], list[Item]]:
    """A random 85% and 15%."""
    shuffled = Random(seed).sample(items, len(items))
    size = max(1, round(_DEV_FRACTION * len(items)))
    return shuffled[size:], shuffled[:size]
