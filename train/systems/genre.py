"""The genre systems: our own, and Bangerter et al.'s with its SHAP blacklist."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from swaylens.remote.errors import SwaylensError
from swaylens.remote.language_codes import parse_language_code
from swaylens.remote.modeling_genre import GenreModel
from swaylens.remote.torch_detector import TorchDetector

from ..corpora.corpus import create_full_text_annotations, replace_line_breaks
from ..data import split_train_dev
from ..engine.stages import Stages, TrainingResult
from ..engine.state import Progress
from ..evaluation.calibration import calibrate, compute_macro_f1
from ..examples import LabelledExample
from ..recipe import CHARACTERS_PER_TOKEN
from .shap_words import find_top_shap_words

logger = logging.getLogger(__name__)

_MAX_REPEAT_COUNT = 5
_TRANSLATION_REPEAT_COUNT = 3
# The config keys that control preprocessing and pooling, which a fine-tuned model inherits.
_INHERITED_CONFIG_KEYS = ("blacklist", "first_window_only", "mean_pooling", "strip_punctuation")


def train_genre(stages: Stages) -> TrainingResult:
    """Train on random crops, with the genres balanced within each language."""
    recipe, data = stages.recipe, stages.data
    initial_config = stages.initial_detector and stages.initial_detector.config
    config_overrides = {
        name: getattr(initial_config, name) for name in _INHERITED_CONFIG_KEYS if hasattr(initial_config, name)
    }
    detector = _create_detector(stages, **config_overrides)
    score_dev = partial(compute_macro_f1, documents=data.dev)

    def fit_stage(stage: str, documents: list[LabelledExample], **recipe_overrides: Any) -> Progress:
        max_length = recipe.window * CHARACTERS_PER_TOKEN
        crops = partial(sample_crops, documents, stages.labels, max_length, max_count=recipe.max_crops)
        return stages.fit(stage, detector, crops, score_dev, join_rate=0, **recipe_overrides)

    with stages.attach_adapter(detector) as adapter:
        # Only a trained model can label the translations, so one that starts from an encoder needs two stages.
        overrides = {}
        if not (data.translations and stages.initial_detector):
            progress = fit_stage("genre", data.train)
            overrides = {"epochs": 2, "learning_rate": recipe.max_learning_rate / 2}
        if data.translations:
            translations = _label_translations(stages, stages.initial_detector or detector) * _TRANSLATION_REPEAT_COUNT
            progress = fit_stage("genre-translations", data.train + translations, **overrides)
    if stages.run.accelerator.is_main_process:
        calibrate(detector, data.dev)
    return TrainingResult(detector, progress, adapter)


def _label_translations(stages: Stages, detector: TorchDetector) -> list[LabelledExample]:
    """Each translation gets the genre that the model gives its version in the commonest training language.

    The versions of an article have the same id, up to a last `/`.
    """
    [(source_language, _)] = Counter(document.language for document in stages.data.train).most_common(1)
    originals = [document for document in stages.data.translations if document.language == source_language]

    def predict_genres() -> dict[str, str]:
        return {r["id"].rsplit("/", 1)[0]: genre["label"] for r in detector.stream(originals) if (genre := r["genre"])}

    genres = stages.run.load_or_compute_json("translation-genres", predict_genres)
    if not genres:
        raise SwaylensError(f"translations has no article in {source_language!r}, the commonest training language")
    return [
        LabelledExample(document.text, language=document.language, genre=genre)
        for document in stages.data.translations
        if (genre := genres.get(document.id.rsplit("/", 1)[0]))
    ]


def sample_crops(
    documents: Sequence[LabelledExample], labels: list[str], max_length: int, rng: Random, *, max_count: int = 0
) -> list[LabelledExample]:
    """Crops of similar length, balanced so that neither length nor language predicts genre.

    A genre that a language has no example of is unknown there, and is masked in the loss.
    """
    groups: dict[str | None, dict[str | None, list[LabelledExample]]] = defaultdict(lambda: defaultdict(list))
    for document in documents:
        groups[document.language][document.genre].append(document)
    crops = []
    for genres in groups.values():
        known_labels = [label for label in labels if label in genres or len(genres) == 1]
        crop_count = min(max(map(len, genres.values())), max_count or len(documents))
        for genre_documents in genres.values():
            for document in (rng.sample(genre_documents, len(genre_documents)) * _MAX_REPEAT_COUNT)[:crop_count]:
                crops.append(_build_example(document, known_labels, _crop_text(document.text, max_length, rng)))
    return crops


def _crop_text(text: str, max_length: int, rng: Random) -> str:
    length = rng.randint(max_length // 2, max_length)
    if len(text) <= length:
        return text
    # The start of an article most resembles a short text.
    start = 0 if rng.random() < 0.3 else text.rfind(" ", 0, rng.randint(0, len(text) - length)) + 1
    return text[start : start + length].rsplit(" ", 1)[0]


def train_genre_shap(stages: Stages) -> TrainingResult:
    recipe = stages.recipe
    languages = Counter(document.language for document in stages.data.train)
    target = parse_language_code(recipe.language) or languages.most_common(1)[0][0]
    articles = [document for document in stages.data.train if document.language == target]
    articles += [
        LabelledExample(**row)
        for row in stages.run.load_or_compute_json("translations", partial(_translate_rare_genres, stages, target))
    ]
    train, validation = split_train_dev(articles, recipe.seed)
    dev = [document for document in stages.data.dev if document.language == target] or validation

    def train_classifier(stage: str, blacklist: list[str]) -> TrainingResult:
        detector = _create_detector(
            stages, blacklist=blacklist, first_window_only=True, mean_pooling=False, strip_punctuation=True
        )
        detector.config.languages = [target] if target else []
        examples = [_build_example(document, stages.labels, document.text) for document in train]
        trained = stages.train(stage, detector, examples, partial(compute_macro_f1, documents=validation), join_rate=0)
        if stages.run.accelerator.is_main_process:
            calibrate(detector, dev, adjust_genres=False)
        return trained

    first_result = train_classifier("first-classifier", [])
    if not recipe.shap_words:
        return first_result

    def build_blacklist() -> list[str]:
        predicted_labels = [
            record["genre"]["label"] if record["genre"] else None for record in first_result.detector.stream(validation)
        ]
        misclassified = [
            (d, label) for d, label in zip(validation, predicted_labels, strict=True) if label and label != d.genre
        ]
        return find_top_shap_words(first_result.detector, misclassified[: recipe.shap_examples], recipe.shap_words)

    trained = train_classifier("final-classifier", stages.run.load_or_compute_json("blacklist", build_blacklist))
    if recipe.ablation:
        trained.ablations["without-blacklist"] = first_result
    return trained


def _translate_rare_genres(stages: Stages, target: str | None) -> list[dict[str, Any]]:
    """Other languages' articles in `target`, until each genre is as common as the commonest."""
    recipe, documents = stages.recipe, stages.data.train
    counts = Counter(document.genre for document in documents if document.language == target)
    foreign = [document for document in documents if document.language not in (target, None)]
    Random(recipe.seed).shuffle(foreign)
    selected = []
    for genre in stages.labels:
        missing_count = min(
            max(counts.values(), default=recipe.translate_limit) - counts[genre], recipe.translate_limit
        )
        selected += [document for document in foreign if document.genre == genre][:missing_count]
    if not selected or not target:
        return []
    from ..translation import Translator

    logger.info("Translating %d articles of rare genres with %s", len(selected), recipe.translator)
    # The model reads only an article's first window, so the rest need not be translated.
    max_length = recipe.window * (CHARACTERS_PER_TOKEN + 1)
    truncated = [
        replace(d, text=d.text[:max_length].rsplit(" ", 1)[0]) if len(d.text) > max_length else d for d in selected
    ]
    translated = Translator(recipe.translator).translate_documents(truncated, target)
    return [{"text": d.text, "id": d.id, "language": target, "genre": d.genre} for d in translated]


def _create_detector(stages: Stages, **config_overrides: Any) -> TorchDetector:
    if len(stages.labels) < 2:
        raise SwaylensError("a genre model needs at least two genres to choose between")
    return stages.create_detector(GenreModel, stages.labels, head_dropout=stages.recipe.dropout, **config_overrides)


def _build_example(document: LabelledExample, known_labels: Sequence[str], text: str) -> LabelledExample:
    """An article as a training example: one paragraph, labelled with its genre."""
    annotations = create_full_text_annotations(text, [document.genre or ""])
    return LabelledExample(
        replace_line_breaks(text), annotations=annotations, known_labels=frozenset(known_labels), has_spans=False
    )
