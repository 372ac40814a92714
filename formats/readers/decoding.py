"""Decode binary streams to text, with bounded memory."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO

import chardet
import webencodings

from swaylens.remote.documents import MAX_CHARACTERS
from swaylens.remote.errors import SwaylensError

#: Allows for HTML markup or JSON escapes around a text of `MAX_CHARACTERS`.
MAX_DOCUMENT_BYTES = 16 * MAX_CHARACTERS
TOO_LARGE_MESSAGE = f"input is too large for one document; the limit is {MAX_CHARACTERS:,} characters"
#: The limit for a file that is parsed in memory, and may contain images or many documents.
MAX_FILE_BYTES = 256 * 2**20
_SAMPLE_BYTES = 2**20

# The usual encodings of the supported languages. Unrestricted, chardet often assigns rare code pages to short texts.
_UNICODE_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# KOI8-R is excluded, because Windows-1251 text in upper case is taken for it.
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "iso8859-2"]
_CANDIDATE_ENCODINGS = [*_UNICODE_ENCODINGS, *_CODE_PAGES]
_ENCODING_DECLARATION = re.compile(rb"""<(?:meta\s[^<>]*charset|\?xml\s[^<>]*encoding)\s*=\s*["']?([\w-]+)""", re.I)
_SURROGATE_ESCAPE = re.compile("[\udc80-\udcff]")


@contextmanager
def add_error_location(location: object) -> Iterator[None]:
    """Prefix the message of an input error with `location`, such as a file name."""
    try:
        yield
    except SwaylensError as error:
        raise SwaylensError(f"{location}: {error}") from error
    except UnicodeError as error:
        raise SwaylensError(f"{location}: the file is corrupt or truncated ({error})") from error


@contextmanager
def convert_parser_errors(format_description: str) -> Iterator[None]:
    """Convert any exception of a third-party parser to an input error. They share no base class."""
    try:
        yield
    except SwaylensError:
        raise
    except Exception as error:
        raise SwaylensError(f"this is not {format_description} ({' '.join(str(error).split())[:200]})") from error


def peek_stream(stream: BinaryIO) -> tuple[bytes, BinaryIO]:
    """Return the first megabyte of `stream`, and a replacement stream that still starts with it."""
    sample = stream.read(_SAMPLE_BYTES)
    return sample, io.BufferedReader(_PrefixedStream(sample, stream))


def read_file_bytes(stream: BinaryIO) -> bytes:
    content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise SwaylensError(f"the file is too large; the limit for this format is {MAX_FILE_BYTES >> 20} MiB")
    return content


def make_seekable(stream: BinaryIO) -> BinaryIO:
    return stream if stream.seekable() else io.BytesIO(read_file_bytes(stream))


def open_text_stream(stream: BinaryIO, encoding: str | None) -> io.TextIOWrapper:
    """Decode `stream`, keeping its line endings. Pass what is read from it to `require_decoded`."""
    sample, stream = peek_stream(stream)
    encoding = encoding or _detect_encoding(sample)
    if encoding in ("ascii", "utf-8"):  # The bytes after an ASCII sample are most likely UTF-8.
        encoding = "utf-8-sig"
    return io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")


def require_decoded(text: str) -> str:
    """Return `text`, or raise if it contains bytes that `open_text_stream` could not decode."""
    if not text.isascii() and _SURROGATE_ESCAPE.search(text):
        raise SwaylensError("input contains bytes that are invalid in its encoding; set --encoding")
    return text


def decode_text(content: bytes, encoding: str | None = None) -> str:
    return require_decoded(open_text_stream(io.BytesIO(content), encoding).read())


def decode_markup(content: bytes, encoding: str | None, *, http_charset: str | None = None) -> str:
    """Decode HTML or XML. The precedence is `encoding`, valid UTF-8, `http_charset`, the declaration, detection."""
    if not encoding and b"\0" not in content[:100]:  # UTF-16 contains null bytes, and is detected reliably.
        # Programs that convert a page to UTF-8 often leave its declaration unchanged.
        labels = [None if content.isascii() else "utf-8", http_charset]
        labels += [label.decode() for label in _ENCODING_DECLARATION.findall(content, 0, _SAMPLE_BYTES)]
        for label in filter(None, labels):
            if (declared := webencodings.lookup(label)) and not declared.name.startswith("utf-16"):
                with suppress(UnicodeError):
                    return declared.codec_info.decode(content)[0].removeprefix("\ufeff")
    return decode_text(content, encoding)


def read_document_bytes(stream: BinaryIO) -> bytes:
    content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise SwaylensError(TOO_LARGE_MESSAGE)
    return content


def read_document_text(stream: BinaryIO, encoding: str | None = None) -> str:
    """Decode the whole of a stream that contains one document."""
    return decode_text(read_document_bytes(stream), encoding)


def read_bounded_lines(stream: BinaryIO, encoding: str | None) -> Iterator[str]:
    """Yield lines, truncated to `MAX_DOCUMENT_BYTES` characters so that memory stays bounded."""
    read_line = partial(open_text_stream(stream, encoding).readline, MAX_DOCUMENT_BYTES)
    for line in iter(read_line, ""):
        chunk = line
        while len(chunk) == MAX_DOCUMENT_BYTES and not chunk.endswith("\n"):
            chunk = read_line()
        yield line


def _detect_encoding(sample: bytes) -> str:
    # One corrupt byte must not make a UTF-8 corpus decode as a code page; only its row is reported.
    valid_text = sample.decode(errors="ignore")
    valid_bytes = valid_text.encode()
    if len(valid_bytes) - len(valid_text) > 2 * (len(sample) - len(valid_bytes)):
        sample = valid_bytes
    if encoding := chardet.detect(sample, include_encodings=_CANDIDATE_ENCODINGS, max_bytes=_SAMPLE_BYTES)["encoding"]:
        # chardet confuses these two. ISO 8859-2 lacks the bytes of Windows-1250's quotation marks, and 0xB9 is its "ą".
        is_windows_1250 = encoding.lower().endswith("8859-2") and re.search(rb"[\x80-\x9f\xb9]", sample)
        return "cp1250" if is_windows_1250 else encoding
    raise SwaylensError("this is not a text file")


class _PrefixedStream(io.RawIOBase):
    """`prefix` followed by the remainder of `stream`. It restores the sample, since a pipe is not seekable."""

    def __init__(self, prefix: bytes, stream: Any) -> None:
        self._prefix, self._stream = io.BytesIO(prefix), stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._prefix.readinto(buffer) or self._stream.readinto1(buffer)
