"""Corpora, the training loop, recipes, metrics and calibration."""

from .api import evaluate, fine_tune

__all__ = ["evaluate", "fine_tune"]
