"""The genre classifiers' config."""

from dataclasses import field

from .configuration_classifier import ClassifierConfig
from .settings import GenreSettings


class GenreConfig(GenreSettings, ClassifierConfig):
    model_type = "swaylens-genre"

    problem_type: str = "single_label_classification"
    mean_pooling: bool = True
    #: Lower-case words that are removed before the model reads the article.
    blacklist: list[str] = field(default_factory=list)
    #: Chosen on dev. An article's logits are multiplied by the scale, and each genre's offset is added.
    logit_scale: float = 1.0
    logit_offsets: dict[str, float] = field(default_factory=dict)

    def reset_calibration_and_metrics(self) -> None:
        super().reset_calibration_and_metrics()
        self.logit_scale, self.logit_offsets = 1.0, {}


GenreConfig.register_for_auto_class()
