"""Hold the labels that the new data does not cover to the scores of the checkpoint that is being fine-tuned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from random import Random

import torch
from torch import Tensor

from swaylens.remote.heads import IGNORE_INDEX
from swaylens.remote.modeling_base import SwaylensModel
from swaylens.remote.settings import Settings

from ..corpora import read_labelled
from ..corpora.model_labelled import BUNDLED_CORPORA
from ..examples import LabelledExample

# Per epoch. More data than this is varied enough to do most of the holding itself.
_MAX_REPLAY_CHARACTER_COUNT = 6000
_EXCERPT_SENTENCE_COUNT = 2


def sample_replay_examples(
    config: Settings, character_count: int, rng: Random, *, split: str = "train"
) -> list[LabelledExample]:
    """Unlabelled excerpts of the bundled corpus `written`, which has every technique, in the model's languages."""
    documents = [document for document in _read_written(split) if config.supports_language(document.language)]
    examples = []
    while documents and character_count > 0:
        document = rng.choice(documents)
        sentences = document.sentences[rng.randrange(len(document.sentences)) :][:_EXCERPT_SENTENCE_COUNT]
        examples.append(LabelledExample(" ".join(sentence.text for sentence in sentences), language=document.language))
        character_count -= len(examples[-1].text)
    return examples


@cache
def _read_written(split: str) -> list[LabelledExample]:
    return read_labelled([BUNDLED_CORPORA["written"]], split)


@dataclass(frozen=True)
class Retention:
    """Self-distillation inside each batch, so that a held label has no gradient until its scores move."""

    initial_model: SwaylensModel
    #: The config of the model in training.
    config: Settings
    held_labels: list[str]

    def sample_documents(self, documents: Sequence[LabelledExample], rng: Random) -> list[LabelledExample]:
        """An epoch's documents. A few rows of one kind would hold the scores only on text like theirs."""
        character_count = min(sum(len(document.text) for document in documents), _MAX_REPLAY_CHARACTER_COUNT)
        return [*documents, *sample_replay_examples(self.initial_model.config, character_count, rng)]

    @torch.no_grad()
    def fill_targets(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """`batch` with the initial model's uncalibrated scores where a held label's target is unknown."""
        initial_config, device = self.initial_model.config, self.initial_model.device
        output = self.initial_model(
            **{name: values.to(device) for name, values in batch.items() if name not in ("labels", "token_targets")}
        )
        offset, scale = getattr(initial_config, "logit_offset", 0), getattr(initial_config, "logit_scale", 1)
        scores = {"labels": ((output.logits - offset) / scale).sigmoid()}
        if positive_weight := getattr(self.config, "token_positive_weight", None):
            # Divide the odds by `token_positive_weight`, since the loss applies that weight again.
            scores["token_targets"] = (output.token_logits - torch.tensor(positive_weight).log()).sigmoid()
            scores["token_targets"][batch["paragraph_ids"] < 0] = IGNORE_INDEX
        columns, initial_columns = (
            [labels.index(label) for label in self.held_labels]
            for labels in (self.config.labels, initial_config.labels)
        )
        for name, values in scores.items():
            targets = batch[name][..., columns]
            batch[name][..., columns] = targets.where(targets != IGNORE_INDEX, values[..., initial_columns].cpu())
        return batch
