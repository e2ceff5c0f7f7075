"""Grids and buffers for the Triton kernels. No buffer here grows with queries times keys."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from triton import cdiv

from .backward import key_gradient_kernel, query_gradient_kernel
from .forward import attention_kernel, summary_kernel
from .tiling import SPANS, Tiling, choose_span

SCRATCH_LOGITS = 1 << 26  # 256 MB; very large dictionaries get fewer programs instead of more memory
RESIDENT_WARPS = 8  # that a multiprocessor has registers for, at 255 a thread


@dataclass(frozen=True)
class Softmax:
    """All that the backward pass keeps of the attention matrix. [m, N] each."""

    thresholds: Tensor
    peaks: Tensor
    norms: Tensor
    peak_slopes: Tensor | None = None


@dataclass(frozen=True)
class Mixture:
    """What attention has and the summary lacks, in the backward pass."""

    values: Tensor
    weights: Tensor
    grad_out: Tensor
    temperature: float


@dataclass(frozen=True)
class Launcher:
    """Runs the kernels on padded, contiguous float32 tensors."""

    query: Tensor
    keys: Tensor
    sizes: tuple[int, ...]
    tiling: Tiling

    def attend(
        self, values: Tensor, weights: Tensor, cuts: tuple[int, ...], temperature: float
    ) -> tuple[Tensor, Softmax]:
        out = self.query.new_zeros(len(self.query), values.shape[1])
        softmax = Softmax(self._entries(), self._entries(), self._entries())
        scratch = self._scratch()
        span = choose_span(max(self.sizes))
        self._run(
            attention_kernel,
            (len(scratch),),
            values=values,
            weights=weights,
            cuts=_table(cuts, out.device),
            out=out,
            floors=self._entries(),
            thresholds=softmax.thresholds,
            peaks=softmax.peaks,
            norms=softmax.norms,
            scratch=scratch,
            stride=scratch.shape[2],
            value_width=values.shape[1],
            temperature=temperature,
            sharpness=1 / temperature,
            SPAN=span,
            SPAN_ROWS=32 * self.tiling.warps // SPANS[span],
            ROW_THREADS=SPANS[span],
        )
        return out, softmax

    def summarise(self) -> tuple[Tensor, Tensor, Tensor]:
        """The peaks, the excesses, and how many keys tie for each peak."""
        peaks, excesses, ties = self._entries(), self._entries(), self._entries()
        self._run(
            summary_kernel, (self._tiles() * len(self.sizes),), peaks=peaks, excesses=excesses, ties=ties
        )
        return peaks, excesses, ties

    def differentiate(self, softmax: Softmax, mixture: Mixture | None) -> tuple[Tensor | None, ...]:
        """The gradients of query, keys, values and weights; the summary has only the first two."""
        grad_weights = self._entries() if mixture else None
        shared = {
            "values": mixture and mixture.values,
            "weights": mixture and mixture.weights,
            "grad_out": mixture and mixture.grad_out,
            "grad_weights": grad_weights,
            "value_width": mixture.values.shape[1] if mixture else 0,
            "sharpness": 1 / mixture.temperature if mixture else 1.0,
            **vars(softmax),
        }
        grad_query = torch.zeros_like(self.query)
        scratch = self._scratch()
        self._run(
            query_gradient_kernel,
            (len(scratch),),
            grad_query=grad_query,
            share_scratch=scratch,
            gain_scratch=self._scratch() if mixture else None,
            stride=scratch.shape[2],
            **shared,
        )

        by_keys = replace(self, tiling=self.tiling.for_key_gradients())
        key_tiles = _key_tiles(self.sizes, self.tiling.keys, self.keys.device)
        splits = max(1, min(by_keys._tiles(), by_keys._programs() // len(key_tiles)))
        grad_keys = self.keys.new_zeros(splits, *self.keys.shape)
        grad_values = self.keys.new_zeros(splits, *mixture.values.shape) if mixture else None
        by_keys._run(
            key_gradient_kernel,
            (len(key_tiles), splits),
            key_tiles=key_tiles,
            grad_keys=grad_keys,
            grad_values=grad_values,
            key_count=len(self.keys),
            **shared,
        )
        return grad_query, grad_keys.sum(0), None if grad_values is None else grad_values.sum(0), grad_weights

    def _tiles(self) -> int:
        return cdiv(len(self.query), self.tiling.rows)

    def _programs(self) -> int:
        """Enough programs to fill the device. The interpreter gets a few, so that it takes the same paths."""
        if not self.query.is_cuda:
            return 4
        multiprocessors = torch.cuda.get_device_properties(self.query.device).multi_processor_count
        return multiprocessors * RESIDENT_WARPS // self.tiling.warps

    def _entries(self) -> Tensor:
        return self.query.new_empty(len(self.sizes), len(self.query))

    def _scratch(self) -> Tensor:
        rows, stride = self.tiling.rows, cdiv(max(self.sizes), self.tiling.keys) * self.tiling.keys
        programs = min(self._tiles(), self._programs(), max(1, SCRATCH_LOGITS // (rows * stride)))
        return self.query.new_empty(programs, rows, stride)

    def _run(self, kernel: Any, grid: tuple[int, ...], **arguments: Any) -> None:
        if not len(self.query):
            return
        with torch.cuda.device_of(self.query):
            kernel[grid](
                query=self.query,
                keys=self.keys,
                bounds=_table((0, *accumulate(self.sizes)), self.query.device),
                queries=len(self.query),
                dictionaries=len(self.sizes),
                key_width=self.query.shape[1],
                ROWS=self.tiling.rows,
                KEYS=self.tiling.keys,
                DEPTH=self.tiling.depth,
                STEP=self.tiling.step,
                COLUMNS=self.tiling.columns,
                NARROW=self.tiling.narrow,
                num_warps=self.tiling.warps,
                num_stages=self.tiling.stages,
                maxnreg=255,  # all there are; left alone, ptxas sometimes spills to fit one more program
                **arguments,
            )


@lru_cache(maxsize=64)  # a copy to the device would wait for all the work queued before it
def _table(numbers: tuple[int, ...], device: torch.device) -> Tensor:
    return torch.tensor(numbers, dtype=torch.int64, device=device)


@lru_cache(maxsize=64)
def _key_tiles(sizes: tuple[int, ...], step: int, device: torch.device) -> Tensor:
    ends = accumulate(sizes)
    tiles = [
        (j, first)
        for j, (size, end) in enumerate(zip(sizes, ends, strict=True))
        for first in range(end - size, end, step)
    ]
    return torch.tensor(tiles, dtype=torch.int64, device=device)
