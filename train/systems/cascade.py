"""Bangerter et al.'s system for techniques: SHAP vocabularies, a gate and a single-label classifier."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np

from swaylens.remote.detector import Detector
from swaylens.remote.encoding import WindowProcessor
from swaylens.remote.errors import SwaylensError
from swaylens.remote.modeling_cascade import CascadeModel
from swaylens.remote.modeling_classifier import ClassifierModel

from ..corpora.corpus import create_full_text_annotations
from ..data import split_train_dev
from ..engine.stages import Stages, TrainingResult
from ..evaluation.calibration import calibrate
from ..examples import LabelledExample
from .shap_words import find_top_shap_words

_PERSUASION = "Persuasion"


class _Row(NamedTuple):
    text: str
    labels: list[str]
    article: LabelledExample

    def build_example(self, labels: Sequence[str], known_labels: Sequence[str]) -> LabelledExample:
        return LabelledExample(
            self.text,
            language=self.article.language,
            annotations=create_full_text_annotations(self.text, labels),
            known_labels=frozenset(known_labels),
            has_spans=False,
        )


def train_cascade(stages: Stages) -> TrainingResult:
    """All classifiers are trained and validated on the training paragraphs only."""
    rows = [
        _Row(paragraph.text, sorted(labels), document)
        for document in stages.data.train
        for paragraph, labels in zip(document.paragraphs, document.get_paragraph_labels(), strict=True)
    ]
    if len(stages.labels) < 2 or sum(len(row.labels) for row in rows) < 2:
        raise SwaylensError("a cascade needs at least two techniques to choose between")
    examples = [row.build_example([_PERSUASION] if row.labels else [], [_PERSUASION]) for row in rows]
    gate, _ = _train_classifier(stages, "gate", examples, [_PERSUASION], module_prefix="gate_")

    vocabularies = {
        label: _build_vocabulary(stages, rows, label) for label in stages.labels if stages.recipe.shap_words
    }
    trained = _train_final_classifier(stages, "classifier", rows, gate, vocabularies)
    if stages.recipe.ablation:
        trained.ablations["without-keywords"] = _train_final_classifier(
            stages, "classifier-without-keywords", rows, gate, {}
        )
    return trained


def _build_vocabulary(stages: Stages, rows: list[_Row], label: str) -> list[str]:
    """SHAP's words from the correct positives of a balanced classifier: this technique against the others."""
    positives = [row.build_example([label], [label]) for row in rows if label in row.labels]
    if len(positives) < 2:
        return list(
            getattr(stages.initial_detector and stages.initial_detector.config, "vocabularies", {}).get(label, [])
        )
    stage = f"vocabulary-{stages.labels.index(label)}"
    words = stages.run.load_or_compute_json(stage, None)
    if words is None:
        others = [row for row in rows if row.labels and label not in row.labels and label in row.article.known_labels]
        sampled = Random(stages.recipe.seed).sample(others, min(len(others), len(positives)))
        examples = positives + [row.build_example([], [label]) for row in sampled]
        trained, ordered = _train_classifier(stages, stage, examples, [label])

        def extract_words() -> list[str]:
            # Held-out positives come first; a rare technique has too few, so training positives follow.
            candidates = [example for example in ordered if example.annotations]
            y_pred = _score_examples(trained.detector, candidates)[:, 0] >= 0.5
            correct = [(example, label) for example, is_positive in zip(candidates, y_pred, strict=True) if is_positive]
            return find_top_shap_words(
                trained.detector, correct[: stages.recipe.shap_examples], stages.recipe.shap_words
            )

        words = stages.run.load_or_compute_json(stage, extract_words)
        stages.run.discard_state(stage)
    return words


def _train_final_classifier(
    stages: Stages, stage: str, rows: list[_Row], gate: TrainingResult, vocabularies: dict[str, list[str]]
) -> TrainingResult:
    """Train the single-label classifier, and put it in one model with the gate."""
    recipe, labels = stages.recipe, stages.labels
    cascade = stages.create_detector(CascadeModel, labels, vocabularies=vocabularies, head_dropout=recipe.dropout)
    # A paragraph with several techniques becomes one row for each.
    examples = [row.build_example([label], row.article.known_labels) for row in rows for label in row.labels]  # type: ignore[arg-type]
    classifier, _ = _train_classifier(
        stages,
        stage,
        examples,
        labels,
        processor=cascade.processor,
        batch_size=recipe.classifier_batch_size or recipe.batch_size,
    )
    model = cascade.model
    for prefix, result in (("gate_", gate), ("", classifier)):
        for name in ("backbone", "head"):
            model.get_submodule(prefix + name).load_state_dict(result.detector.model.get_submodule(name).state_dict())
    if stages.run.accelerator.is_main_process:
        calibrate(cascade, stages.data.dev, threshold=recipe.threshold)
    return TrainingResult(cascade, classifier.progress)


def _train_classifier(
    stages: Stages,
    stage: str,
    examples: list[LabelledExample],
    labels: list[str],
    *,
    module_prefix: str = "",
    processor: WindowProcessor | None = None,
    **recipe_overrides: Any,
) -> tuple[TrainingResult, list[LabelledExample]]:
    """Train on 85% and choose the epoch by accuracy on the rest. Also returns the examples, held-out first."""
    problem_type = "multi_label_classification" if len(labels) == 1 else "single_label_classification"
    detector = stages.create_detector(
        ClassifierModel,
        labels,
        module_prefix=module_prefix,
        problem_type=problem_type,
        strip_punctuation=True,
        head_dropout=stages.recipe.dropout,
    )
    detector.processor = processor or detector.processor
    train, validation = split_train_dev(examples, stages.recipe.seed)
    trained = stages.train(
        stage, detector, train, partial(_compute_accuracy, examples=validation), join_rate=0, **recipe_overrides
    )
    return trained, validation + train


def _score_examples(detector: Detector, examples: Sequence[LabelledExample]) -> np.ndarray:
    return np.array([scores.labels for scores in detector.score_segments([[example.text] for example in examples])])


def _compute_accuracy(detector: Detector, examples: Sequence[LabelledExample]) -> float:
    scores, labels = _score_examples(detector, examples), detector.config.labels
    if len(labels) == 1:
        return float(np.mean((scores[:, 0] >= 0.5) == [bool(example.annotations) for example in examples]))
    return float(np.mean(scores.argmax(1) == [labels.index(example.annotations[0].label) for example in examples]))
