"""The registry of output formats. To add one, write a module in this package and an entry in `OUTPUT_FORMATS`."""

import gzip
import io
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any

from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import Record

#: Keyword arguments of `open` for every output. In JSON, a lone surrogate's escape reads back as the same character.
STREAM: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}

#: Returns a model's `config.scores`, given the `model` field of its records.
type ModelScoresGetter = Callable[[str], Mapping[str, Any]]

# Extensions that name a format without a writer. Any other unknown extension, such as `.out`, selects JSON Lines.
_UNSUPPORTED_EXTENSIONS = frozenset(
    """.7z .arrow .avro .br .bson .bz2 .db .doc .docx .dta .duckdb .epub .feather .h5 .hdf5 .ipynb .jpeg .jpg .lz4
    .lzma .markdown .mat .md .mhtml .msgpack .npy .npz .numbers .ods .odt .orc .pdf .pickle .pkl .png .ppt .pptx .psv
    .rar .rdata .rds .rtf .sas7bdat .sav .sql .sqlite .sqlite3 .srt .svg .tab .tar .tex .tgz .toml .tsv .vtt .warc
    .xhtml .xls .xlsb .xlsm .xml .xz .yaml .yml .zip .zst .zstd""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class OutputFormat:
    #: `module:function` in this package. It is imported on first use, so that `--help` loads no writer's libraries.
    writer_path: str
    #: The lower-case file extensions that select this format.
    extensions: tuple[str, ...] = ()
    #: Whether this is the journal's own format, so that the journal can append to the output file directly.
    is_json_lines: bool = False
    #: Whether the writer takes the keyword argument `get_model_scores`.
    needs_model_scores: bool = False
    #: Whether the writer takes a binary file instead of a text stream. Such a format requires an output path.
    is_binary: bool = False
    #: Whether the writer reads `explanations`, so that only `explain` offers the format.
    needs_explanations: bool = False

    def write_records(self, records: Iterable[Record], output: IO[Any], *, get_model_scores: ModelScoresGetter) -> None:
        writer = resolve_name(f"{__name__}.{self.writer_path}")
        writer(records, output, **({"get_model_scores": get_model_scores} if self.needs_model_scores else {}))
        output.flush()

    def write_file(
        self, records: Iterable[Record], path: Path, *, compress: bool, get_model_scores: ModelScoresGetter
    ) -> None:
        with ExitStack() as stack:
            output: Any = stack.enter_context(path.open("wb"))
            if compress:  # The header would otherwise store the time and the name of a temporary file.
                output = stack.enter_context(gzip.GzipFile(filename="", mode="wb", fileobj=output, mtime=0))
            if not self.is_binary:
                output = stack.enter_context(io.TextIOWrapper(output, **STREAM))
            self.write_records(records, output, get_model_scores=get_model_scores)


OUTPUT_FORMATS = {
    "text": OutputFormat("text:write_text", (".txt",)),
    "jsonl": OutputFormat("json_lines:write_json_lines", (".jsonl", ".ndjson"), is_json_lines=True),
    "json": OutputFormat("json:write_json", (".json",)),
    "csv": OutputFormat("csv:write_csv", (".csv",)),
    "xlsx": OutputFormat("excel:write_workbook", (".xlsx",), is_binary=True),
    "parquet": OutputFormat("parquet:write_parquet", (".parquet", ".pq"), is_binary=True),
    "html": OutputFormat("html:write_html", (".html", ".htm"), needs_model_scores=True),
    "semeval": OutputFormat("semeval:write_submission"),
    "words": OutputFormat("top_words:write_top_words", needs_explanations=True),
    "label-studio": OutputFormat("annotation_tools:write_label_studio"),
    "doccano": OutputFormat("annotation_tools:write_doccano"),
}


def is_gzip_path(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".gz"


def infer_format_name(output_path: Path | None, *, is_terminal: bool = False) -> str:
    """Select a format by the extension of `output_path`, or for standard output if it is None."""
    if output_path is None:
        return "text" if is_terminal else "jsonl"
    extension = Path(output_path.stem if is_gzip_path(output_path) else output_path.name).suffix.lower()
    if extension in _UNSUPPORTED_EXTENSIONS:
        supported = ", ".join(entry.extensions[0] for entry in OUTPUT_FORMATS.values() if entry.extensions)
        raise SwaylensError(f"{output_path}: cannot write {extension} files; use {supported}, or .jsonl.gz")
    return next((name for name, entry in OUTPUT_FORMATS.items() if extension in entry.extensions), "jsonl")
