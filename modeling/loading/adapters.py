"""LoRA adapters as they are stored: half-precision factors and heads, beside a config."""

import torch
from torch import Tensor, nn

LORA_SCALE = 2


@torch.no_grad()
def merge_adapter(model: nn.Module, adapter: dict[str, Tensor]) -> None:
    """Add `<layer>.lora_B @ <layer>.lora_A` to each adapted layer, and copy the other tensors in."""
    for name, tensor in adapter.items():
        layer, _, parameter_name = name.rpartition(".")
        if parameter_name == "lora_A":
            weight = model.get_parameter(f"{layer}.weight")
            # In double precision the product is exact enough for every machine to get the same weights.
            weight.add_((LORA_SCALE * adapter[f"{layer}.lora_B"].double() @ tensor.double()).to(weight))
        elif parameter_name != "lora_B":
            model.get_parameter(name).copy_(tensor)
