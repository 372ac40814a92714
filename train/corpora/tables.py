"""Labelled rows that a Python caller passes: a list, a DataFrame, an Arrow table or a `datasets.Dataset`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from swaylens.formats.readers import ReadOptions
from swaylens.formats.readers.rows import normalize_row
from swaylens.remote.errors import SwaylensError
from swaylens.remote.inputs import iterate_table_rows

from .corpus import Corpus
from .rows import parse_labelled_rows


class LabelledTable(NamedTuple):
    #: It stands for a file name in messages and on the card.
    name: str
    table: Any

    def read_corpus(self, labels: tuple[str, ...], read_options: ReadOptions | None, *, genre: bool) -> Corpus:
        rows = []
        for index, value in enumerate(_iterate_rows(self.table)):
            row = normalize_row(_to_builtin(value), read_options or ReadOptions())
            if isinstance(row, SwaylensError):
                raise SwaylensError(f"{self.name}, row {index}: {row}")
            # pandas and datasets load an empty cell, which means no technique, as a missing value.
            if hasattr(self.table, "shape") and (name := "labels" if "labels" in row else "label") in row:
                row[name] = "" if row[name] is None else row[name]
            rows.append((f"row {index}", row))
        return parse_labelled_rows(Path(self.name), rows, labels, genre=genre)


def _iterate_rows(table: Any) -> Iterable[Any]:
    if isinstance(table, Mapping):
        raise SwaylensError(f"expected rows, not a mapping with the keys {list(table)!r:.80}; pass one split")
    if hasattr(table, "features"):
        return (_decode_class_labels(row, table.features) for row in table.with_format(None))
    return iterate_table_rows(table)


def _decode_class_labels(value: Any, feature: Any) -> Any:
    """`value` with the indices of each `datasets.ClassLabel` in it replaced by their names."""
    if isinstance(value, list):
        return [_decode_class_labels(item, getattr(feature, "feature", None)) for item in value]
    if isinstance(value, dict) and isinstance(feature, Mapping):
        return {name: _decode_class_labels(item, feature.get(name)) for name, item in value.items()}
    if value is not None and hasattr(feature, "int2str"):
        if value < 0:
            raise SwaylensError("the dataset has unlabelled rows (class -1); filter them out")
        return feature.int2str(value)
    return value


def _to_builtin(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _to_builtin(item) for name, item in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(map(_to_builtin, value)) if isinstance(value, list | tuple | set) else value
