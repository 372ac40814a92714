"""Expand the command line's inputs to a list of files."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path, PurePath
from typing import BinaryIO

from swaylens.remote.errors import SwaylensError

from .decompression import decompress_stream
from .registry import FEED, HTML, get_input_format, has_known_format
from .sniffing import is_feed, is_swaylens_output

logger = logging.getLogger(__name__)

# Hidden files, which include journals; Office's lock files; and macOS's metadata in archives.
_IGNORED_PREFIXES = (".", "~$", "__MACOSX")


def find_inputs(names: Iterable[str], *, excluded_path: Path | None = None) -> list[Path | None]:
    """Expand `names` to files, and validate all of them before any is read. None stands for standard input.

    `excluded_path` is the output file, which may be inside an input directory.
    """
    paths: list[Path | None] = []
    for name in names:
        path = Path(name)
        if name == "-":
            paths.append(None)
        elif path.is_dir():
            paths += _list_readable_files(path, excluded_path)
        elif not path.exists():
            raise SwaylensError(f"{name}: no such file or directory")
        else:
            get_input_format(name)  # Raises for an unsupported format.
            paths.append(path)
    return paths


def is_ignored_name(file_name: str) -> bool:
    return file_name.startswith(_IGNORED_PREFIXES)


def is_sidecar_file(path: PurePath, exists: Callable[[PurePath], bool]) -> bool:
    """Whether `path` is PTC's `article1.labels.tsv` beside `article1.txt`, or an asset of a saved web page."""
    if path.name.endswith(".labels.tsv"):
        return exists(path.with_name(path.name.replace(".labels.tsv", ".txt")))
    directory_name = path.parent.name
    return directory_name.endswith("_files") and any(
        exists(path.parent.with_name(directory_name.removesuffix("_files") + extension))
        for extension in HTML.extensions
    )


def select_input_files[PathType: PurePath](
    container_name: object, paths: Iterable[PathType], open_file: Callable[[PathType], BinaryIO]
) -> list[PathType]:
    """Select the files of a directory or archive that contain articles, and log the others."""
    paths_by_reason: dict[str | None, list[PathType]] = defaultdict(list)
    for path in paths:
        paths_by_reason[_find_skip_reason(path, partial(open_file, path))].append(path)
    selected_paths = paths_by_reason.pop(None, [])
    for reason, skipped_paths in paths_by_reason.items():
        logger.info(
            "%s: skipped %d file(s) %s, such as %s", container_name, len(skipped_paths), reason, skipped_paths[0].name
        )
    return selected_paths


def _find_skip_reason(path: PurePath, open_file: Callable[[], BinaryIO]) -> str | None:
    if not has_known_format(path):
        return "of other formats"
    # The reader reports the error of an unreadable file.
    with suppress(SwaylensError, OSError, UnicodeError), open_file() as file:
        stream, input_format = decompress_stream(file, path), get_input_format(path)
        if input_format is FEED and ".xml" in path.name.lower():
            return None if is_feed(stream) else "of other formats"
        if is_swaylens_output(stream, input_format):
            return "that swaylens wrote"
    return None


def _list_readable_files(directory: Path, excluded_path: Path | None) -> list[Path]:
    unreadable_directories: list[Path] = []
    candidate_paths = [
        path
        for path in _walk_visible_files(directory, lambda error: unreadable_directories.append(Path(error.filename)))
        if not (excluded_path and path.name == excluded_path.name and path.resolve() == excluded_path.resolve())
        and not is_sidecar_file(path, os.path.exists)
    ]
    paths = select_input_files(directory, sorted(candidate_paths), lambda path: path.open("rb"))
    # An unreadable directory remains an input, so that it gets an error record like an unreadable file.
    if not (paths := sorted(paths + unreadable_directories)):
        raise SwaylensError(f"{directory}: no input files of a known format in this directory")
    return paths


def _walk_visible_files(directory: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Follow symbolic links, but visit no directory twice."""
    root = directory.resolve()
    visited_directories = set()
    for parent, directory_names, file_names in directory.walk(on_error=on_error, follow_symlinks=True):
        target = parent.resolve()
        is_linked = target != root / parent.relative_to(directory)
        if (
            is_linked and (root.is_relative_to(target) or target.is_relative_to(root))
        ) or target in visited_directories:
            logger.warning("%s: skipped, because it resolves to %s, whose files would be read twice", parent, target)
            directory_names.clear()
            continue
        visited_directories.add(target)
        directory_names[:] = sorted(filterfalse(is_ignored_name, directory_names))
        for path in (parent / name for name in filterfalse(is_ignored_name, file_names)):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises PermissionError before Python 3.14.)
                yield path
            else:
                logger.warning("%s: skipped, because it is a broken link, inaccessible or not a regular file", path)
