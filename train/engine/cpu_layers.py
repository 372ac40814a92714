"""Swap two layers for equivalents that train faster on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel


class CoarseDropout(nn.Dropout):
    """Dropout that uses 16 random bits per value. torch samples its mask slowly, and on one core."""

    def forward(self, states: Tensor) -> Tensor:
        if not self.training or not 0 < self.p < 1:
            return super().forward(states)
        random_bits = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        samples = random_bits.view(torch.int16)[: states.numel()].view(states.shape)
        return torch.where(samples >= int(self.p * 2**16) - 2**15, states, 0) / (1 - self.p)


@contextmanager
def use_cpu_layers(model: PreTrainedModel) -> Iterator[None]:
    if model.device.type != "cpu":
        yield
        return
    dropouts = {name: module for name, module in model.named_modules() if type(module) is nn.Dropout}
    for name, dropout in dropouts.items():
        model.set_submodule(name, CoarseDropout(dropout.p))
    # The fused attention kernel's backward pass is several times slower than plain matrix products.
    encoder = getattr(model, "backbone", model)
    attention = encoder.config._attn_implementation
    encoder.set_attn_implementation("eager")
    yield
    encoder.set_attn_implementation(attention)
    for name, dropout in dropouts.items():
        model.set_submodule(name, dropout.train(model.training))
