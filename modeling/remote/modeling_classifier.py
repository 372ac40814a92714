"""The plain classifier: a linear layer on the first token's state."""

from torch import Tensor, nn

from .configuration_classifier import ClassifierConfig
from .heads import HeadOutputs, ModelInputs, compute_masked_bce, compute_masked_cross_entropy
from .modeling_base import SwaylensModel


class ClassifierModel(SwaylensModel):
    config_class = ClassifierConfig
    label_heads = ("head",)

    def __init__(self, config: ClassifierConfig) -> None:
        super().__init__(config)
        self.backbone = self.build_backbone()
        self.dropout = nn.Dropout(config.head_dropout)
        self.head = self.build_head()
        self.post_init()

    def compute_logits(self, inputs: ModelInputs) -> HeadOutputs:
        """Each row is one paragraph."""
        encoder_output = self.run_encoder(inputs)
        pooled_states = self.pool_states(encoder_output.last_hidden_state, inputs.attention_mask)
        return HeadOutputs({"logits": self.head(self.dropout(pooled_states))}, encoder_output=encoder_output)

    def compute_loss(self, outputs: HeadOutputs, labels: Tensor, token_targets: Tensor | None) -> Tensor:
        logits = outputs.by_paragraph["logits"]
        if self.config.is_single_label:
            return compute_masked_cross_entropy(logits, labels)
        return compute_masked_bce(logits, labels, positive_weight=self.config.positive_weight_list)

    def pool_states(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        return states[:, 0]


ClassifierModel.register_for_auto_class()
