"""The operations that systems compose: creating a model, and running the training loop on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from random import Random
from typing import Any

import torch
from accelerate.utils import set_seed
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from swaylens.loading.encoders import get_special_token_ids, load_encoder
from swaylens.loading.pruning import KEPT_NEURONS_KEY, prune_feed_forward
from swaylens.remote.errors import SwaylensError
from swaylens.remote.modeling_base import SwaylensModel
from swaylens.remote.torch_detector import TorchDetector
from swaylens.techniques import GENRES, LABELS

from ..data import TrainingData, collect_labels
from ..examples import LabelledExample
from ..recipe import Recipe
from ..schedule import can_select_epoch
from .batches import LabelledEpoch
from .cpu_layers import use_cpu_layers
from .loop import fit
from .lora import attach_lora_adapter
from .pruning import select_neurons
from .retention import Retention
from .run import Run
from .state import Progress

# The names that BERT-like configs, DistilBERT and ModernBERT give their dropout rates.
_HIDDEN_DROPOUTS = ("hidden_dropout_prob", "dropout", "mlp_dropout")
_ATTENTION_DROPOUTS = ("attention_probs_dropout_prob", "attention_dropout")

#: Training documents, or a function that samples them for an epoch.
type Documents = Sequence[LabelledExample] | Callable[[Random], Sequence[LabelledExample]]


@dataclass
class TrainingResult:
    detector: TorchDetector
    progress: Progress
    #: The LoRA adapter and heads that turn the encoder into this model, if LoRA was used.
    adapter: dict[str, Tensor] = field(default_factory=dict)
    #: Models for comparison, by the subdirectory that they are saved in.
    ablations: dict[str, "TrainingResult"] = field(default_factory=dict)
    #: Whether only the heads of new labels were fitted, so that the recipe's schedule did not apply.
    is_encoder_frozen: bool = False


@dataclass(frozen=True)
class Stages:
    run: Run
    recipe: Recipe
    data: TrainingData
    #: The checkpoint that is being fine-tuned.
    initial_detector: TorchDetector | None = None
    #: Its adapter over the recipe's encoder, if training continues that instead of adding one.
    initial_adapter: dict[str, Tensor] = field(default_factory=dict)
    #: Whether the recipe left the epochs, the batch size and the learning rate to the amount of data.
    has_default_schedule: bool = False

    @property
    def standard_labels(self) -> tuple[str, ...]:
        return GENRES if self.recipe.is_document_classifier else LABELS

    @property
    def labels(self) -> list[str]:
        """The model's output labels: those of the training data, the teachers and `initial_detector`."""
        inherited = (
            self.initial_detector.config.labels if self.initial_detector and not self.recipe.replace_labels else []
        )
        label_set = collect_labels(self.data.train).union(inherited, self.data.distilled_labels)
        ordered = dict.fromkeys([*inherited, *self.standard_labels, *sorted(label_set)])
        return [label for label in ordered if label in label_set]

    def create_detector(
        self,
        model_class: type[SwaylensModel],
        labels: Sequence[str],
        *,
        module_prefix: str = "",
        **config_overrides: Any,
    ) -> TorchDetector:
        """A model on the recipe's encoder, or on that of `initial_detector` with its head rows for shared labels.

        `module_prefix` selects the modules of `initial_detector` to inherit, such as a cascade's `gate_`.
        """
        encoder, tokenizer = self._load_encoder(module_prefix)
        set_seed(self.recipe.seed)
        config = encoder.config
        max_length = min(tokenizer.model_max_length, config.max_position_embeddings)
        if self.recipe.window > max_length:
            raise SwaylensError(f"window is {self.recipe.window}, but the encoder reads {max_length} tokens at most")
        config.update({name: float(self.recipe.dropout) for name in _HIDDEN_DROPOUTS if hasattr(config, name)})
        config.update({n: float(self.recipe.attention_dropout) for n in _ATTENTION_DROPOUTS if hasattr(config, n)})
        model = model_class.from_encoder(
            encoder,
            id2label=dict(enumerate(labels)),
            label2id={label: row for row, label in enumerate(labels)},
            untrained_labels=[label for label in self.standard_labels if label not in labels],
            languages=self.data.languages or (self.initial_detector.config.languages if self.initial_detector else []),
            window=self.recipe.window,
            special_token_ids=get_special_token_ids(tokenizer),
            **config_overrides,
        )
        if self.initial_detector:
            _inherit_heads(model, self.initial_detector.model, module_prefix)
        return TorchDetector(model.to(self.run.accelerator.device).eval(), tokenizer, name=str(self.run.output))

    def train(
        self,
        stage: str,
        detector: TorchDetector,
        documents: Documents,
        score_dev: Callable[[TorchDetector], float],
        **recipe_overrides: Any,
    ) -> TrainingResult:
        """One stage with an adapter of its own."""
        with self.attach_adapter(detector) as adapter:
            progress = self.fit(stage, detector, documents, score_dev, **recipe_overrides)
        return TrainingResult(detector, progress, adapter)

    @contextmanager
    def attach_adapter(self, detector: TorchDetector) -> Iterator[dict[str, Tensor]]:
        """The stages that are fitted inside the block share one adapter."""
        with (
            attach_lora_adapter(detector.model, self.recipe.lora_rank, self.initial_adapter) as adapter,
            use_cpu_layers(detector.model),
        ):
            yield adapter
        if adapter and self._kept_neuron_indices is not None:
            adapter[KEPT_NEURONS_KEY] = self._kept_neuron_indices

    def fit(
        self,
        stage: str,
        detector: TorchDetector,
        documents: Documents,
        score_dev: Callable[[TorchDetector], float] | None,
        retention: Retention | None = None,
        **recipe_overrides: Any,
    ) -> Progress:
        """`recipe_overrides` apply to this stage only."""
        recipe = replace(self.recipe, **recipe_overrides)

        def plan_epoch(rng: Random) -> LabelledEpoch:
            epoch_documents = documents(rng) if callable(documents) else documents
            if not retention:
                return LabelledEpoch.plan(epoch_documents, detector.processor, recipe, rng)
            epoch = LabelledEpoch.plan(
                retention.sample_documents(epoch_documents, rng), detector.processor, recipe, rng
            )
            return replace(epoch, fill_targets=retention.fill_targets)

        score = partial(score_dev, detector) if score_dev else None
        return fit(
            self.run,
            detector.model,
            recipe,
            stage=stage,
            plan_epoch=plan_epoch,
            score_dev=score,
            keeps_last_epoch=self.has_default_schedule and not can_select_epoch(self.data),
        )

    @cached_property
    def _kept_neuron_indices(self) -> Tensor | None:
        """None unless the recipe's encoder is loaded and pruned."""
        if self.initial_detector or not self.recipe.intermediate_size:
            return self.initial_adapter.get(KEPT_NEURONS_KEY)

        def select_indices() -> list[list[int]]:
            encoder, tokenizer = load_encoder(self.recipe.encoder, layers=self.recipe.layers)
            return select_neurons(encoder.to(self.run.accelerator.device), tokenizer, self.data.train, self.recipe)

        return torch.tensor(self.run.load_or_compute_json("kept-neurons", select_indices), dtype=torch.int16)

    def _load_encoder(self, module_prefix: str) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
        if not self.initial_detector or self.initial_adapter:
            encoder, tokenizer = load_encoder(self.recipe.encoder, layers=self.recipe.layers)
            if self._kept_neuron_indices is not None:
                prune_feed_forward(encoder, self._kept_neuron_indices)
            return encoder, tokenizer
        initial_model = self.initial_detector.model
        encoder = getattr(initial_model, f"{module_prefix}backbone", initial_model.backbone)
        return encoder, self.initial_detector.tokenizer


def _inherit_heads(model: SwaylensModel, initial_model: SwaylensModel, module_prefix: str) -> None:
    labels, initial_labels = model.config.labels, initial_model.config.labels
    row_mapping = {row: initial_labels.index(label) for row, label in enumerate(labels) if label in initial_labels}
    for name, head in model.named_children():
        source = getattr(initial_model, module_prefix + name, None)
        if source is None or isinstance(head, PreTrainedModel):
            continue
        if module_prefix + name in initial_model.label_heads:
            head.copy_rows(source, row_mapping)
        else:
            head.load_state_dict(source.state_dict())
