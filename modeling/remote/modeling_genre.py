"""The genre classifier. It scores one window; the detector averages an article's windows."""

from torch import Tensor

from .configuration_genre import GenreConfig
from .modeling_classifier import ClassifierModel


class GenreModel(ClassifierModel):
    config_class = GenreConfig

    def pool_states(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        if not self.config.mean_pooling:
            return super().pool_states(states, attention_mask)
        return (states * attention_mask[..., None]).sum(1) / attention_mask.sum(1, keepdim=True)


GenreModel.register_for_auto_class()
