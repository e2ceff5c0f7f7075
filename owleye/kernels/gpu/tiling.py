"""The tile shapes that the kernels are compiled for, and which of them suit a device and an input."""

from dataclasses import dataclass, replace
from functools import cache

import torch
import triton


@dataclass(frozen=True)
class Tiling:
    """A warp takes 16 rows. With fewer, Triton has several warps repeat the same products."""

    rows: int  # queries in a tile
    keys: int  # keys in a tile
    depth: int  # columns that one step of a logit adds up
    step: int  # keys that one step of a mixture adds up
    columns: int  # columns of a result that are accumulated together
    stages: int
    narrow: bool  # the width is `columns` and is unrolled, so that the loop over keys is what prefetches

    @property
    def warps(self) -> int:
        return self.rows // 16

    def for_key_gradients(self) -> "Tiling":
        """That kernel's products have a row for each key, and a tile has too few keys for more warps.

        A logit is still added up in the same steps of `depth`, so it keeps its bits.
        """
        return replace(self, rows=64)


@dataclass(frozen=True)
class Hardware:
    capability: int  # 90 for sm_90
    shared_bytes: int  # that one program may have


# Each set runs from narrow to wide. Larger tiles spill registers: see `python -m bench.kernel_resources`.
SMALL = (
    Tiling(rows=64, keys=32, depth=32, step=32, columns=32, stages=2, narrow=True),
    Tiling(rows=64, keys=32, depth=32, step=16, columns=64, stages=3, narrow=True),
    Tiling(rows=128, keys=64, depth=16, step=16, columns=64, stages=3, narrow=False),
)
LARGE = (
    SMALL[0],
    Tiling(rows=64, keys=64, depth=32, step=32, columns=64, stages=3, narrow=True),
    Tiling(rows=128, keys=64, depth=32, step=32, columns=128, stages=3, narrow=False),
)
LARGE_SHARED_BYTES = 129 * 1024  # the most that any of their kernels needs

# How many logits of a row the selection holds in registers, and how many threads then share the row.
SPANS = {64: 2, 256: 2, 2048: 16}


def choose_tiling(width: int, device: torch.device) -> Tiling:
    tilings = choose_tilings(read_hardware(device))
    return next(tiling for tiling in tilings if width <= tiling.columns or not tiling.narrow)


def choose_tilings(hardware: Hardware) -> tuple[Tiling, ...]:
    # Before sm_90 both operands of a product pass through registers, which run out first.
    return LARGE if hardware.shared_bytes >= LARGE_SHARED_BYTES and hardware.capability >= 90 else SMALL


def choose_span(size: int) -> int:
    return next((span for span in SPANS if size <= span), max(SPANS))


def small_shape(width: int, size: int | None) -> tuple[int, int, int]:
    """Queries, width and dictionary size of a small input that runs the same compiled kernels on any device.

    It has several tiles, the last of them partial. The summary has no `size` to match.
    """
    narrow = [tiling.columns for tiling in SMALL if tiling.narrow and width <= tiling.columns]
    span = choose_span(size or 256)
    size = span + 5 if span == max(SPANS) else span * 3 // 4 + 1  # only the longest rows overflow their span
    return (67, min(narrow), size) if narrow else (131, 144, size)


@cache
def read_hardware(device: torch.device) -> Hardware:
    if device.type != "cuda":  # the interpreter
        return Hardware(capability=0, shared_bytes=0)
    major, minor = torch.cuda.get_device_capability(device)
    properties = triton.runtime.driver.active.utils.get_device_properties(device.index)
    return Hardware(10 * major + minor, properties["max_shared_mem"])
