"""Encode and decode documents in worker processes, since a GPU scores them faster than one process prepares them.

Each worker runs `Suite.stream` on a batch of documents, and asks the parent process, which alone holds the models,
to score the windows.
"""

import os
import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, Self

from tokenizers import Tokenizer

from .languages import identify_language
from .registry import MODELS
from .remote.detector import Detector, WindowScores
from .remote.encoding import Chunk, Window
from .remote.errors import SwaylensError
from .remote.inputs import DocumentLike, batch_documents
from .remote.records import Record
from .suite import Suite

# The parent process is the bottleneck with more.
_MAX_WORKER_COUNT = 10
_RESERVED_CORE_COUNT = 2
_WORKER_EXIT_MESSAGE = "a worker process ended unexpectedly; it may have run out of memory"


class _Request(NamedTuple):
    """A worker asks for the model `name`: for the scores of `windows`, or for its settings if that is None."""

    name: str
    #: The fields of each `Window` as plain tuples, which are pickled several times faster.
    windows: list[tuple[list[int], list[tuple[int, int, int, int]], list[int]]] | None = None
    allow_batching: bool = False


def get_default_worker_count() -> int:
    """It is 0 on a machine with too few cores to gain from workers."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    worker_count = min(core_count - _RESERVED_CORE_COUNT, _MAX_WORKER_COUNT)
    return worker_count if worker_count > 1 else 0


class WorkerPool:
    """A context manager whose `stream` gives the records of `suite.stream`, for one stream at a time.

    The workers are spawned, so a script that uses this needs the `if __name__ == "__main__":` guard.
    """

    def __init__(self, suite: Suite, worker_count: int | None = None) -> None:
        if worker_count is not None and worker_count < 1:
            raise SwaylensError(f"worker_count must be at least 1, not {worker_count}")
        self._suite = suite
        self._worker_count = worker_count or get_default_worker_count() or 1
        self._processes: dict[Connection, BaseProcess] = {}
        self._tokenizer_jsons: dict[str, str] = {}

    def __enter__(self) -> Self:
        self._start_workers()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_workers()

    def stream(self, inputs: Iterable[DocumentLike], **options: Any) -> Iterator[Record]:
        """One record per document, in order. `options` are those of `Suite.stream`."""
        self._start_workers()
        batches = enumerate(batch_documents(inputs))
        running: dict[Connection, int] = {}
        results: dict[int, list[Record] | Exception] = {}

        def submit_batches() -> None:
            for connection in self._processes.keys() - running.keys():
                # A slow batch delays the later results, which must not accumulate without bound.
                if len(results) < self._worker_count and (item := next(batches, None)):
                    running[connection], documents = item
                    _send_message(connection, (documents, options))

        try:
            for batch_index in count():
                submit_batches()
                while batch_index not in results:
                    if not running:
                        return
                    for connection in filter(set(wait(running)).__contains__, list(running)):
                        if isinstance(message := _receive_message(connection), _Request):
                            _send_message(connection, self._handle_request(message))
                        else:
                            results[running.pop(connection)] = message
                            submit_batches()
                if isinstance(records := results.pop(batch_index), Exception):
                    raise records
                yield from records
        finally:
            if running:  # The next stream would receive their messages.
                self._stop_workers()

    def _handle_request(self, request: _Request) -> Any:
        detector = self._suite.get_detector(request.name)
        if request.windows is None:
            if request.name not in self._tokenizer_jsons:
                self._tokenizer_jsons[request.name] = detector.processor.tokenizer.to_str()
            options = {"name": detector.name, "arithmetic": detector.arithmetic}
            return _get_portable_config(detector.config), self._tokenizer_jsons[request.name], options
        windows = [Window(ids, [*map(Chunk._make, chunks)], levels) for ids, chunks, levels in request.windows]
        indices = {id(window): index for index, window in enumerate(windows)}
        scores = detector.score_windows(windows, allow_batching=request.allow_batching)
        return [(indices[id(window)], logits, tokens) for window, logits, tokens in scores]

    def _start_workers(self) -> None:
        context = get_context("spawn")  # A process that has used CUDA or threads cannot be forked safely.
        while len(self._processes) < self._worker_count:
            connection, worker_connection = context.Pipe()
            with worker_connection:
                process = context.Process(target=_run_worker, args=(worker_connection, self._suite.routes), daemon=True)
                process.start()
            self._processes[connection] = process

    def _stop_workers(self) -> None:
        for process in self._processes.values():
            process.kill()  # A worker holds nothing that needs cleaning up.
        for connection, process in self._processes.items():
            process.join()
            connection.close()
        self._processes = {}


def _send_message(connection: Connection, message: Any) -> None:
    try:
        connection.send(message)
    except ConnectionError as error:
        raise SwaylensError(_WORKER_EXIT_MESSAGE) from error


def _receive_message(connection: Connection) -> Any:
    try:
        return connection.recv()
    except (EOFError, OSError) as error:
        raise SwaylensError(_WORKER_EXIT_MESSAGE) from error


def _get_portable_config(config: Any) -> Any:
    """The config in its torch-free class if it has one, so that a worker starts without importing torch."""
    config_class = MODELS[config.model_type].load_int8_config_class()
    if not config_class or isinstance(config, config_class):
        return config
    return config_class(**config.to_dict() | {"id2label": config.id2label})


class _ProxyDetector(Detector):
    """A worker's view of the parent process's detector for `model`."""

    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, model
        connection.send(_Request(model))
        config, tokenizer_json, options = connection.recv()
        super().__init__(config, Tokenizer.from_str(tokenizer_json), identify_language=identify_language, **options)

    def score_windows(self, windows: list[Window], *, allow_batching: bool) -> list[WindowScores]:
        fields = [
            (window.input_ids, [(*chunk,) for chunk in window.chunks], window.repetition_ids) for window in windows
        ]
        self._connection.send(_Request(self._model, fields, allow_batching))
        return [WindowScores(windows[index], logits, tokens) for index, logits, tokens in self._connection.recv()]


class _ProxySuite(Suite):
    def __init__(self, connection: Connection, routes: Mapping[str, str]) -> None:
        super().__init__(routes)
        self._connection = connection

    def get_detector(self, name: str) -> Detector:
        if name not in self.detectors:
            self.detectors[name] = _ProxyDetector(self._connection, name)
        return self.detectors[name]


def _run_worker(connection: Connection, routes: Mapping[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process handles it, and stops the workers.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    suite = _ProxySuite(connection, routes)
    with suppress(EOFError, OSError):  # The parent process was killed.
        while True:
            documents, options = connection.recv()
            try:
                result: list[Record] | Exception = list(suite.stream(documents, **options))
            except Exception as error:
                result = error
            connection.send(result)
