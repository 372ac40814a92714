"""Pretrained encoders from the Hub or a directory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from ..remote.errors import SwaylensError

# The Hub client waits for a new connection with poll(), which overflows beyond 2**31 milliseconds. Some environments
# set HF_HUB_ETAG_TIMEOUT far higher than that, to mean no timeout.
_MAX_HUB_TIMEOUT_SECONDS = 2_000_000
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_HUB_TIMEOUT_SECONDS)


@contextmanager
def wrap_load_errors(name: str) -> Iterator[None]:
    """Turn the libraries' long reports on a model that will not load into one line."""
    try:
        yield
    except SwaylensError:
        raise
    except Exception as error:  # The Hub client, safetensors and transformers share no base class.
        action = "load" if Path(name).exists() else "find or download"
        reason = str(error).strip().partition("\n")[0]
        raise SwaylensError(f"cannot {action} the model {name!r}: {reason}") from error


def get_pretrained_kwargs(name: str) -> dict[str, Any]:
    """Arguments of `from_pretrained` for a directory, a Hub id or `id@revision`. They run no Hub code."""
    source, _, revision = (name, "", "") if Path(name).exists() else name.partition("@")
    return {"pretrained_model_name_or_path": source, "revision": revision or None, "trust_remote_code": False}


def load_encoder(
    name: str, *, layers: int = 0, auto_class: Any = AutoModel
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """An encoder in fp32 and its tokenizer. `layers` is the number of leading layers to keep; 0 keeps all."""
    with wrap_load_errors(name):
        config = AutoConfig.from_pretrained(**get_pretrained_kwargs(name))
        if layers > config.num_hidden_layers:
            raise SwaylensError(f"{name} has {config.num_hidden_layers} layers, so {layers} cannot be kept")
        if layers:
            config.num_hidden_layers = layers
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        tokenizer = AutoTokenizer.from_pretrained(**get_pretrained_kwargs(name))
        if None in get_special_token_ids(tokenizer):
            raise SwaylensError(f"{name} is not a BERT-like encoder: it lacks a start, separator or pad token")
        with _suppress_warnings():  # The report would list every dropped layer; what matters is checked below.
            encoder, loading_info = auto_class.from_pretrained(
                **get_pretrained_kwargs(name),
                config=config,
                dtype=torch.float32,
                output_loading_info=True,
                use_kernels=False,
            )
    # The pooler is never used, and a language-model head may be newly initialized.
    encoder_prefix = "" if encoder.base_model is encoder else f"{encoder.base_model_prefix}."
    require_weights(
        name, [key for key in loading_info["missing_keys"] if key.startswith(encoder_prefix) and "pooler." not in key]
    )
    return encoder, tokenizer


def get_special_token_ids(tokenizer: PreTrainedTokenizerBase) -> list[int]:
    return [tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id]


def require_weights(name: str, missing_keys: list[str]) -> None:
    """transformers fills missing weights with random values and raises no error."""
    if missing_keys:
        raise SwaylensError(f"the model {name!r} lacks {len(missing_keys)} weights, such as {min(missing_keys)}")


@contextmanager
def _suppress_warnings() -> Iterator[None]:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
