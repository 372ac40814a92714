"""Device selection and dtype support."""

from contextlib import AbstractContextManager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel


def get_default_device() -> torch.device:
    """MPS is untested, so it is used only on request."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def disable_cudnn_attention() -> AbstractContextManager:
    """cuDNN recompiles its attention for each batch shape, and its gradients were NaN for RoBERTa-large."""
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware computes in bf16 itself. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
