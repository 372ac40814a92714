"""The options that every reader accepts."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    text_column: str = "text"
    #: None detects the encoding.
    encoding: str | None = None
