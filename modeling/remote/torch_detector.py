"""The detector on a checkpoint's own torch code, which is the reference for any other."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, starmap
from struct import Struct
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .detector import Detector, WindowScores
from .devices import disable_cudnn_attention, has_fast_bf16
from .encoding import Chunk, Window, batch_by_length
from .errors import SwaylensError

_CPU_BATCH_TOKEN_COUNT = 2048
_GPU_BATCH_TOKEN_COUNT = 16384
# Each batch has a fixed cost in kernel launches and synchronization, so a GPU gets few distinct lengths.
_GPU_LENGTH_STEP = 64
_HALF_DTYPE_NAMES = {torch.float16: "fp16", torch.bfloat16: "bf16"}


class TorchDetector(Detector):
    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, arithmetic: str = "auto", **options: Any
    ) -> None:
        if arithmetic not in ("auto", "fp32", "bf16"):
            raise SwaylensError(f"arithmetic must be auto, fp32 or bf16, not {arithmetic!r}")
        if weight_dtype := _HALF_DTYPE_NAMES.get(model.dtype):
            if arithmetic not in ("auto", weight_dtype):
                raise SwaylensError(f"arithmetic {arithmetic} needs fp32 weights, but the model is in {weight_dtype}")
            arithmetic = weight_dtype
        elif arithmetic == "auto":
            arithmetic = "bf16" if has_fast_bf16(model.device) else "fp32"
        # Without its tokenizer file, transformers builds a tokenizer that has only the special tokens.
        if tokenizer.backend_tokenizer.get_vocab_size(with_added_tokens=False) <= 2 * len(tokenizer.all_special_ids):
            raise SwaylensError(f"the checkpoint {model.name_or_path} has no tokenizer.json, or an empty one")
        options.setdefault("name", model.name_or_path)
        super().__init__(model.config, tokenizer.backend_tokenizer, arithmetic=arithmetic, **options)
        self.model = model
        self.tokenizer = tokenizer

    def score_windows(self, windows: list[Window], *, allow_batching: bool) -> Iterator[WindowScores]:
        self.model.discard_outdated_metrics()
        max_length = self.config.window
        if self.model.device.type == "cpu":
            # The padded length depends on the window alone, because bf16 results vary with padding.
            get_length = partial(Window.get_padded_length, max_length=max_length)
            for batch in batch_by_length(windows, get_length, _CPU_BATCH_TOKEN_COUNT):
                yield from self._score_batch(batch, get_length(batch[0]))
        else:
            yield from self._score_gpu_batches(
                windows, has_fixed_shapes=self.arithmetic != "fp32" and not allow_batching
            )

    def _score_gpu_batches(self, windows: list[Window], *, has_fixed_shapes: bool) -> Iterator[WindowScores]:
        """A GPU selects its kernels by a batch's shape and by whether it has padding, and each rounds differently.

        With `has_fixed_shapes`, all batches of one length have the same row count, and at least one row of padding.
        """
        max_length = self.config.window
        get_length = partial(Window.get_padded_length, max_length=max_length, step=_GPU_LENGTH_STEP)
        for batch in batch_by_length(windows, get_length, _GPU_BATCH_TOKEN_COUNT):
            length = get_length(batch[0])
            row_count = max(_GPU_BATCH_TOKEN_COUNT // length, 1) + 1 if has_fixed_shapes else len(batch)
            yield from self._score_batch(batch, length, padding_row_count=row_count - len(batch))

    def _score_batch(self, windows: list[Window], length: int, *, padding_row_count: int = 0) -> Iterator[WindowScores]:
        device = self.model.device
        padding_window = Window(self.config.special_token_ids[:2], [Chunk(0, 0, 1, position=1)])
        inputs = self.processor.collate([*windows, *[padding_window] * padding_row_count], length)
        # Packing the rows is several times faster than `torch.tensor`, and all inputs take one transfer.
        pack_row = Struct(f"{length}q").pack
        buffer = bytearray().join(starmap(pack_row, chain.from_iterable(inputs.values())))
        tensors = torch.frombuffer(buffer, dtype=torch.int64).view(len(inputs), -1, length).to(device)
        autocast = torch.autocast(device.type, torch.bfloat16, self.arithmetic == "bf16")
        with torch.inference_mode(), autocast, disable_cudnn_attention():
            output = self.model(**dict(zip(inputs, tensors, strict=True)))
        logits = iter(output.logits.tolist())
        # Slicing a NumPy array is much faster than slicing a tensor.
        tokens = None if output.token_logits is None else output.token_logits[: len(windows)].sigmoid().cpu().numpy()
        for row, window in enumerate(windows):
            token_scores = None if tokens is None else tokens[row, : len(window.input_ids)]
            yield WindowScores(window, [next(logits) for _ in window.chunks], token_scores)
