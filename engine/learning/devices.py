"""Where networks run."""

import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import torch

T = TypeVar("T")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device, on_cpu: bool = False) -> torch.autocast:
    """bfloat16, only where the hardware has it: emulated, it is far slower than single precision."""
    if device.type == "cuda":
        wanted = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        wanted = on_cpu and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16 if wanted else None, enabled=wanted)


def halving(work: Callable[[int], T], size: int) -> T:
    """`work` takes so many things at once. While the GPU has no room for that, it is tried with half."""
    while size > 1:
        with suppress(torch.OutOfMemoryError):
            return work(size)
        torch.cuda.empty_cache()
        size //= 2
    return work(1)


def on_cpu_if_need_be(network: torch.nn.Module, work: Callable[[], T]) -> T:
    with suppress(torch.OutOfMemoryError):
        return work()
    device = next(network.parameters()).device
    try:
        network.cpu()
        torch.cuda.empty_cache()
        return work()
    finally:
        network.to(device)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{platform.machine()} CPU, {torch.get_num_threads()} of {os.cpu_count()} threads"


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small steps: on a busy machine, threads that wait for each other take ten times as long."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
