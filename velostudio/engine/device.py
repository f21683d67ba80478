"""Where and in what precision the engine computes."""

import ctypes
import functools
import math
import os
import platform

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@functools.cache
def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    reuse_freed_memory()
    return torch.device("cpu")


def free_device_memory() -> float:
    """Bytes, with those that torch holds for reuse. The CPU's are a matter for the budget."""
    if best_device().type != "cuda":
        return math.inf
    return float(torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated())


def network_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if os.environ.get("VELOSTUDIO_FLOAT32"):
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def reuse_freed_memory() -> None:
    """Stop glibc from handing each large tensor back to the kernel, and faulting it in again next step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(_M_MMAP_THRESHOLD, 256 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)
