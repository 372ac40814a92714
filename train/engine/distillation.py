"""Distillation: the mean scores of other taggers become soft labels on unlabelled articles."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from swaylens.files import write_atomically
from swaylens.loading.checkpoints import load_checkpoint
from swaylens.remote.detector import Detector
from swaylens.remote.encoding import Chunk, Tokens
from swaylens.remote.heads import IGNORE_INDEX
from swaylens.remote.settings import Settings

from ..examples import LabelledExample
from .run import Run

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DistillationExample(LabelledExample):
    """A model-labelled article."""

    can_join_lines: ClassVar[bool] = False

    #: Per segment, (1 + tokens, labels) probabilities or `IGNORE_INDEX`: the segment's row, then its tokens' rows.
    #: Without `has_spans`, only the first row.
    soft_labels: Sequence[np.ndarray] = field(default=(), compare=False)

    def build_targets(
        self, segment_index: int, chunk: Chunk, tokens: Tokens, config: Settings
    ) -> tuple[np.ndarray, np.ndarray]:
        """The segment's soft label applies only to a chunk that covers the whole segment."""
        rows = self.soft_labels[segment_index]
        is_whole_segment = chunk.token_end - chunk.token_start == len(tokens.ids)
        chunk_target = rows[0] if is_whole_segment else np.full_like(rows[0], IGNORE_INDEX)
        return chunk_target, rows[1 + chunk.token_start : 1 + chunk.token_end]


def list_distilled_labels(config_dict: dict[str, Any]) -> list[str]:
    """The teacher's labels that were evaluated on dev data. Others may come from a single small corpus."""
    if config_dict["training_record"].get("teachers"):  # Its teachers' labels were already filtered.
        return list(config_dict["id2label"].values())
    evaluated_labels = {label for entry in config_dict["scores"].values() for label in entry["labels"]}
    return [label for label in config_dict["id2label"].values() if label in evaluated_labels or not evaluated_labels]


def prepare_distillation_examples(
    run: Run, teachers: Sequence[str], documents: Sequence[LabelledExample], student: Detector
) -> list[DistillationExample]:
    """The main process runs the teachers once. Other processes and resumed runs read the stored soft labels."""
    tokens = _tokenize_documents(student, documents)
    # Release 0.2.0 stored rows by line, as `lessons.npy`. A run that it started gets its soft labels computed again.
    path = run.state_directory / "soft-labels.npy"
    if run.accelerator.is_main_process and not path.exists():
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            np.save(file, _compute_mean_scores(map(_load_teacher, teachers), documents, tokens, student.config.labels))
    run.accelerator.wait_for_everyone()
    return _build_examples(documents, tokens, np.load(path), student.config.labels)


def build_self_distillation_examples(
    student: Detector, documents: Sequence[LabelledExample]
) -> list[DistillationExample]:
    """Examples labelled with the student's current scores, which limit drift while it trains on other data."""
    if not documents:
        return []
    tokens, labels = _tokenize_documents(student, documents), student.config.labels
    return _build_examples(documents, tokens, _compute_mean_scores([student], documents, tokens, labels), labels)


def _load_teacher(name: str) -> Detector:
    logger.info("Scoring the articles with %s", name)
    return load_checkpoint(name)


def _tokenize_documents(student: Detector, documents: Sequence[LabelledExample]) -> list[Tokens]:
    return student.processor.tokenize([segment.text for document in documents for segment in document.sentences])


def _build_examples(
    documents: Sequence[LabelledExample], tokens: list[Tokens], rows: np.ndarray, labels: list[str]
) -> list[DistillationExample]:
    targets = iter(np.split(rows, np.cumsum([1 + len(segment_tokens.ids) for segment_tokens in tokens])))
    examples = []
    for document in documents:
        soft_labels = list(islice(targets, len(document.sentences)))
        # Set reviewed labels to `IGNORE_INDEX`, so that soft labels do not override review decisions.
        for segment, segment_rows in zip(document.sentences, soft_labels, strict=True):
            if reviewed_labels := document.get_reviewed_labels(segment):
                segment_rows[:, np.isin(labels, reviewed_labels)] = IGNORE_INDEX
        examples.append(DistillationExample(document.text, language=document.language, soft_labels=soft_labels))
    return examples


def _compute_mean_scores(
    teachers: Iterable[Detector], documents: Sequence[LabelledExample], tokens: list[Tokens], labels: list[str]
) -> np.ndarray:
    shape = sum(1 + len(segment_tokens.ids) for segment_tokens in tokens), len(labels)
    total, teacher_counts = np.zeros(shape, np.float32), np.zeros(shape, np.uint16)
    for teacher in teachers:
        scores = _compute_teacher_scores(teacher, documents, tokens, labels)
        total += np.nan_to_num(scores)
        teacher_counts += ~np.isnan(scores)
    return np.where(teacher_counts, total / np.maximum(teacher_counts, 1), IGNORE_INDEX).astype(np.float16)


def _compute_teacher_scores(
    teacher: Detector, documents: Sequence[LabelledExample], tokens: list[Tokens], labels: list[str]
) -> np.ndarray:
    """One teacher's rows. They are NaN for labels that are not distilled and for unsupported languages."""
    config = teacher.config
    distilled_labels = list_distilled_labels(config.to_dict())
    teacher_indices, student_indices = (
        [names.index(label) for label in distilled_labels] for names in (config.labels, labels)
    )
    supported_flags = [config.supports_language(document.language) for document in documents]
    scored = teacher.score_documents(
        document for document, is_supported in zip(documents, supported_flags, strict=True) if is_supported
    )
    student_tokens, rows = iter(tokens), []
    for document, is_supported in zip(documents, supported_flags, strict=True):
        document_scores = next(scored)[1] if is_supported else [None] * len(document.sentences)
        for scores, segment_tokens in zip(document_scores, student_tokens, strict=False):
            rows.append(np.full((1 + len(segment_tokens.ids), len(labels)), np.nan, np.float32))
            if scores and scores.tokens and segment_tokens.ids:
                # Tokenizers differ, so each token takes the scores of the teacher's token at its last character.
                token_indices = np.searchsorted(
                    [end for _, end in scores.offsets], [end for _, end in segment_tokens.offsets]
                )
                weighted = np.concatenate([np.asarray(chunk) for chunk in scores.tokens]).take(
                    token_indices, 0, mode="clip"
                )
                # Divide the odds by `token_positive_weight`, since the student's loss applies that weight again.
                unweighted = weighted / (weighted + config.token_positive_weight * (1 - weighted))
                rows[-1][:, student_indices] = np.vstack([scores.labels, unweighted])[:, teacher_indices]
    return np.concatenate(rows)
