"""How far one call raises the memory in use, results included."""

import ctypes
import platform
import re
from collections.abc import Callable
from pathlib import Path

import torch


def peak_megabytes(call: Callable[[], object], device: str) -> float | None:
    """On the CPU this is resident memory, so that the C kernels' buffers count. That needs glibc."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    if platform.libc_ver()[0] != "glibc":
        return None
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's high-water mark
    before = _high_water_bytes()
    call()
    return (_high_water_bytes() - before) / 1e6


def _high_water_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])
