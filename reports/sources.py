"""Records and labelled rows from files, Python objects or DataFrames."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, cast

from swaylens.formats.readers import add_error_location, read_lines, read_rows
from swaylens.formats.readers.discovery import is_ignored_name
from swaylens.formats.readers.registry import PARQUET, get_input_format
from swaylens.remote.errors import SwaylensError
from swaylens.remote.inputs import get_column_names, iterate_table_rows
from swaylens.remote.records import Record

#: A path, a mapping, a DataFrame, or an iterable of paths and mappings.
type Source = str | PathLike[str] | Iterable[Any]


class RecordSource:
    """Findings that can be read twice, so that a report keeps no text in memory between its two passes."""

    def __init__(self, source: Source) -> None:
        self._items = _list_items(source)
        self._piped_lines: dict[Path, list[str]] = {}

    def iterate_entries(self) -> Iterator[tuple[str, str | Mapping[str, Any]]]:
        """Yield each record's location, with the record or its line of JSON."""
        for item_number, item in enumerate(self._items, 1):
            if not isinstance(item, Path):
                yield f"record {item_number}", item
                continue
            if item.is_dir() or get_input_format(item) is PARQUET:
                yield from _iterate_parquet_entries(item)
                continue
            if item.with_name(f".{item.name}.progress").exists():
                raise SwaylensError(f"{item} is unfinished; run its `predict` command again to complete it")
            with add_error_location(item):
                if not item.is_file() and item not in self._piped_lines:
                    self._piped_lines[item] = list(read_lines(item))
                lines = self._piped_lines[item] if item in self._piped_lines else read_lines(item)
                for line_number, line in enumerate(lines, 1):
                    if not line.isspace() and line:
                        yield f"{item}, line {line_number}", line

    def fetch_records(self, positions: Collection[int]) -> Iterator[tuple[int, Record]]:
        """Yield the records at `positions` of `iterate_entries`, without parsing the others."""
        for position, (_, entry) in zip(range(max(positions, default=-1) + 1), self.iterate_entries(), strict=False):
            if position in positions:
                yield position, parse_record(entry)


def _iterate_parquet_entries(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the records of a file, or of the files under a directory, that has the output of `BatchPredictor`."""
    from swaylens.formats.readers.file_types.parquet import read_record_cells

    file_paths = sorted(filter(Path.is_file, path.rglob("*.parquet"))) if path.is_dir() else [path]
    # A hidden directory may be the temporary output of an interrupted run.
    file_paths = [item for item in file_paths if not any(map(is_ignored_name, item.relative_to(path).parts))]
    if not file_paths:
        raise SwaylensError(f"{path}: no .parquet files in this directory; name JSON Lines files individually")
    for file_path in file_paths:
        with add_error_location(file_path), file_path.open("rb") as stream:
            yield from ((f"{file_path}, {location}", cell) for location, cell in read_record_cells(stream))


def parse_record(entry: str | Mapping[str, Any]) -> Record:
    return cast(Record, json.loads(entry.removeprefix("\ufeff")) if isinstance(entry, str) else entry)


def iterate_rows(source: Source, name: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield each row with its location. `name` stands for the file name of rows that are in memory."""
    for item_number, item in enumerate(_list_items(source), 1):
        if isinstance(item, Path):
            yield from ((f"{item}, {location}", row) for location, row in read_rows(item, None))
        else:
            yield f"{name}, row {item_number}", item


def _list_items(source: Source) -> list[Any]:
    if get_column_names(source) is not None:
        return list(map(_convert_frame_row, iterate_table_rows(source)))
    items = [source] if isinstance(source, str | PathLike | Mapping) else source
    return [Path(item) if isinstance(item, str | PathLike) else item for item in items]


def _convert_frame_row(row: dict[str, Any]) -> dict[str, Any]:
    """Drop missing values. In a frame of records, a column that is no record field becomes one of its `columns`."""
    row = {str(name): value for name, value in row.items() if value is not None}
    if "paragraphs" in row:
        added_columns = {name: row.pop(name) for name in row.keys() - Record.__annotations__.keys()}
        row["columns"] = {**row.get("columns", {}), **added_columns}
    return row
