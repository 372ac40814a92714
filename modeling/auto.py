"""Importing this module registers the models with transformers' Auto classes, and exports them by class name."""

from pathlib import Path

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from .registry import MODELS
from .remote.configuration_base import SwaylensConfig
from .remote.modeling_base import SwaylensModel

for _model_type, _spec in MODELS.items():
    _model_class = globals()[_spec.class_name] = _spec.load_class()
    AutoConfig.register(_model_type, _model_class.config_class, exist_ok=True)
    AutoModel.register(_model_class.config_class, _model_class, exist_ok=True)
    AutoModelForSequenceClassification.register(_model_class.config_class, _model_class, exist_ok=True)


def read_config(checkpoint_directory: Path) -> SwaylensConfig:
    return AutoConfig.from_pretrained(checkpoint_directory, trust_remote_code=False)


def get_model_class(model_type: str) -> type[SwaylensModel]:
    """The class of a `config.model_type`, already registered with the Auto classes."""
    return MODELS[model_type].load_class()
