"""The registry of model classes. It imports them on demand, so that the int8 path starts without torch."""

from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .remote.modeling_base import SwaylensModel


class ModelSpec(NamedTuple):
    #: The module in `remote/` that defines the class.
    module_name: str
    class_name: str
    #: The torch-free config of the int8 path, as `module:class`. None if the model has no int8 graph.
    int8_config: str | None = None

    def load_class(self) -> "type[SwaylensModel]":
        return getattr(import_module(f"swaylens.remote.{self.module_name}"), self.class_name)

    def load_int8_config_class(self) -> type | None:
        return resolve_name(self.int8_config) if self.int8_config else None


#: By `config.model_type`.
MODELS = {
    "swaylens-tagger": ModelSpec("modeling_tagger", "TaggerModel", "swaylens.int8.configs:Int8TaggerConfig"),
    "swaylens-classifier": ModelSpec("modeling_classifier", "ClassifierModel"),
    "swaylens-span-guided": ModelSpec("modeling_span_guided", "SpanGuidedModel"),
    "swaylens-cascade": ModelSpec("modeling_cascade", "CascadeModel"),
    "swaylens-genre": ModelSpec("modeling_genre", "GenreModel", "swaylens.int8.configs:Int8GenreConfig"),
}
