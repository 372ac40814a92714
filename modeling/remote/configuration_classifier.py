"""The configs of the models that classify a paragraph from one token's state."""

from dataclasses import field

from .configuration_base import SwaylensConfig


class ClassifierConfig(SwaylensConfig):
    model_type = "swaylens-classifier"

    head_dropout: float = 0.1
    #: The loss's weight on each label's positive examples; 1 for a label that is not listed.
    positive_weights: dict[str, float] = field(default_factory=dict)

    @property
    def positive_weight_list(self) -> list[float]:
        return [self.positive_weights.get(label, 1.0) for label in self.labels]


class SpanGuidedConfig(ClassifierConfig):
    model_type = "swaylens-span-guided"

    span_loss_weight: float = 0.5


ClassifierConfig.register_for_auto_class()
SpanGuidedConfig.register_for_auto_class()
