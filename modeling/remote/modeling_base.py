"""The base of all models: transformers' interface, the encoder, saving and changing labels."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel, initialization

from .configuration_base import SwaylensConfig
from .heads import Head, HeadOutputs, ModelInputs, SwaylensOutput
from .long_rows import RowWindows

TASK = "persuasion-detection"
# Of a larger tensor, only a sample is compared to detect a change of weights, so that it takes a millisecond.
_MAX_COMPARED_TENSOR_SIZE = 2**16
_WEIGHT_SAMPLE_SIZE = 512


class SwaylensModel(PreTrainedModel):
    """Base class. Subclasses build their layers, call `post_init()`, and compute their logits and their loss."""

    config_class: type[SwaylensConfig] = SwaylensConfig
    _supports_sdpa = True
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False
    #: The layers that have one row per label.
    label_heads: tuple[str, ...] = ()

    def __init__(self, config: SwaylensConfig) -> None:
        super().__init__(config)
        # register_for_auto_class names one Auto class and no pipeline; a checkpoint needs them all.
        config.auto_map = {
            "AutoConfig": _get_class_reference(type(config)),
            "AutoModel": _get_class_reference(type(self)),
            "AutoModelForSequenceClassification": _get_class_reference(type(self)),
        }
        config.custom_pipelines = {TASK: {"impl": "pipeline.PersuasionPipeline", "pt": ["AutoModel"]}}
        config.head_labels = config.head_labels or config.labels
        # The weights that the config's thresholds and scores belong to. None until the model is loaded or saved.
        self._weight_sample: Tensor | None = None

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        *,
        labels: Tensor | None = None,
        token_targets: Tensor | None = None,
        paragraph_ids: Tensor | None = None,
        repetition_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        position_ids: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        return_dict: bool | None = None,
    ) -> Any:
        """Returns a `SwaylensOutput`.

        Args:
            labels: (paragraphs, labels) of 0, 1 or -100 for unknown. A single-label model also takes class indices.
            token_targets: (rows, tokens, labels), likewise, for the models that find spans.
            paragraph_ids: (rows, tokens). The paragraph of each token, counted from 0 through the batch, or -1 for
                none. Without it each row is one paragraph, and a row longer than the window is read in several.
            repetition_ids: (rows, tokens), from `compute_repetition_levels`. Without it no word recurs.
            token_type_ids: Accepted because BERT's tokenizers return it. Every token has type 0, as in training.
        """
        tokens = inputs_embeds if input_ids is None else input_ids
        if tokens is None or (input_ids is not None and inputs_embeds is not None):
            raise ValueError("pass exactly one of input_ids and inputs_embeds")
        if labels is not None:
            self.discard_outdated_metrics()
        config = self.config
        if attention_mask is None:
            attention_mask = torch.ones(tokens.shape[:2], dtype=torch.long, device=tokens.device)
        inputs = ModelInputs(
            input_ids=input_ids,
            inputs_embeds=inputs_embeds,
            attention_mask=attention_mask,
            paragraph_ids=self._build_paragraph_ids(input_ids, attention_mask)
            if paragraph_ids is None
            else paragraph_ids,
            paragraph_count=len(tokens) if paragraph_ids is None else int(paragraph_ids.max()) + 1,
            repetition_ids=repetition_ids,
            position_ids=position_ids,
            has_labels=labels is not None,
            output_hidden_states=config.output_hidden_states if output_hidden_states is None else output_hidden_states,
            output_attentions=config.output_attentions if output_attentions is None else output_attentions,
        )
        is_too_long = paragraph_ids is None and tokens.shape[1] > config.window
        outputs = self._compute_windowed_logits(inputs) if is_too_long else self.compute_logits(inputs)
        output = SwaylensOutput(
            loss=None if labels is None else self.compute_loss(outputs, labels, token_targets),
            logits=self.calibrate_logits(outputs.by_paragraph["logits"]),
            token_logits=outputs.by_token.get("token_logits"),
            hidden_states=getattr(outputs.encoder_output, "hidden_states", None),
            attentions=getattr(outputs.encoder_output, "attentions", None),
        )
        return output if (config.return_dict if return_dict is None else return_dict) else output.to_tuple()

    def compute_logits(self, inputs: ModelInputs) -> HeadOutputs:
        raise NotImplementedError

    def compute_loss(self, outputs: HeadOutputs, labels: Tensor, token_targets: Tensor | None) -> Tensor:
        raise NotImplementedError

    def calibrate_logits(self, logits: Tensor) -> Tensor:
        return logits

    def run_encoder(self, inputs: ModelInputs) -> Any:
        attention = self.backbone.config._attn_implementation
        if inputs.output_attentions:  # The fused kernels do not return the weights.
            self.backbone.set_attn_implementation("eager")
        try:
            return self.backbone(
                input_ids=inputs.input_ids,
                inputs_embeds=inputs.inputs_embeds,
                attention_mask=inputs.attention_mask,
                position_ids=inputs.position_ids,
                output_hidden_states=inputs.output_hidden_states,
                output_attentions=inputs.output_attentions,
                return_dict=True,
            )
        finally:
            if inputs.output_attentions:
                self.backbone.set_attn_implementation(attention)

    def _compute_windowed_logits(self, inputs: ModelInputs) -> HeadOutputs:
        config, shape = self.config, inputs.attention_mask.shape
        if inputs.output_attentions or inputs.position_ids is not None:
            raise ValueError(f"output_attentions and position_ids need rows of at most {config.window} tokens")
        windows = RowWindows.from_attention_mask(
            inputs.attention_mask, config.window, first_window_only=config.first_window_only
        )
        split_inputs: dict[str, Any] = {
            name: windows.split_tokens(values)
            for name in ("input_ids", "inputs_embeds", "repetition_ids")
            if (values := getattr(inputs, name)) is not None
        }
        window_indices = torch.arange(len(windows.rows), device=windows.rows.device)
        outputs = self.compute_logits(
            replace(
                inputs,
                **split_inputs,
                attention_mask=windows.attention_mask,
                paragraph_ids=torch.where(windows.is_scored, window_indices[:, None], -1),
                paragraph_count=len(window_indices),
            )
        )
        hidden_states = getattr(outputs.encoder_output, "hidden_states", None)
        return HeadOutputs(
            {
                name: windows.pool_windows(logits, use_mean=config.is_document_classifier)
                for name, logits in outputs.by_paragraph.items()
            },
            {name: windows.merge_tokens(logits, shape) for name, logits in outputs.by_token.items()},
            SwaylensOutput(
                hidden_states=hidden_states and tuple(windows.merge_tokens(h, shape) for h in hidden_states)
            ),
        )

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.backbone.set_input_embeddings(value)

    def resize_token_embeddings(self, *arguments: Any, **options: Any) -> nn.Module:
        for backbone in self._list_backbones():
            backbone.resize_token_embeddings(*arguments, **options)
        self.config.encoder_config.vocab_size = self.backbone.config.vocab_size
        return self.get_input_embeddings()

    def discard_outdated_metrics(self) -> None:
        """Reset the config's thresholds and scores if the weights have changed, whichever trainer changed them."""
        if self._weight_sample is not None:
            sample = self._sample_weights()
            if not sample.equal(self._weight_sample.to(sample)):  # A cast to another dtype is no change.
                if revision := self.config.weights_hash:
                    self.config.training_record["parent"] = {"revision": revision, "used_other_trainer": True}
                self.config.reset_calibration_and_metrics()
                self._weight_sample = sample

    def _sample_weights(self) -> Tensor:
        samples = [
            weight.detach().flatten()[:: 1 if size <= _MAX_COMPARED_TENSOR_SIZE else size // _WEIGHT_SAMPLE_SIZE | 1]
            for weight in self.parameters()
            if (size := weight.numel()) and not weight.is_meta
        ]
        return torch.cat([sample.to(samples[0]) for sample in samples]) if samples else torch.empty(0)

    @classmethod
    def from_pretrained(cls, *arguments: Any, **options: Any) -> Any:
        """As usual, except that a new `id2label` keeps heads by their labels' names, not their indices."""
        options.setdefault("use_kernels", False)  # On a GPU, transformers would download and run code from the Hub.
        loaded = super().from_pretrained(*arguments, **options)
        model = loaded[0] if options.get("output_loading_info") else loaded
        if model.config.labels != model.config.head_labels:
            model.set_labels(model.config.labels)
        model._weight_sample = model._sample_weights()
        return loaded

    def set_labels(self, labels: Sequence[str]) -> None:
        """Predict `labels` from now on. Those that the model had keep their weights; the rest are initialized."""
        config, labels = self.config, list(labels)
        source_rows = {
            row: config.head_labels.index(name) for row, name in enumerate(labels) if name in config.head_labels
        }
        for name in self.label_heads:
            old_head = self.get_submodule(name)
            new_head = Head(old_head.in_features, len(labels), initial_bias=old_head.initial_bias).to(old_head.weight)
            self._init_weights(new_head)
            new_head.copy_rows(old_head, source_rows)
            self.set_submodule(name, new_head)
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: row for row, label in enumerate(labels)}
        config.untrained_labels = [name for name in config.untrained_labels if name not in labels]
        config.head_labels = labels
        config.reset_calibration_and_metrics()

    def save_pretrained(self, save_directory: str | Path, *arguments: Any, **options: Any) -> None:
        self.discard_outdated_metrics()
        # Labels that were renamed in place stay with their heads.
        self.config.head_labels = self.config.labels
        digest = hashlib.sha256()
        for _, weight in sorted(self.state_dict().items()):
            digest.update(weight.cpu().reshape(-1).view(torch.uint8).numpy())
        self.config.weights_hash = digest.hexdigest()[:16]
        self._weight_sample = self._sample_weights()
        super().save_pretrained(save_directory, *arguments, **options)
        # safetensors creates its files with mode 0600, whatever the umask.
        if (config_path := Path(save_directory, "config.json")).exists():
            for path in config_path.parent.glob("model*.safetensors"):
                shutil.copymode(config_path, path)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, Head):
            initialization.constant_(module.bias, module.initial_bias)

    @classmethod
    def from_encoder(cls, encoder: PreTrainedModel, **config_overrides: Any) -> Self:
        """A model with `encoder`'s weights and new heads. `config_overrides` go to the config."""
        model = cls(cls.config_class(**{"encoder_config": encoder.config.to_dict(), **config_overrides}))
        weights = encoder.state_dict()
        for backbone in model._list_backbones():
            backbone.load_state_dict({name: weights[name] for name in backbone.state_dict()})
        return model

    @staticmethod
    def get_pipeline_class() -> type:
        # Saving copies only the files that this one imports, so this import keeps the pipeline's.
        from .pipeline import PersuasionPipeline

        return PersuasionPipeline

    def build_backbone(self) -> PreTrainedModel:
        backbone = AutoModel.from_config(self.config.encoder_config)
        if hasattr(backbone, "pooler"):
            backbone.pooler = None  # Unused parameters crash distributed training.
        return backbone

    def build_head(self, output_count: int | None = None, *, initial_bias: float = 0.0) -> Head:
        """By default with one output per stored label."""
        size = output_count or len(self.config.head_labels)
        return Head(self.config.encoder_config.hidden_size, size, initial_bias=initial_bias)

    def _list_backbones(self) -> list[PreTrainedModel]:
        return [module for module in self.children() if isinstance(module, PreTrainedModel)]

    def _build_paragraph_ids(self, input_ids: Tensor | None, attention_mask: Tensor) -> Tensor:
        """Paragraph ids for plain tokenizer output: the row's index, and -1 on special tokens."""
        if input_ids is None:  # Embeddings do not show which tokens are special, so take the first and the last.
            positions = attention_mask.cumsum(1)
            is_special = (positions <= 1) | (positions == positions[:, -1:])
        else:
            is_special = torch.isin(input_ids, input_ids.new_tensor(self.config.special_token_ids))
        rows = torch.arange(len(attention_mask), device=attention_mask.device)
        return torch.where(is_special, -1, rows[:, None])


def _get_class_reference(cls: type) -> str:
    return f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}"
