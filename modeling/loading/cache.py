"""The user's cache of merged checkpoints and int8 graphs."""

import json
import shutil
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from huggingface_hub import cached_assets_path

from ..files import write_atomically

_MANIFEST_FILE = "manifest.json"
# A larger file is checksummed only if its modification time changed, so that validation takes milliseconds.
_MAX_ALWAYS_CHECKSUMMED_BYTES = 2**25


def get_or_build_cache_directory(namespace: str, key: str, build: Callable[[Path], None]) -> Path:
    """A cache directory that `build` writes. It appears only when it is complete, and is rebuilt if it is damaged."""
    directory = cached_assets_path("swaylens", namespace) / key
    if not _matches_manifest(directory):
        from filelock import FileLock  # Its import would add to every start-up.

        with FileLock(directory.with_suffix(".lock")):
            if not _matches_manifest(directory):  # Another process may have built it while this one waited.
                with write_atomically(directory) as temporary_path:
                    build(temporary_path)
                    _write_manifest(temporary_path)
                    if directory.exists():
                        shutil.rmtree(directory)
    return directory


def _write_manifest(directory: Path) -> None:
    manifest = {
        path.relative_to(directory).as_posix(): [path.stat().st_size, int(path.stat().st_mtime), _compute_crc(path)]
        for path in directory.rglob("*")
        if path.is_file()
    }
    (directory / _MANIFEST_FILE).write_text(json.dumps(manifest), encoding="utf-8")


def _matches_manifest(directory: Path) -> bool:
    try:
        manifest = json.loads((directory / _MANIFEST_FILE).read_bytes())
        return bool(manifest) and all(_is_intact(directory / name, *entry) for name, entry in manifest.items())
    except (FileNotFoundError, ValueError, TypeError, AttributeError):  # A missing file, or a damaged manifest.
        return False


def _is_intact(path: Path, size: int, modification_time: int, crc: int) -> bool:
    status = path.stat()
    if status.st_size != size:
        return False
    is_unmodified = size > _MAX_ALWAYS_CHECKSUMMED_BYTES and int(status.st_mtime) == modification_time
    return is_unmodified or _compute_crc(path) == crc


def _compute_crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 2**20), b""):
            crc = zlib.crc32(block, crc)
    return crc
