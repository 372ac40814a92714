"""Run an int8 graph. Encoding and decoding are the checkpoint's own."""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from ..registry import MODELS
from ..remote.detector import Detector, WindowScores
from ..remote.encoding import Window, batch_by_length

#: Part of the cache key. Increment it when the output of `write_graph` changes, or a config gains a field.
GRAPH_VERSION = 4
_BATCH_TOKEN_COUNT = 256


class Int8Detector(Detector):
    """Each call of the graph computes its own quantization scales, so each window is one call on one thread."""

    def __init__(self, graph_directory: Path, config_dict: dict[str, Any], **options: Any) -> None:
        """`graph_directory` is the output of `write_graph`, and `config_dict` the checkpoint's `config.json`."""
        config_dict = json.loads((graph_directory / "defaults.json").read_bytes()) | config_dict
        config_dict["id2label"] = {int(index): label for index, label in config_dict["id2label"].items()}
        config_class = MODELS[config_dict["model_type"]].load_int8_config_class()
        assert config_class
        tokenizer = Tokenizer.from_file(str(graph_directory / "tokenizer.json"))
        super().__init__(config_class(**config_dict), tokenizer, arithmetic="int8", **options)
        self._embeddings = np.load(graph_directory / "embeddings.npy", mmap_mode="r")
        if self.config.repetition_input:
            self._repetition_embeddings = np.load(graph_directory / "repetition_embeddings.npy")
        self._session = open_session(graph_directory / "model.onnx")

    def score_windows(self, windows: list[Window], *, allow_batching: bool) -> Iterator[WindowScores]:
        # The graph has no attention mask, so the windows of a batch have equal lengths.
        batch_token_count = _BATCH_TOKEN_COUNT if allow_batching else 0
        batches = batch_by_length(windows, lambda window: len(window.input_ids), batch_token_count)
        with ThreadPoolExecutor(get_thread_count()) as pool:
            return chain.from_iterable(list(pool.map(self._score_batch, batches)))

    def embed_windows(self, windows: list[Window]) -> np.ndarray:
        """The graph's input, of shape (windows, tokens, hidden size)."""
        embedded = self._embeddings[np.array([window.input_ids for window in windows])].astype(np.float32)
        if self.config.repetition_input:
            embedded = embedded + self._repetition_embeddings[np.array([window.repetition_ids for window in windows])]
        return embedded

    def _score_batch(self, windows: list[Window]) -> list[WindowScores]:
        [outputs] = self._session.run(None, {"embedded": self.embed_windows(windows)})
        return [self.config.pool_window(*pair) for pair in zip(windows, outputs, strict=True)]


def open_session(model: Path, *, threads: int = 1) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # That fused operator is slower than the two that it replaces.
    return onnxruntime.InferenceSession(
        str(model), options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


def get_thread_count() -> int:
    """Launchers such as torchrun set OMP_NUM_THREADS for each process."""
    if (thread_count := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(thread_count))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
