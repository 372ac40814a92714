"""Find persuasion techniques in news.

>>> swaylens.load("en")("Only a fool would trust these crooks.")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .registry import MODELS

if TYPE_CHECKING:
    from .explain.explainer import Explainer as Explainer
    from .loading.checkpoints import load_checkpoint as load_checkpoint
    from .loading.detectors import load as load
    from .remote.detector import Detector as Detector
    from .remote.documents import Document as Document
    from .remote.errors import SwaylensError as SwaylensError
    from .remote.records import Record as Record
    from .suite import Suite as Suite

# Importing torch takes seconds, so each name is imported on first use.
_MODULE_BY_NAME = {
    "Detector": ".remote.detector",
    "Document": ".remote.documents",
    "Explainer": ".explain.explainer",
    "Record": ".remote.records",
    "Suite": ".suite",
    "SwaylensError": ".remote.errors",
    "load": ".loading.detectors",
    "load_checkpoint": ".loading.checkpoints",
    **{spec.class_name: ".auto" for spec in MODELS.values()},
}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_NAME[name], __name__), name)
