"""Atomic writes that never overwrite a file by accident."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from .remote.errors import SwaylensError

_FULL_DISK_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# safetensors, tokenizers and lxml raise their own exception types, with the system error only in the message.
_FULL_DISK_MESSAGE = re.compile(r"\(os error (?:27|28|69|112|122)\)|IO_(?:ENOSPC|EFBIG)")


def require_unused_path(path: Path, *, allow_empty_directory: bool = True) -> None:
    """Raise unless `path` does not exist or, with `allow_empty_directory`, is an empty directory."""
    if path.exists() and not (allow_empty_directory and path.is_dir() and not any(path.iterdir())):
        raise _build_in_use_error(path)


def create_new_file(path: Path) -> None:
    """Create an empty file, or raise if `path` exists. Of several concurrent calls, only one succeeds."""
    try:
        path.resolve().touch(exist_ok=False)
    except FileExistsError:
        raise _build_in_use_error(path) from None


@contextmanager
def lock_output(output_path: Path, lock_path: Path) -> Iterator[None]:
    """Hold the lock file that guards `output_path`, or raise at once if another command holds it."""
    from filelock import FileLock, Timeout

    lock_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held_lock = FileLock(lock_path).acquire(timeout=0)
    except Timeout:
        raise SwaylensError(f"another command is writing {output_path}") from None
    with held_lock:
        yield


@contextmanager
def write_atomically(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, and rename it to `path` on success.

    Without `overwrite`, raise if `path` is in use by then. A directory may still replace an empty directory.
    """
    resolved_path = path.resolve()
    temporary_path = resolved_path.with_name(f".{resolved_path.name}.{uuid4().hex[:8]}.partial")
    try:
        with wrap_full_disk_errors(path):
            resolved_path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary_path
            if temporary_path.is_dir():
                require_unused_path(path)
                if resolved_path.is_dir():
                    resolved_path.rmdir()  # Windows does not rename onto an empty directory.
            elif not overwrite:
                create_new_file(path)
            temporary_path.replace(resolved_path)
    finally:
        if temporary_path.is_dir():
            shutil.rmtree(temporary_path)
        elif temporary_path.exists():
            temporary_path.unlink()


@contextmanager
def wrap_full_disk_errors(path: Path) -> Iterator[None]:
    """Convert any library's exception for a full disk, quota or file size limit into an error that names `path`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _FULL_DISK_ERRNOS:
            raise SwaylensError(f"cannot write {path}: {os.strerror(error.errno)}") from error
        if not isinstance(error, SwaylensError) and _FULL_DISK_MESSAGE.search(str(error)):
            raise SwaylensError(f"cannot write {path}: the disk is full, or a size limit was reached") from error
        raise


def _build_in_use_error(path: Path) -> SwaylensError:
    return SwaylensError(f"{path} is already in use; choose another output or remove it")
