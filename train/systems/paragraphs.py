"""The systems with one network for techniques: the tagger, and Baraniak and Sydow's two."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from swaylens.remote.documents import Annotation
from swaylens.remote.modeling_base import SwaylensModel
from swaylens.remote.modeling_classifier import ClassifierModel
from swaylens.remote.modeling_span_guided import SpanGuidedModel
from swaylens.remote.modeling_tagger import TaggerModel
from swaylens.remote.torch_detector import TorchDetector
from swaylens.segmentation import find_words

from ..corpora.corpus import build_example_from_paragraphs
from ..engine.counterfactuals import build_counterfactual_examples, find_entities
from ..engine.distillation import build_self_distillation_examples, prepare_distillation_examples
from ..engine.probing import fit_new_heads
from ..engine.stages import Stages, TrainingResult
from ..engine.state import Progress
from ..evaluation.calibration import calibrate, compute_best_micro_f1
from ..evaluation.inherited_calibration import calibrate_covered_labels, cancel_logit_offset, keep_initial_scores
from ..examples import LabelledExample
from .fine_tuning import build_retention, list_probed_labels, should_freeze_encoder, should_inherit_calibration

logger = logging.getLogger(__name__)

_EXCERPT_LINE_COUNT = 4


def train_tagger(stages: Stages) -> TrainingResult:
    recipe = stages.recipe
    initial_config = stages.initial_detector and stages.initial_detector.config
    config_overrides = {
        "token_loss_weight": recipe.token_loss_weight,
        "token_positive_weight": recipe.token_positive_weight,
        "repetition_input": recipe.repetition_input or bool(initial_config and initial_config.repetition_input),
    }
    return _train_system(stages, TaggerModel, lambda _: config_overrides)


def train_plain(stages: Stages) -> TrainingResult:
    return _train_system(stages, ClassifierModel, partial(_build_classifier_config, stages))


def train_span_guided(stages: Stages) -> TrainingResult:
    return _train_system(
        stages, SpanGuidedModel, partial(_build_classifier_config, stages), prepare=expand_spans_to_words
    )


def compute_class_weights(documents: Sequence[LabelledExample], labels: Sequence[str]) -> dict[str, float]:
    """The paper's (n_all - n_c) / n_c, over the paragraphs in which the label is known."""
    positive, known = Counter[str](), Counter[str]()
    for document in documents:
        for paragraph_labels in document.get_paragraph_labels():
            positive.update(paragraph_labels)
            known.update(document.known_labels)
    return {
        label: (known[label] - positive[label]) / positive[label] if 0 < positive[label] < known[label] else 1.0
        for label in labels
    }


def expand_spans_to_words(document: LabelledExample) -> LabelledExample:
    """Expand each span to the spaCy words that it overlaps, so that sub-tokens inherit their word's tag."""
    words = find_words(document.text, document.language)
    expanded = []
    for label, start, end in document.annotations:
        if overlapping := [word for word in words if word[0] < end and start < word[1]]:
            expanded.append(Annotation(label, overlapping[0][0], overlapping[-1][1]))
    return replace(document, annotations=tuple(expanded))


def filter_labelled_paragraphs(document: LabelledExample) -> LabelledExample:
    paragraphs = [
        (
            text,
            [
                Annotation(label, max(span_start, start) - start, min(span_end, end) - start)
                for label, span_start, span_end in annotations
            ],
        )
        for start, end, text, _ in document.paragraphs
        if (annotations := document.find_annotations(start, end))
    ]
    filtered = build_example_from_paragraphs(paragraphs)
    return replace(document, text=filtered.text, annotations=filtered.annotations)


def _build_classifier_config(stages: Stages, documents: Sequence[LabelledExample]) -> dict[str, Any]:
    weights = compute_class_weights(documents, stages.labels) if stages.recipe.class_weights else {}
    return {"positive_weights": weights, "head_dropout": stages.recipe.dropout}


def _train_on_counterfactuals(
    stages: Stages, stage: str, detector: TorchDetector, entity_matches: list[re.Match[str]]
) -> None:
    """A short last stage on counterfactual sentences, plus half as much self-distilled training text."""
    recipe, data, rng = stages.recipe, stages.data, Random(stages.recipe.seed)
    if not (examples := build_counterfactual_examples(detector, entity_matches, recipe.swaps, rng)):
        logger.warning("No counterfactuals were built: every sentence that names an entity has a finding")
        return
    remaining_character_count, excerpts = sum(len(example.text) for example in examples) // 2, []
    while remaining_character_count > 0:
        document = rng.choice(data.train)
        lines = document.paragraphs[rng.randrange(len(document.paragraphs) or 1) :][:_EXCERPT_LINE_COUNT]
        excerpts.append(LabelledExample("\n".join(line.text for line in lines), language=document.language))
        remaining_character_count -= len(excerpts[-1].text)
    examples += build_self_distillation_examples(detector, excerpts)
    recipe_overrides: dict[str, Any] = {
        "epochs": 1,
        "learning_rate": recipe.max_learning_rate / 4,
        "batch_tokens": 1024,
    }
    stages.fit(stage, detector, examples, None, **recipe_overrides)


def _train_system(
    stages: Stages,
    model_class: type[SwaylensModel],
    build_config: Callable[[Sequence[LabelledExample]], dict[str, Any]],
    *,
    prepare: Callable[[LabelledExample], LabelledExample] = lambda document: document,
) -> TrainingResult:
    recipe, data = stages.recipe, stages.data
    entity_matches = find_entities(data.unlabelled or data.train) if recipe.swaps else []

    initial_config = stages.initial_detector.config if stages.initial_detector else None
    inherits_calibration, freezes_encoder = should_inherit_calibration(stages), should_freeze_encoder(stages)

    def train_stage(stage: str, documents: list[LabelledExample], **options: Any) -> TrainingResult:
        documents = [prepare(filter_labelled_paragraphs(d) if recipe.labelled_only else d) for d in documents]
        detector = stages.create_detector(model_class, stages.labels, **build_config(documents))
        distilled = []
        if recipe.teachers:
            distilled = prepare_distillation_examples(stages.run, recipe.teachers, data.unlabelled, detector)
        with stages.attach_adapter(detector) as adapter:
            fit_new_heads(detector, documents, list_probed_labels(stages), recipe)
            if freezes_encoder:
                logger.info("There are few examples, so only the new labels' heads were fitted; --epochs trains all")
                progress = Progress(dev_scores=[options["score_dev"](detector)])
            else:
                retention = build_retention(stages, detector)
                progress = stages.fit(stage, detector, [*documents, *distilled], retention=retention, **options)
            if recipe.swaps:
                _train_on_counterfactuals(stages, f"{stage}-swaps", detector, entity_matches)
            if inherits_calibration and model_class is TaggerModel:
                cancel_logit_offset(detector.model, initial_config)
        return TrainingResult(detector, progress, adapter, is_encoder_frozen=freezes_encoder)

    score_dev = partial(compute_best_micro_f1, documents=data.dev, threshold=recipe.threshold)
    # Reviews alone give no dev data, so the last epoch and the initial thresholds are kept.
    trained = train_stage(recipe.system, data.train, score_dev=score_dev if data.dev else None)
    if stages.run.accelerator.is_main_process:
        if inherits_calibration:
            calibrate_covered_labels(trained.detector, initial_config, data)
        else:
            calibrate(trained.detector, data.dev, threshold=recipe.threshold)
        if freezes_encoder:
            keep_initial_scores(trained.detector.config, initial_config)
    if not recipe.refit:
        return trained
    # Dev is now training data: it can no longer choose or score anything, so the last epoch is kept.
    refitted = train_stage("refit", data.train + data.dev, score_dev=None, epochs=trained.progress.best_epoch)
    refitted.detector.config.update(trained.detector.config.calibration)
    return replace(refitted, progress=trained.progress)
