"""The words that drive each technique, as CSV."""

from collections.abc import Iterable
from typing import TextIO

from swaylens.explain.top_words import TopWord, compute_top_words
from swaylens.remote.records import Record

from .csv import write_csv_rows


def write_top_words(records: Iterable[Record], output: TextIO) -> None:
    write_csv_rows(TopWord._fields, compute_top_words(records), output)
