"""The default model: one sigmoid per technique on every token, pooled into paragraph scores."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from transformers import initialization

from .configuration_tagger import TaggerConfig
from .heads import HeadOutputs, ModelInputs, compute_masked_bce
from .modeling_base import SwaylensModel
from .repetition import REPETITION_LEVEL_COUNT

# Few tokens lie in a span; this bias starts the model at that prior.
_INITIAL_TOKEN_BIAS = -5.0
_EMPTY_PARAGRAPH_LOGIT = -20.0


class TaggerModel(SwaylensModel):
    config_class = TaggerConfig
    label_heads = ("token_head", "paragraph_head")

    def __init__(self, config: TaggerConfig) -> None:
        super().__init__(config)
        self.backbone = self.build_backbone()
        self.token_head = self.build_head(initial_bias=_INITIAL_TOKEN_BIAS)
        self.paragraph_head = self.build_head()
        if config.repetition_input:
            embedding_size = self.backbone.get_input_embeddings().embedding_dim
            self.repetition_embedding = nn.Embedding(REPETITION_LEVEL_COUNT, embedding_size, padding_idx=0)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is getattr(self, "repetition_embedding", None):
            initialization.zeros_(module.weight)  # Training starts from the encoder's own embeddings.

    def compute_logits(self, inputs: ModelInputs) -> HeadOutputs:
        """A paragraph's logit is its largest token logit plus a linear layer on its mean state."""
        paragraph_ids, paragraph_count = inputs.paragraph_ids, inputs.paragraph_count
        if self.config.repetition_input:
            levels = torch.zeros_like(paragraph_ids) if inputs.repetition_ids is None else inputs.repetition_ids
            embeddings = inputs.inputs_embeds
            if embeddings is None:
                embeddings = self.get_input_embeddings()(inputs.input_ids)
            inputs = replace(inputs, input_ids=None, inputs_embeds=embeddings + self.repetition_embedding(levels))
        encoder_output = self.run_encoder(inputs)
        states = encoder_output.last_hidden_state
        token_logits = self.token_head(states)

        is_text = paragraph_ids >= 0
        index = paragraph_ids[is_text][:, None].expand(-1, self.config.num_labels)
        empty = token_logits.new_full((paragraph_count, self.config.num_labels), _EMPTY_PARAGRAPH_LOGIT)
        max_logits = empty.scatter_reduce(0, index, token_logits[is_text], "amax", include_self=False)
        # The mean of a linear layer's outputs is that layer on the mean state, and cheaper to gather.
        mean_logits = torch.zeros_like(empty).scatter_reduce(
            0, index, self.paragraph_head(states)[is_text], "mean", include_self=False
        )
        return HeadOutputs({"logits": max_logits + mean_logits}, {"token_logits": token_logits}, encoder_output)

    def compute_loss(self, outputs: HeadOutputs, labels: Tensor, token_targets: Tensor | None) -> Tensor:
        loss = compute_masked_bce(outputs.by_paragraph["logits"], labels)
        if token_targets is None:
            return loss
        return loss + self.config.token_loss_weight * compute_masked_bce(
            outputs.by_token["token_logits"], token_targets, positive_weight=self.config.token_positive_weight
        )

    def calibrate_logits(self, logits: Tensor) -> Tensor:
        return self.config.calibrate_logits(logits)


TaggerModel.register_for_auto_class()
