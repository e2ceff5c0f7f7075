"""The Triton back end: autograd around the kernels."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .launch import Launcher, Mixture, Softmax
from .tiles import INTERPRETED
from .tiling import Tiling, choose_tiling, small_shape

__all__ = ["INTERPRETED", "attention", "small_shape", "summary"]


def attention(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    weights: Tensor,
    sizes: tuple[int, ...],
    cuts: tuple[int, ...],
    temperature: float,
) -> Tensor:
    """Eq. 11 and 12."""
    tiling = choose_tiling(max(keys.shape[1], values.shape[1]), query.device)
    tensors = [_plain(tensor, tiling.columns) for tensor in (query, keys, values)]
    out = _Attention.apply(*tensors, _plain(weights.T), sizes, cuts, temperature, tiling)
    return out[:, : values.shape[1]].to(query.dtype).contiguous()


def summary(query: Tensor, keys: Tensor, sizes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """The largest logit, and by how much the log-sum-exp exceeds it."""
    tiling = choose_tiling(keys.shape[1], query.device)
    peak, excess = _Summary.apply(_plain(query, tiling.columns), _plain(keys, tiling.columns), sizes, tiling)
    return peak.T.contiguous(), excess.T.contiguous()


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        keys: Tensor,
        values: Tensor,
        weights: Tensor,
        sizes: tuple[int, ...],
        cuts: tuple[int, ...],
        temperature: float,
        tiling: Tiling,
    ) -> Tensor:
        out, softmax = Launcher(query, keys, sizes, tiling).attend(values, weights, cuts, temperature)
        ctx.save_for_backward(query, keys, values, weights, softmax.thresholds, softmax.peaks, softmax.norms)
        ctx.sizes, ctx.temperature, ctx.tiling = sizes, temperature, tiling
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_out: Tensor) -> tuple[Tensor | None, ...]:
        query, keys, values, weights, *softmax = ctx.saved_tensors
        mixture = Mixture(values, weights, _plain(grad_out), ctx.temperature)
        grads = Launcher(query, keys, ctx.sizes, ctx.tiling).differentiate(Softmax(*softmax), mixture)
        return *grads, None, None, None, None


class _Summary(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, query: Tensor, keys: Tensor, sizes: tuple[int, ...], tiling: Tiling
    ) -> tuple[Tensor, Tensor]:
        peak, excess, ties = Launcher(query, keys, sizes, tiling).summarise()
        ctx.save_for_backward(query, keys, peak, excess, ties)
        ctx.sizes, ctx.tiling = sizes, tiling
        return peak, excess

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_peak: Tensor, grad_excess: Tensor) -> tuple[Tensor | None, ...]:
        query, keys, peak, excess, ties = ctx.saved_tensors
        softmax = Softmax(
            thresholds=torch.full_like(peak, -torch.inf),
            peaks=peak,
            norms=_plain(grad_excess * torch.exp(-excess)),
            peak_slopes=_plain((grad_peak - grad_excess) / ties),
        )
        return Launcher(query, keys, ctx.sizes, ctx.tiling).differentiate(softmax, None)


def _plain(tensor: Tensor, multiple: int = 1) -> Tensor:
    """Contiguous, aligned float32 in whole tiles, so that a few compiled kernels serve every input."""
    tensor = tensor.float()
    if missing := -tensor.shape[1] % multiple:
        tensor = torch.nn.functional.pad(tensor, (0, missing))
    tensor = tensor.contiguous()
    return tensor.clone() if tensor.data_ptr() % 16 else tensor
