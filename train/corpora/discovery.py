"""Read corpora in any registered format."""

import logging
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from swaylens.formats.readers import ReadOptions, find_inputs, read_documents
from swaylens.remote.errors import SwaylensError
from swaylens.remote.settings import Settings
from swaylens.techniques import GENRES, LABELS

from ..examples import LabelledExample
from .corpus import Corpus
from .registry import CORPORA, ReadRequest, resolve_corpus, resolve_location
from .tables import LabelledTable

logger = logging.getLogger(__name__)

type Source = str | Path | LabelledTable


def read_corpora(
    locations: Iterable[Source],
    split: str,
    *,
    genre: bool = False,
    extra_labels: Iterable[str] = (),
    read_options: ReadOptions | None = None,
    only_languages: Collection[str] = (),
) -> list[Corpus]:
    """Read each file or directory; from one that holds splits, read `split`.

    Args:
        genre: Read the articles' genres instead of their techniques.
        extra_labels: Labels of the user's own, which rows may use beside the standard ones.
        only_languages: If not empty, leave out the documents that state another language.
    """
    labels = tuple(dict.fromkeys([*(GENRES if genre else LABELS), *extra_labels]))
    corpora = []
    for source in locations:
        if isinstance(source, LabelledTable):
            location, is_human_labelled = Path(source.name), False
            location_corpora = [source.read_corpus(labels, read_options, genre=genre)]
        else:
            if not (location := resolve_location(source)).exists():
                raise SwaylensError(f"{location}: no such file or directory")
            spec, path = resolve_corpus(location, split)
            is_human_labelled = spec.is_human_labelled
            location_corpora = spec.read(path, ReadRequest(location, split, labels, genre, read_options))
        for corpus in location_corpora:
            corpus.documents = [
                replace(document, label_source="human") if is_human_labelled else document
                for document in corpus.documents
                if not only_languages or document.language in (None, *only_languages)
            ]
        if not any(document.paragraphs for corpus in location_corpora for document in corpus.documents):
            raise SwaylensError(f"{location}: the corpus holds no text for the {split} split")
        if genre != any(document.genre for corpus in location_corpora for document in corpus.documents):
            raise SwaylensError(f"{location} has no {'genre' if genre else 'technique'} labels, which this model needs")
        if clipped_count := sum(corpus.clipped_spans for corpus in location_corpora):
            logger.info("%s: clipped %d span(s) that ran past the end of their text", location, clipped_count)
        corpora += location_corpora
    return corpora


def read_labelled(locations: Iterable[Source], split: str, **options: Any) -> list[LabelledExample]:
    """The documents of `read_corpora` in one list, for a use that needs every paragraph labelled."""
    corpora = read_corpora(locations, split, **options)
    for corpus in corpora:
        if not all(document.is_fully_labelled for document in corpus.documents):
            raise SwaylensError(
                f"{corpus.name} holds reviews, which do not label missed techniques; use them for training only"
            )
    return [document for corpus in corpora for document in corpus.documents]


def read_for_models(
    locations: Iterable[Source], split: str, configs: Sequence[Settings], **options: Any
) -> list[LabelledExample]:
    """`read_labelled` for the task and the labels of the models that have `configs`."""
    genre = any(config.is_document_classifier for config in configs)
    if any(config.is_document_classifier != genre for config in configs):
        raise SwaylensError("a genre model cannot be compared with a technique model")
    labels = [label for config in configs for label in config.labels]
    return read_labelled(locations, split, genre=genre, extra_labels=labels, **options)


def read_test_documents(locations: Iterable[str | Path], **options: Any) -> list[LabelledExample]:
    """The test splits of those corpora that have one, so that their texts can be kept out of training."""
    documents = []
    for location in map(resolve_location, dict.fromkeys(locations)):
        # A single file is no directory of splits, and a directory may lack this one.
        with suppress(SwaylensError):
            documents += read_labelled([location], "test", **options) if location.is_dir() else []
    return documents


def read_unlabelled_corpora(location: str, read_options: ReadOptions) -> list[Corpus]:
    """Articles as `predict` reads them, unless the corpus has its own reader of unlabelled text."""
    path = Path(location)
    for spec in CORPORA.values():
        if spec.read_unlabelled and spec.matches(path):
            return spec.read_unlabelled(path)
    documents = read_documents(find_inputs([location]), read_options)
    return [Corpus(path.name, documents=[LabelledExample.from_document(document) for document in documents])]
