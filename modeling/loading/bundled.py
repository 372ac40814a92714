"""The models that ship with swaylens. Each is a config and a LoRA adapter over a pinned encoder."""

import hashlib
import json
from functools import partial
from pathlib import Path

from .cache import get_or_build_cache_directory

BUNDLED_DIRECTORY = Path(__file__).parent.parent / "bundled"
ADAPTER_FILE = "lora.safetensors"


def list_bundled_models() -> list[str]:
    """`NAME@REVISION` is an earlier release's model, on which stored findings and training runs depend."""
    return sorted(adapter.parent.name for adapter in BUNDLED_DIRECTORY.glob(f"*/{ADAPTER_FILE}"))


def compute_adapter_hash(adapter_directory: Path) -> str:
    content = (adapter_directory / "config.json").read_bytes() + (adapter_directory / ADAPTER_FILE).read_bytes()
    return hashlib.sha256(content).hexdigest()[:16]


def get_merged_checkpoint(adapter_directory: Path) -> Path:
    """The full checkpoint that the adapter and its encoder merge into. The first call downloads the encoder."""
    build = partial(_write_merged_checkpoint, adapter_directory)
    return get_or_build_cache_directory(adapter_directory.name, compute_adapter_hash(adapter_directory), build)


def _write_merged_checkpoint(adapter_directory: Path, output_directory: Path) -> None:
    from safetensors.torch import load_file

    from ..auto import get_model_class
    from .adapters import merge_adapter
    from .encoders import load_encoder
    from .pruning import KEPT_NEURONS_KEY, prune_feed_forward

    config_dict = json.loads((adapter_directory / "config.json").read_bytes())
    recipe = config_dict["training_record"]["recipe"]
    encoder, tokenizer = load_encoder(recipe["encoder"], layers=recipe["layers"])
    adapter = load_file(adapter_directory / ADAPTER_FILE)
    if KEPT_NEURONS_KEY in adapter:
        prune_feed_forward(encoder, adapter.pop(KEPT_NEURONS_KEY))
    model = get_model_class(config_dict.pop("model_type")).from_encoder(encoder, **config_dict)
    merge_adapter(model, adapter)
    model.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)
