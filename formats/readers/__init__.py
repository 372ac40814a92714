"""Read documents and rows from files and streams. `registry.py` maps each file extension to its reader."""

from .decoding import add_error_location, decode_text
from .discovery import find_inputs
from .documents import build_row_id, read_documents, read_stream_documents
from .files import read_lines, read_rows, read_text
from .options import ReadOptions
from .prose import TEASER_WARNING
from .registry import INPUT_FORMATS, is_tabular_file

__all__ = [
    "INPUT_FORMATS",
    "TEASER_WARNING",
    "ReadOptions",
    "add_error_location",
    "build_row_id",
    "decode_text",
    "find_inputs",
    "is_tabular_file",
    "read_documents",
    "read_lines",
    "read_rows",
    "read_stream_documents",
    "read_text",
]
