"""The tagger's config."""

from .configuration_base import SwaylensConfig
from .settings import TaggerSettings


class TaggerConfig(TaggerSettings, SwaylensConfig):
    model_type = "swaylens-tagger"

    #: Whether each token's embedding also tells how often its word and phrase recur in the article.
    repetition_input: bool = False
    token_loss_weight: float = 3.0
    token_positive_weight: float = 4.0
    #: Fitted on dev, so that a score is the chance that annotators would agree.
    logit_scale: float = 1.0
    logit_offset: float = 0.0

    def reset_calibration_and_metrics(self) -> None:
        super().reset_calibration_and_metrics()
        self.logit_scale, self.logit_offset = 1.0, 0.0


TaggerConfig.register_for_auto_class()
