"""Bangerter et al.'s cascade (SemEval-2023): a binary gate, then a classifier that also reads keywords."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from .configuration_cascade import CascadeConfig
from .heads import HeadOutputs, ModelInputs, compute_masked_bce, compute_masked_cross_entropy
from .modeling_base import SwaylensModel


class CascadeModel(SwaylensModel):
    config_class = CascadeConfig
    label_heads = ("head",)

    def __init__(self, config: CascadeConfig) -> None:
        super().__init__(config)
        self.gate_backbone = self.build_backbone()
        self.gate_head = self.build_head(1)
        self.backbone = self.build_backbone()
        self.head = self.build_head()
        self.dropout = nn.Dropout(config.head_dropout)
        self.post_init()

    def compute_logits(self, inputs: ModelInputs) -> HeadOutputs:
        """Rows are `[CLS] keywords [SEP] paragraph [SEP]`, or `[CLS] paragraph [SEP]`.

        The sigmoid of `logits` is the classifier's softmax where the gate is open, and 0 where it is closed.
        """
        input_ids = inputs.input_ids
        # The gate has embeddings of its own, and passes no gradient: it reads the nearest tokens.
        if input_ids is None:
            assert inputs.inputs_embeds is not None
            input_ids = torch.cdist(inputs.inputs_embeds.float(), self.get_input_embeddings().weight.float()).argmin(-1)
        padded_ids = input_ids.masked_fill(inputs.attention_mask == 0, self.config.special_token_ids[-1])
        gate_ids, gate_mask = self._remove_keywords(padded_ids)
        gate_states = self.gate_backbone(input_ids=gate_ids, attention_mask=gate_mask).last_hidden_state
        gate_logits = self.gate_head(self.dropout(gate_states[:, 0]))
        is_open = gate_logits[:, 0] >= 0

        needs_all_rows = inputs.output_hidden_states or inputs.output_attentions or inputs.position_ids is not None
        rows = is_open
        if needs_all_rows or inputs.has_labels or inputs.input_ids is None:
            rows = torch.ones_like(is_open)
        else:
            inputs = replace(inputs, input_ids=input_ids[rows], attention_mask=inputs.attention_mask[rows])
        class_logits, encoder_output = gate_logits.new_zeros(len(input_ids), self.config.num_labels), None
        if rows.any():
            encoder_output = self.run_encoder(inputs)
            class_logits[rows] = self.head(self.dropout(encoder_output.last_hidden_state[:, 0]))
        logits = torch.logit(class_logits.softmax(-1) * is_open[:, None], eps=1e-7)
        by_paragraph = {"logits": logits, "gate_logits": gate_logits, "class_logits": class_logits}
        return HeadOutputs(by_paragraph, encoder_output=encoder_output)

    def compute_loss(self, outputs: HeadOutputs, labels: Tensor, token_targets: Tensor | None) -> Tensor:
        gate_loss = compute_masked_bce(outputs.by_paragraph["gate_logits"], labels.amax(-1, keepdim=True))
        return gate_loss + compute_masked_cross_entropy(outputs.by_paragraph["class_logits"], labels)

    def _remove_keywords(self, input_ids: Tensor) -> tuple[Tensor, Tensor]:
        """The gate's input, `[CLS] paragraph [SEP]`, and its attention mask."""
        _, separator, padding = self.config.special_token_ids
        is_separator = input_ids == separator
        shift = torch.where(is_separator.sum(-1) > 1, is_separator.int().argmax(-1), 0)
        columns = torch.arange(input_ids.shape[1], device=input_ids.device)
        source = columns + shift[:, None] * (columns > 0)
        shifted = nn.functional.pad(input_ids, (0, len(columns)), value=padding).gather(1, source)
        return shifted, (shifted != padding).long()


CascadeModel.register_for_auto_class()
