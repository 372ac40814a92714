"""Read a file by its path, as text, lines or rows. The first input error is raised."""

from collections.abc import Iterator
from pathlib import Path

from swaylens.remote.errors import SwaylensError

from .decoding import add_error_location, open_text_stream, read_document_text, require_decoded
from .decompression import decompress_stream
from .options import ReadOptions
from .registry import get_input_format
from .rows import Row


def read_text(path: Path) -> str:
    with add_error_location(path), path.open("rb") as stream:
        return read_document_text(decompress_stream(stream, path))


def read_lines(path: Path) -> Iterator[str]:
    with path.open("rb") as stream:
        yield from map(require_decoded, open_text_stream(decompress_stream(stream, path), None))


def read_rows(path: Path, options: ReadOptions | None = None) -> Iterator[tuple[str, Row]]:
    """Yield each row of a tabular file with its location, such as "line 3"."""
    input_format = get_input_format(path)
    if not input_format.has_rows:
        raise SwaylensError(f"{path}: expected a file of rows, such as JSON Lines or CSV")
    with add_error_location(path), path.open("rb") as stream:
        for location, row in input_format.load_reader()(decompress_stream(stream, path), options or ReadOptions()):
            if isinstance(row, SwaylensError):
                break
            yield location, row
        else:
            return
    # Raised outside `add_error_location`, which would repeat the path.
    raise SwaylensError(f"{path}, {location}: {row}")
