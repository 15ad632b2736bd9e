"""Where a run computes, and in what precision."""

import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import cpuinfo
import torch

from .. import _checks as check
from .winograd import Winograd


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype = torch.float32
    threads: int | None = None

    def autocast(self) -> AbstractContextManager[Any]:
        if self.dtype == torch.float32:
            return nullcontext()
        # Cached casts would outlive a CUDA graph's capture.
        return torch.autocast(self.device.type, self.dtype, cache_enabled=False)

    def for_training(self) -> AbstractContextManager[Any]:
        """The fastest arithmetic for a step. Measurements use ``autocast``, with PyTorch's convolutions."""
        return Winograd() if (self.device.type, self.dtype) == ("cpu", torch.float32) else self.autocast()

    def free_memory(self) -> int | None:
        """Bytes free on a CUDA card; None where the device shares the host's memory."""
        return torch.cuda.mem_get_info(self.device)[0] if self.device.type == "cuda" else None

    def describe(self) -> dict[str, Any]:
        return {
            "device": self.device.type,
            "name": torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else _cpu_name(),
            "precision": str(self.dtype).removeprefix("torch."),
            "threads": self.threads or torch.get_num_threads(),
        }

    @contextmanager
    def tuned(self) -> Iterator[None]:
        """Set PyTorch's global switches for fast, repeatable training, and put them back afterwards."""
        threads, cudnn = torch.get_num_threads(), torch.backends.cudnn
        before = cudnn.benchmark, cudnn.deterministic
        flushed = float(torch.tensor(1e-40) * 1) == 0
        torch.set_num_threads(self.threads or threads)
        torch.set_flush_denormal(True)  # the weights of dead filters decay into the slow denormal range
        cudnn.benchmark, cudnn.deterministic = False, True
        try:
            card = torch.cuda.device(self.device) if self.device.type == "cuda" else nullcontext()
            with card, _exact_convolutions():
                yield
        finally:
            torch.set_num_threads(threads)
            torch.set_flush_denormal(flushed)
            cudnn.benchmark, cudnn.deterministic = before


@contextmanager
def _exact_convolutions() -> Iterator[None]:
    """By default a card rounds float32 to 10 bits, and a CPU does not.

    Reading ``allow_tf32`` raises once it disagrees with the newer switches, and a user's model may read it.
    So we write it, which sets them all, and read only the newer ones.
    """
    cudnn: Any = torch.backends.cudnn  # its type stubs lack the newer switches
    before = cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision
    cudnn.allow_tf32 = False
    try:
        yield
    finally:
        cudnn.allow_tf32 = before[0] == "tf32"
        cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = before


def choose_hardware(device: str = "auto", precision: str = "auto", threads: int | None = None) -> Hardware:
    """Pick CUDA, then MPS, then the CPU, and bfloat16 only where the chip has instructions for it."""
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = [
        *(["cuda", *cards] if cards else []),
        *(["mps"] if torch.backends.mps.is_available() else []),
        "cpu",
    ]
    if str(device) not in ("auto", *present):
        raise ValueError(f"This machine has no device {device!r}; choose one of auto, {', '.join(present)}.")
    chosen = torch.device(present[0] if device == "auto" else device)
    if precision == "auto":
        precision = "bfloat16" if _has_bfloat16(chosen) else "float32"
    threads = None if threads is None else check.whole("threads", threads, 1, 4096)
    return Hardware(chosen, getattr(torch, precision), threads)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@cache
def _cpu_name() -> str:
    info = cpuinfo.get_cpu_info()
    name = info.get("brand_raw") or platform.machine()
    # Clouds give one brand name to generations of chips that differ in speed.
    return (
        f"{name} family {info['family']} model {info['model']}"
        if {"family", "model"} <= info.keys()
        else name
    )
