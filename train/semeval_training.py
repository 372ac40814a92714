"""Train a recipe for every language of a SemEval-2023 bundle, and write its submission files."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from swaylens.files import require_unused_path, write_atomically
from swaylens.formats.writers.semeval import write_submission
from swaylens.loading.detectors import load
from swaylens.remote.errors import SwaylensError

from .corpora import read_labelled
from .corpora.semeval import find_language_directories, get_labels_path, get_subtask, read_articles
from .engine.run import is_distributed, is_finished
from .recipe import Recipe
from .training import train
from .translation import Translator, write_corpus

logger = logging.getLogger(__name__)

# Baraniak and Sydow translate from Polish.
_PREFERRED_SOURCE = "pl"


def train_semeval_languages(
    recipe: Recipe, semeval_directory: Path, output: Path, *, resume: bool = False, pretrain_on_test: bool = False
) -> Iterator[Path]:
    """Yields `output/<language>` as each is finished. A language without training data gets a translation.

    Pretraining and teachers read the test articles only with `pretrain_on_test`, as in Baraniak and Sydow.
    """
    if is_distributed():
        raise SwaylensError("--semeval runs in one process; for several, train each language with --train")
    if not resume:
        require_unused_path(output)
    subtask = get_subtask(recipe.is_document_classifier)
    directories = find_language_directories(semeval_directory)
    labelled = [
        language for language, directory in directories.items() if get_labels_path(directory, "train", subtask).exists()
    ]
    if not labelled:
        raise SwaylensError(
            f"{semeval_directory}: no SemEval language directory with train-labels-subtask-{subtask}.txt"
        )
    for language in sorted(directories, key=lambda language: language not in labelled):
        directory, checkpoint = directories[language], output / language
        if not is_finished(checkpoint):
            logger.info("Language %s", language)
            article_directories = sorted(directory.glob("*-articles-subtask-?"))
            articles = [str(p) for p in article_directories if pretrain_on_test or not p.name.startswith("test")]
            language_recipe = replace(recipe, language=language, train=[str(directory)], dev=[], unlabelled=articles)
            if language not in labelled:
                source = directories[_PREFERRED_SOURCE if _PREFERRED_SOURCE in labelled else labelled[0]]
                language_recipe = _prepare_translated_recipe(
                    language_recipe, source, output / "translations" / language, subtask
                )
            elif recipe.system_spec.translates_data:
                language_recipe = replace(language_recipe, train=[str(directories[other]) for other in labelled])
            train(language_recipe, checkpoint, resume=resume)
        detector = load(checkpoint)
        for split in ("dev", "test"):
            if documents := read_articles(directory, split, subtask):
                path = output / "submissions" / f"{directory.name}-{split}-subtask-{subtask}.txt"
                with (
                    write_atomically(path) as temporary_path,
                    temporary_path.open("w", encoding="utf-8", newline="") as file,
                ):
                    write_submission(detector.stream(documents), file)
        yield checkpoint


def _prepare_translated_recipe(recipe: Recipe, source: Path, corpus: Path, subtask: int) -> Recipe:
    for split in ("train", "dev"):
        path = corpus / f"{split}.jsonl"
        if get_labels_path(source, split, subtask).exists() and not path.exists():
            documents = read_labelled([source], split, genre=recipe.is_document_classifier)
            write_corpus(Translator(recipe.translator).translate_documents(documents, recipe.language), path)
    # Spans do not survive translation, so the paper falls back on a plain classifier.
    return replace(recipe, train=[str(corpus)], system=recipe.system_spec.spanless_fallback or recipe.system)
