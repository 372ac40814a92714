"""Baraniak and Sydow's network (SemEval-2023): the first token of a predicted span feeds the classifier."""

import torch
from torch import Tensor, nn

from .configuration_classifier import SpanGuidedConfig
from .heads import IGNORE_INDEX, HeadOutputs, ModelInputs, compute_masked_bce
from .modeling_base import SwaylensModel

_OUTSIDE, _INSIDE = 0, 1


class SpanGuidedModel(SwaylensModel):
    config_class = SpanGuidedConfig
    label_heads = ("head",)

    def __init__(self, config: SpanGuidedConfig) -> None:
        super().__init__(config)
        self.backbone = self.build_backbone()
        self.dropout = nn.Dropout(config.head_dropout)
        self.span_head = self.build_head(2)
        self.head = self.build_head()
        self.post_init()

    def compute_logits(self, inputs: ModelInputs) -> HeadOutputs:
        """Each row is one paragraph. Spans do not tell techniques apart, so every label has the same `token_logits`."""
        encoder_output = self.run_encoder(inputs)
        states = self.dropout(encoder_output.last_hidden_state)
        tag_logits = self.span_head(states)
        rows = torch.arange(len(states), device=states.device)
        logits = self.head(states[rows, find_first_span_token(tag_logits, inputs.paragraph_ids >= 0)])
        inside = tag_logits[..., _INSIDE] - tag_logits[..., _OUTSIDE]
        token_logits = inside[..., None].expand(-1, -1, self.config.num_labels)
        return HeadOutputs({"logits": logits}, {"token_logits": token_logits, "tag_logits": tag_logits}, encoder_output)

    def compute_loss(self, outputs: HeadOutputs, labels: Tensor, token_targets: Tensor | None) -> Tensor:
        config, tag_logits = self.config, outputs.by_token["tag_logits"]
        if token_targets is None:
            token_targets = torch.full_like(tag_logits, IGNORE_INDEX)
        # Inside a span of any technique; IGNORE_INDEX only where every technique is.
        tags = token_targets.amax(-1).long()
        span_loss = nn.functional.cross_entropy(tag_logits.transpose(1, 2), tags, reduction="sum")
        span_loss = span_loss / (tags != IGNORE_INDEX).sum().clamp(min=1)
        logits = outputs.by_paragraph["logits"]
        label_loss = compute_masked_bce(logits, labels, positive_weight=config.positive_weight_list)
        return config.span_loss_weight * span_loss + label_loss / config.num_labels


def find_first_span_token(tag_logits: Tensor, is_text: Tensor) -> Tensor:
    """(rows,) the first text token that (rows, tokens, 2) `tag_logits` put inside a span, or else 0."""
    inside = (tag_logits.argmax(-1) == _INSIDE) & is_text
    return inside.int().argmax(-1)


SpanGuidedModel.register_for_auto_class()
