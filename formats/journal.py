"""Resumable output, which several processes can write together.

Each process appends its records to a JSON Lines journal. `.OUT.progress/` beside the output stores the
run's metadata, and is removed when the last process has merged the journals.
"""

import json
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from filelock import FileLock

from swaylens.files import create_new_file, lock_output, require_unused_path, write_atomically
from swaylens.remote.detector import compute_text_hash
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import Record
from swaylens.resuming import require_matching_metadata

from .writers import STREAM
from .writers.json_lines import write_json_lines

logger = logging.getLogger(__name__)

JOURNAL_VERSION = 2
# Its titles, columns and languages came from other readers and another detector, so only ids and texts are compared.
_TEXT_ONLY_VERSION = 1
_MAX_QUOTED_LENGTH = 200
_RECORD_PREFIX = b'{"id": '


def get_rank_and_world_size() -> tuple[int, int]:
    """This process's rank and the process count, as set by torchrun or accelerate launch."""
    return int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))


class Journal:
    def __init__(self, output_path: Path, *, is_json_lines: bool) -> None:
        self.output_path = output_path
        self.rank, self.world_size = get_rank_and_world_size()
        self.progress_directory = output_path.parent / f".{output_path.name}.progress"
        # A single process appends JSON Lines directly to the output, which is then readable during the run.
        self._is_in_place = is_json_lines and self.world_size == 1
        self._journal_paths = (
            [output_path]
            if self._is_in_place
            else [self.progress_directory / f"{rank}.jsonl" for rank in range(self.world_size)]
        )
        self.path = self._journal_paths[self.rank]
        self._metadata_path = self.progress_directory / "run.json"
        self._run_name = f"{output_path} (progress in {self.progress_directory})"
        self._version = JOURNAL_VERSION

    def __iter__(self) -> Iterator[Record]:
        """The records of all processes, in input order."""
        return filter(None, chain.from_iterable(zip_longest(*map(_read_records, self._journal_paths))))

    @contextmanager
    def claim_output(self) -> Iterator[None]:
        """Lock this process's journal. Raise if the output exists, unless it is the journal of an unfinished run."""
        self._require_available_output()
        is_directory_disposable = False
        try:
            with lock_output(self.output_path, self.progress_directory / f"{self.rank}.lock"):
                try:
                    self._require_available_output()  # The lock's previous holder may have written it.
                    (self.progress_directory / f"{self.rank}.done").unlink(missing_ok=True)
                    yield
                except BaseException:
                    is_directory_disposable = self.world_size == 1 and not self._has_records()
                    if is_directory_disposable and self._metadata_path.exists():
                        self.path.unlink(missing_ok=True)  # Let a corrected command reuse the output path.
                    raise
                is_directory_disposable = not self._metadata_path.exists()
        finally:
            if is_directory_disposable:  # After the lock's release, since Windows cannot delete an open file.
                shutil.rmtree(self.progress_directory, ignore_errors=True)

    def start_or_resume(self, run_metadata: dict[str, Any], *, uses_bundled_models: bool) -> None:
        """Store `run_metadata`, or raise if an unfinished run has other values."""
        run_metadata = {"format version": JOURNAL_VERSION, "number of processes": self.world_size, **run_metadata}
        with FileLock(self.progress_directory / "finish.lock"):
            self._require_available_output()
            if self._metadata_path.exists() and (self.world_size > 1 or self._has_records()):
                stored = json.loads(self._metadata_path.read_bytes())
                if stored["format version"] == _TEXT_ONLY_VERSION:
                    self._resume_version_1(stored, run_metadata, uses_bundled_models=uses_bundled_models)
                else:
                    self._require_matching(stored, run_metadata)
            else:
                with write_atomically(self._metadata_path) as temporary_path:
                    temporary_path.write_text(json.dumps(run_metadata), encoding="utf-8")
            if not self.path.exists():
                create_new_file(self.path)

    def _require_matching(self, stored: dict[str, Any], current: dict[str, Any]) -> None:
        require_matching_metadata(_abbreviate_values(stored), _abbreviate_values(current), run_name=self._run_name)

    def _resume_version_1(self, stored: dict[str, Any], current: dict[str, Any], *, uses_bundled_models: bool) -> None:
        """If the bundled models differ from the run's, keep its records beside the output, and start over."""
        self._version = _TEXT_ONLY_VERSION
        (stored_models, stored_hashes), (models, hashes) = stored.pop("model"), current["model"]
        self._require_matching(stored, current | {"format version": _TEXT_ONLY_VERSION})
        if not uses_bundled_models or stored_hashes == hashes:
            for (_, stored_hash, stored_calibration), (_, weights_hash, calibration) in zip(
                stored_models, models, strict=False
            ):
                self._require_matching(
                    {"model": stored_hash, **stored_calibration}, {"model": weights_hash, **calibration}
                )
            return
        backup_path = self.output_path.with_name(f"{self.output_path.name}.0.2.0-{self.rank}.jsonl")
        if not backup_path.exists():
            self.path.touch()
            self.path.rename(backup_path)
            logger.warning(
                "The bundled models changed, so the run starts over; its records so far are in %s", backup_path
            )

    def skip_completed_documents(
        self,
        documents: Iterable[Document],
        *,
        on_record: Callable[[Record], None],
        resolve_language: Callable[[Document], str | None],
    ) -> Iterator[Document]:
        """This process's shard of `documents`, without those in its journal, whose records go to `on_record`."""
        shard = islice(documents, self.rank, None, self.world_size)
        try:
            for record in _read_records(self.path):
                if field := self._find_changed_field(record, next(shard, None), resolve_language):
                    raise SwaylensError(
                        f"cannot resume {self._run_name}: input changed at document {record['id']!r} ({field}); "
                        "restore the input, or choose another output"
                    )
                on_record(record)
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise SwaylensError(f"{self.path} contains data other than this run's records") from None
        _truncate_partial_line(self.path)
        return shard

    def append_records(self, records: Iterable[Record]) -> None:
        try:
            with self.path.open("a", buffering=1, **STREAM) as file:
                write_json_lines(records, file)
                is_replaced = not (self.path.exists() and os.path.samestat(os.fstat(file.fileno()), self.path.stat()))
        except OSError as error:
            with suppress(OSError):
                _truncate_partial_line(self.path)
            raise SwaylensError(
                f"cannot write {self.path}: {error.strerror}. Its records are intact; repeat the command to resume"
            ) from error
        if is_replaced:
            self._metadata_path.unlink(missing_ok=True)
            raise SwaylensError(f"{self.path} was moved, removed or replaced while this command was writing it")

    def finish_run(self, write_file: Callable[[Iterable[Record], Path], None], *, error_count: int) -> int:
        """Mark this process as done. The last one writes the output, in input order, and returns the total error count.

        The others return 0, since a launcher terminates every process as soon as one fails. If every record is an
        error, there is no output, so that a corrected command can use the path.
        """
        with FileLock(self.progress_directory / "finish.lock"):
            done_paths = [self.progress_directory / f"{rank}.done" for rank in range(self.world_size)]
            with write_atomically(done_paths[self.rank]) as temporary_path:
                temporary_path.write_text(str(error_count))
            if not all(done_path.exists() for done_path in done_paths):
                return 0
            error_count = sum(int(done_path.read_text()) for done_path in done_paths)
            if error_count and all("error" in record for record in self):
                self.path.unlink()
            elif not self._is_in_place:
                self._write_output(write_file)
            self._metadata_path.unlink()
        return error_count

    def _write_output(self, write_file: Callable[[Iterable[Record], Path], None]) -> None:
        try:
            with write_atomically(self.output_path, overwrite=False) as temporary_path:
                write_file(self, temporary_path)
        except SwaylensError as error:
            raise SwaylensError(
                f"{error}. The records are intact in {self.progress_directory}; repeat the command to resume"
            ) from error

    def _find_changed_field(
        self, record: Record, document: Document | None, resolve_language: Callable[[Document], str | None]
    ) -> str | None:
        if document is None or record["id"] != document.id:
            return "id"
        if record["text_sha256"] != compute_text_hash(document.text):
            return "text"
        if self._version == _TEXT_ONLY_VERSION:
            return None
        expected = {**document.metadata, "language": resolve_language(document)}
        fields = ("title", "columns", "language")
        return next((name for name in fields if json.dumps(record.get(name)) != json.dumps(expected.get(name))), None)

    def _require_available_output(self) -> None:
        if not (self._is_in_place and self._metadata_path.exists()):
            require_unused_path(self.output_path, allow_empty_directory=False)

    def _has_records(self) -> bool:
        paths = (*self.progress_directory.glob("*.jsonl"), self.path)
        return self._metadata_path.exists() and any(path.stat().st_size for path in paths if path.exists())


def _abbreviate_values(run_metadata: dict[str, Any]) -> dict[str, str]:
    """Serialize each value, and shorten a long one to a prefix and a hash, so that an error message can quote it."""
    texts = {key: json.dumps(value, sort_keys=True) for key, value in run_metadata.items()}
    return {
        key: text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:60]}... (hash {compute_text_hash(text)[:16]})"
        for key, text in texts.items()
    }


def _read_records(path: Path) -> Iterator[Record]:
    """Yield the journal's records, except a truncated last one."""
    with path.open("rb") as file:
        for line in file:
            if line.endswith(b"\n") or not _RECORD_PREFIX.startswith(line[: len(_RECORD_PREFIX)]):
                yield json.loads(line)


def _truncate_partial_line(path: Path) -> None:
    with path.open("rb+") as file:
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))
