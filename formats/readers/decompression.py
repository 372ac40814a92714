"""Decompress streams, with a limit on their expansion."""

import io
from importlib import import_module
from pathlib import PurePath
from typing import Any, BinaryIO
from zipfile import ZipFile

from swaylens.remote.errors import SwaylensError

from .decoding import make_seekable

# Imported on first use: `compression.zstd` is new in Python 3.14.
_MODULE_NAMES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
COMPRESSION_EXTENSIONS = tuple(_MODULE_NAMES)
_EXPANSION_ALLOWANCE_BYTES = 32 * 2**20
# Text compresses by a factor of 3 to 10, and repetitive markup by up to about 50.
_MAX_EXPANSION_RATIO = 200
_MAX_ZSTD_WINDOW_LOG = 31  # As written by `zstd --long=31`, which large dumps use.


class ExpansionLimit:
    """Counts the compressed and decompressed bytes of one file, including the files inside it."""

    def __init__(self, compressed_bytes: int = 0) -> None:
        self.compressed_bytes = compressed_bytes
        self._decompressed_bytes = 0

    def add_decompressed_bytes(self, byte_count: int) -> None:
        self._decompressed_bytes += byte_count
        if self._decompressed_bytes > _EXPANSION_ALLOWANCE_BYTES + _MAX_EXPANSION_RATIO * self.compressed_bytes:
            raise SwaylensError(
                f"the file expands to more than {_MAX_EXPANSION_RATIO} times its size; decompress it first"
            )


def decompress_stream(stream: BinaryIO, name: str | PurePath, limit: ExpansionLimit | None = None) -> BinaryIO:
    """Wrap `stream` in a decompressor if `name` has a compression extension. The caller closes `stream`."""
    if not (module_name := _MODULE_NAMES.get(extension := PurePath(name).suffix.lower())):
        return stream
    try:
        module = import_module(module_name)
    except ImportError as error:
        raise SwaylensError(f"{extension} files require the module {module_name}, which this Python lacks") from error
    if limit is None:
        limit = ExpansionLimit()
        stream = io.BufferedReader(_CountingStream(stream, limit))
    if extension == ".zst":
        options = {module.DecompressionParameter.window_log_max: _MAX_ZSTD_WINDOW_LOG}
        return wrap_decompressor(module.open(stream, options=options), limit)
    return wrap_decompressor(module.open(stream), limit)


def wrap_decompressor(decompressor: Any, limit: ExpansionLimit | None = None) -> BinaryIO:
    """Convert the exceptions of `decompressor` to input errors, and count its output against `limit`."""
    return io.BufferedReader(_DecompressedStream(decompressor, limit))


def check_zip_expansion(archive: ZipFile, stream: BinaryIO) -> ExpansionLimit:
    """Check the declared sizes of `archive`, which was opened on `stream`. zipfile reads no more than those."""
    limit = ExpansionLimit(compressed_bytes=stream.seek(0, io.SEEK_END))
    limit.add_decompressed_bytes(sum(member.file_size for member in archive.infolist()))
    return limit


def open_zip_container(stream: BinaryIO) -> BinaryIO:
    """Return a seekable stream of an Office file, after checking its expansion."""
    stream = make_seekable(stream)
    with ZipFile(stream) as archive:
        check_zip_expansion(archive, stream)
    return stream


class _CountingStream(io.RawIOBase):
    def __init__(self, stream: Any, limit: ExpansionLimit) -> None:
        self._stream, self._limit = stream, limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        byte_count = self._stream.readinto(buffer)
        self._limit.compressed_bytes += byte_count
        return byte_count


class _DecompressedStream(io.RawIOBase):
    def __init__(self, decompressor: Any, limit: ExpansionLimit | None) -> None:
        self._decompressor, self._limit = decompressor, limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            byte_count = self._decompressor.readinto1(memoryview(buffer)[: 2**20])
        except SwaylensError:
            raise
        except Exception as error:  # Each decompressor has its own exception types.
            raise SwaylensError(f"the file is corrupt or truncated ({error})") from error
        if self._limit:
            self._limit.add_decompressed_bytes(byte_count)
        return byte_count
