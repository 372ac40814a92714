"""Records as one self-contained HTML file, which loads no resource and runs no script."""

from collections.abc import Iterable
from typing import TextIO

from swaylens.remote.records import Record

from ..templates import get_environment
from . import ModelScoresGetter


def write_html(records: Iterable[Record], output: TextIO, *, get_model_scores: ModelScoresGetter) -> None:
    template = get_environment().get_template("report.html")
    output.writelines(template.generate(records=records, get_model_scores=get_model_scores))
