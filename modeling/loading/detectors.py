"""Load a bundled name, a checkpoint directory or a Hub id as a detector, on the int8 or the torch path."""

import json
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..languages import identify_language
from ..registry import MODELS
from ..remote.detector import Detector
from ..remote.errors import SwaylensError
from .bundled import BUNDLED_DIRECTORY, get_merged_checkpoint, list_bundled_models
from .cache import get_or_build_cache_directory
from .pickling import enable_pickling
from .threads import configure_worker_threads


def load(model: str | Path = "en", *, device: str | None = None, arithmetic: str = "auto") -> Detector:
    """Load a model with the installed code; a checkpoint's own code is never run.

    Args:
        model: A bundled name, a checkpoint directory, or a Hub id, optionally as `id@revision`.
        device: A torch device. By default CUDA when present, else the CPU.
        arithmetic: "int8", "bf16" or "fp32". "auto" is int8 for a bundled model on a CPU with onnxruntime, since
            its effect on the scores has been measured there; otherwise bf16 where that is fast, and else fp32.
    """
    if arithmetic == "int8" or (
        arithmetic == "auto" and model in list_bundled_models() and _has_onnxruntime() and _is_cpu(device)
    ):
        configure_worker_threads()
        return enable_pickling(_load_int8(model, device), model)
    from .checkpoints import load_checkpoint

    return load_checkpoint(model, device=device, arithmetic=arithmetic)


def _load_int8(model: str | Path, device: str | None) -> Detector:
    if device not in (None, "cpu"):
        raise SwaylensError(f"arithmetic int8 runs on the CPU, not on device {device}")
    if not _has_onnxruntime():
        raise SwaylensError("arithmetic int8 needs onnxruntime, which is not installed; use auto, or Python 3.14")
    from ..int8.detector import GRAPH_VERSION, Int8Detector

    def build_graph(output_directory: Path) -> None:
        from ..int8.graph import write_graph
        from .checkpoints import load_checkpoint

        write_graph(load_checkpoint(model, device="cpu", arithmetic="fp32"), output_directory)

    config_dict = _read_int8_config_dict(model)
    if not config_dict.get("weights_hash"):
        raise SwaylensError(f"{model} has no weights_hash in its config; `swaylens export` writes a copy that has")
    cache_key = f"{config_dict['weights_hash']}-{GRAPH_VERSION}"
    graph_directory = get_or_build_cache_directory("int8", cache_key, build_graph)
    return Int8Detector(graph_directory, config_dict, name=str(model), identify_language=identify_language)


def _read_int8_config_dict(model: str | Path) -> dict[str, Any]:
    """A valid directory is read without torch, whose import takes seconds and several times int8's memory."""
    directory = get_merged_checkpoint(BUNDLED_DIRECTORY / model) if model in list_bundled_models() else Path(model)
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (config_dict := json.loads((directory / "config.json").read_bytes()))["model_type"] in MODELS:
            return config_dict
    from .checkpoints import read_config_dict

    return read_config_dict(str(model))


def _has_onnxruntime() -> bool:
    """onnxruntime has no build for Python 3.15, so it is not a requirement there."""
    return find_spec("onnxruntime") is not None


def _is_cpu(device: str | None) -> bool:
    if device:
        return device == "cpu"
    # Importing torch takes a second, and is unnecessary on a machine without a GPU driver.
    if not shutil.which("nvidia-smi") and not Path("/dev/kfd").exists():
        return True
    from ..remote.devices import get_default_device

    return get_default_device().type == "cpu"
