"""Rates of techniques in a corpus: by group, with intervals, and corrected for the model's errors."""

from .report import Report, build_report
from .sampling import draw_sample

__all__ = ["Report", "build_report", "draw_sample"]
