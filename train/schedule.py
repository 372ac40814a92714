"""The epochs, batch size and learning rate that suit the amount of data, for a recipe that does not set them."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil, log2, sqrt
from typing import Any

from .data import TrainingData
from .examples import LabelledExample
from .recipe import CHARACTERS_PER_TOKEN, DEFAULT_BATCH_TOKENS, DEFAULT_EPOCHS, Recipe

_MIN_BATCH_TOKENS, _MAX_BATCH_TOKENS = 256, 8192
# A fine-tuned checkpoint starts near its goal, and a bare encoder does not.
_FINE_TUNING_STEP_COUNT, _FINE_TUNING_MAX_EPOCHS = 60, 8
_STEP_COUNT, _MAX_EPOCHS = 200, 20
_LARGE_TOKEN_COUNT = 2_000_000
_MIN_EPOCH_SELECTION_SUPPORT = 50


def fill_schedule(recipe: Recipe, data: TrainingData, stored_values: Mapping[str, Any]) -> Recipe:
    """`recipe` with the keys that are 0 filled in. A resumed run keeps its `stored_values`, whatever chose them."""
    token_count = max(sum(_estimate_token_count(d, recipe) for d in (*data.train, *data.unlabelled)), 1)
    batch_tokens = recipe.batch_tokens or min(
        max(2 ** round(log2(3 * sqrt(token_count))), _MIN_BATCH_TOKENS), _MAX_BATCH_TOKENS
    )
    batch_count = ceil(len(data.train) / recipe.batch_size) if recipe.batch_size else ceil(token_count / batch_tokens)
    if recipe.start_from:
        epochs = min(max(ceil(_FINE_TUNING_STEP_COUNT / batch_count), DEFAULT_EPOCHS - 1), _FINE_TUNING_MAX_EPOCHS)
    else:
        epochs = min(max(ceil(_STEP_COUNT / batch_count), DEFAULT_EPOCHS), _MAX_EPOCHS)
    values: dict[str, Any] = {"batch_tokens": batch_tokens, "epochs": 2 if token_count > _LARGE_TOKEN_COUNT else epochs}
    if not recipe.batch_size and not recipe.batch_tokens:
        # Small batches take a lower rate only where there are earlier labels to disturb.
        factor = max(sqrt(batch_tokens / DEFAULT_BATCH_TOKENS), 0 if recipe.start_from else 1)
        values["learning_rate"] = float(f"{recipe.max_learning_rate * factor:.2g}")
    return replace(
        recipe, **{name: stored_values.get(name, value) for name, value in values.items() if not getattr(recipe, name)}
    )


def can_select_epoch(data: TrainingData) -> bool:
    """Whether dev has enough positive examples for a better score to mean a better epoch."""
    support = sum(bool(d.genre) or sum(map(len, d.get_paragraph_labels())) for d in data.dev)
    return support >= _MIN_EPOCH_SELECTION_SUPPORT


def _estimate_token_count(document: LabelledExample, recipe: Recipe) -> int:
    token_count = len(document.text) // CHARACTERS_PER_TOKEN + 2
    return min(token_count, recipe.window) if recipe.is_document_classifier else token_count
