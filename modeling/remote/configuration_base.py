"""What every swaylens checkpoint records about itself."""

from dataclasses import field
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig

from .errors import SwaylensError
from .settings import Settings

FORMAT_VERSION = 3


class SwaylensConfig(Settings, PreTrainedConfig):
    """The config fields that all models share. `docs/checkpoints.md` describes each field."""

    sub_configs: ClassVar[dict[str, Any]] = {"encoder_config": AutoConfig}
    keys_to_ignore_at_inference: ClassVar[list[str]] = ["token_logits", "hidden_states", "attentions"]

    encoder_config: Any = None
    format_version: int = FORMAT_VERSION
    weights_hash: str | None = None
    problem_type: str = "multi_label_classification"
    head_labels: list[str] = field(default_factory=list)
    window: int = 256
    first_window_only: bool = False
    strip_punctuation: bool = False
    special_token_ids: list[int] = field(default_factory=list)
    threshold: float = 0.5
    language_thresholds: dict[str, float] = field(default_factory=dict)
    threshold_factors: dict[str, float] = field(default_factory=dict)
    precision_curves: dict[str, Any] = field(default_factory=dict)
    span_threshold: float = 0.5
    span_share: float = 1.0
    clause_labels: list[str] = field(default_factory=list)
    merges_duplicates: bool = False
    untrained_labels: list[str] = field(default_factory=list)
    languages: list[str] = field(default_factory=list)
    training_record: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    audits: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise SwaylensError(
                f"this checkpoint has format version {self.format_version}, and this swaylens reads up to "
                f"{FORMAT_VERSION}: upgrade swaylens"
            )
        self.format_version = FORMAT_VERSION  # The fields that an older one lacks change nothing by default.
        if isinstance(self.encoder_config, dict):
            self.encoder_config = AutoConfig.for_model(**self.encoder_config)
        super().__post_init__(**kwargs)

    def reset_calibration_and_metrics(self) -> None:
        """Reset the thresholds, scores and hash, which are invalid once the weights or labels change."""
        defaults = type(self)
        for name in ("threshold", "span_threshold", "span_share", "merges_duplicates"):
            setattr(self, name, getattr(defaults, name))
        self.language_thresholds, self.threshold_factors, self.precision_curves = {}, {}, {}
        self.scores, self.audits, self.weights_hash, self.clause_labels = {}, {}, None, []
