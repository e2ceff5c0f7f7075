"""The CPU back end: autograd around the C kernels in csrc/."""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

try:
    _native = import_module("owleye.kernels._native")
except ModuleNotFoundError as error:
    raise ImportError("the CPU kernels are not built: run `pip install -e .` in the checkout") from error

INSTRUCTION_SETS: tuple[str, ...] = _native.instruction_sets()  # the first is used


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
    tensors = [_plain(tensor) for tensor in (query, keys, values, weights)]
    return _Attention.apply(*tensors, sizes, cuts, temperature).to(query.dtype)


def summary(query: Tensor, keys: Tensor, sizes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """The largest logit, and by how much the log-sum-exp exceeds it."""
    return _Summary.apply(_plain(query), _plain(keys), sizes)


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
    ) -> Tensor:
        out = query.new_empty(len(query), values.shape[1])
        threshold = torch.empty_like(weights) if any(ctx.needs_input_grad) else None
        ctx.save_for_backward(query, keys, values, weights, threshold)
        ctx.sizes, ctx.temperature = sizes, temperature
        _run(
            query,
            keys,
            sizes,
            temperature=temperature,
            cuts=query.new_tensor(cuts, dtype=torch.int64),
            values=values,
            weights=weights,
            out=out,
            threshold=threshold,
        )
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_out: Tensor) -> tuple[Tensor | None, ...]:
        query, keys, values, weights, threshold = ctx.saved_tensors
        grads = {
            "grad_query": torch.empty_like(query),
            "grad_keys": torch.zeros_like(keys),
            "grad_values": torch.zeros_like(values),
            "grad_weights": torch.empty_like(weights),
        }
        _run(
            query,
            keys,
            ctx.sizes,
            temperature=ctx.temperature,
            values=values,
            weights=weights,
            threshold=threshold,
            grad_out=_plain(grad_out),
            **grads,
        )
        return *grads.values(), None, None, None


class _Summary(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, keys: Tensor, sizes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        peak, excess = query.new_empty(len(query), len(sizes)), query.new_empty(len(query), len(sizes))
        ctx.save_for_backward(query, keys)
        ctx.sizes = sizes
        _run(query, keys, sizes, peak=peak, excess=excess)
        return peak, excess

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_peak: Tensor, grad_excess: Tensor) -> tuple[Tensor | None, ...]:
        query, keys = ctx.saved_tensors
        grad_query, grad_keys = torch.empty_like(query), torch.zeros_like(keys)
        _run(
            query,
            keys,
            ctx.sizes,
            grad_peak=_plain(grad_peak),
            grad_excess=_plain(grad_excess),
            grad_query=grad_query,
            grad_keys=grad_keys,
        )
        return grad_query, grad_keys, None


def _plain(tensor: Tensor) -> Tensor:
    return tensor.float().contiguous()


def _run(
    query: Tensor, keys: Tensor, sizes: tuple[int, ...], *, temperature: float = 1.0, **arrays: Tensor | None
) -> None:
    """Run the pass that these arrays call for. They are named after the fields in csrc/job.h."""
    values = arrays.get("values")
    arrays.update(query=query, keys=keys, sizes=query.new_tensor(sizes, dtype=torch.int64))
    _native.run(
        instruction_set=INSTRUCTION_SETS[0],
        backward="grad_query" in arrays,
        threads=torch.get_num_threads(),
        queries=len(query),
        key_width=keys.shape[1],
        value_width=0 if values is None else values.shape[1],
        dictionaries=len(sizes),
        temperature=temperature,
        **{name: array.data_ptr() for name, array in arrays.items() if array is not None},
    )
