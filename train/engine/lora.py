"""Train a model through a LoRA adapter, and end with an ordinary model."""

from collections.abc import Iterator
from contextlib import contextmanager

from peft import LoraConfig, inject_adapter_in_model
from peft.helpers import disable_input_dtype_casting
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from swaylens.loading.adapters import LORA_SCALE, merge_adapter


@contextmanager
def attach_lora_adapter(model: nn.Module, rank: int, initial_adapter: dict[str, Tensor]) -> Iterator[dict[str, Tensor]]:
    """Inside the block only the heads and an adapter on the backbone train; rank 0 trains everything.

    The factors start from those in `initial_adapter`, if it has any. On leaving, the adapter is rounded to half
    precision, merged, and put in the dictionary that was yielded. The model is then exactly what the stored
    adapter rebuilds.
    """
    adapter: dict[str, Tensor] = {}
    if not rank:
        yield adapter
        return
    backbone = model.get_submodule("backbone")
    linear_layers = [name for name, module in backbone.named_modules() if isinstance(module, nn.Linear)]
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules=linear_layers), backbone)
    factors = {f"{name}.default.weight": factor for name, factor in initial_adapter.items() if ".lora_" in name}
    model.load_state_dict(factors, strict=False)
    with disable_input_dtype_casting(backbone):  # Autocast would only cast each layer's input back.
        yield adapter
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            adapter[name.removesuffix(".default.weight")] = weight.detach().cpu().half()
    for name, module in list(backbone.named_modules()):
        if isinstance(module, LoraLayer):
            backbone.set_submodule(name, module.get_base_layer())
    del backbone.peft_config
    merge_adapter(model.requires_grad_(), adapter)
