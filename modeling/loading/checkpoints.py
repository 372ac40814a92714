"""Load a checkpoint as a torch model."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, PreTrainedConfig

from ..auto import get_model_class
from ..languages import identify_language
from ..registry import MODELS
from ..remote.devices import get_default_device
from ..remote.errors import SwaylensError
from ..remote.torch_detector import TorchDetector
from .bundled import BUNDLED_DIRECTORY, get_merged_checkpoint, list_bundled_models
from .encoders import get_pretrained_kwargs, require_weights, wrap_load_errors
from .pickling import enable_pickling
from .threads import configure_worker_threads


def load_checkpoint(model: str | Path, *, device: str | None = None, arithmetic: str = "auto") -> TorchDetector:
    """As `load`, but always the checkpoint's torch code. The result has `model` and `tokenizer`."""
    configure_worker_threads()
    name = str(model)
    torch_device = _resolve_device(device)
    source = resolve_model_path(model)
    model_class = get_model_class(read_config_dict(source)["model_type"])
    with wrap_load_errors(name):
        network, loading_info = model_class.from_pretrained(**get_pretrained_kwargs(source), output_loading_info=True)
        tokenizer = AutoTokenizer.from_pretrained(**get_pretrained_kwargs(source))
    require_weights(name, list(loading_info["missing_keys"]))
    detector = TorchDetector(
        network.to(torch_device), tokenizer, name=name, arithmetic=arithmetic, identify_language=identify_language
    )
    return enable_pickling(detector, model)


def resolve_model_path(model: str | Path) -> str:
    """The directory or Hub id that holds a model's checkpoint."""
    return str(get_merged_checkpoint(BUNDLED_DIRECTORY / model) if model in list_bundled_models() else model)


def read_config_dict(source: str) -> dict[str, Any]:
    """The `config.json` of a directory or a Hub id."""
    if Path(source).exists() and not Path(source, "config.json").is_file():
        raise SwaylensError(f"{source} is not a checkpoint directory: it has no config.json")
    with wrap_load_errors(source):
        config_dict, _ = PreTrainedConfig.get_config_dict(**get_pretrained_kwargs(source))
    if config_dict.get("model_type") not in MODELS:
        raise SwaylensError(f"{source} is not a swaylens checkpoint; `swaylens train` makes one")
    return config_dict


def _resolve_device(name: str | None) -> torch.device:
    try:
        return torch.empty(0, device=name or get_default_device()).device
    except (RuntimeError, AssertionError) as error:
        raise SwaylensError(f"cannot use the device {name!r}: {str(error).splitlines()[0]}") from error
