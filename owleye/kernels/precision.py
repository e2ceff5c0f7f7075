"""A matrix product that keeps float32's precision whatever PyTorch has been told elsewhere.

Autocast and `torch.set_float32_matmul_precision` round the operands of a product to 8 or 11 bits, and a low
temperature multiplies that error. Both are read when a product runs, so a context around the forward pass
would not reach the backward one.
"""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for two matrices, at full precision in every derivative too."""
    return _Matmul.apply(left, right) if torch.is_grad_enabled() else _Matmul.forward(left, right)


class _Matmul(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(left: Tensor, right: Tensor) -> Tensor:
        device = left.device.type
        if _is_reduced(device):  # the setting is shared by all threads, so it is avoided and never switched
            return (left.double() @ right.double()).to(left.dtype)
        # PyTorch 2.3 cannot be asked which devices have autocast.
        has_autocast = device in ("cpu", "cuda") or (
            hasattr(torch.amp, "is_autocast_available") and torch.amp.is_autocast_available(device)
        )
        with torch.autocast(device, enabled=False) if has_autocast else nullcontext():
            return left @ right

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        left, right = ctx.saved_tensors
        grad_left = matmul(grad, right.T) if ctx.needs_input_grad[0] else None
        if not ctx.needs_input_grad[1]:
            return grad_left, None
        # In the layout of `right`, which saves a copy where that is a transposed view.
        return grad_left, matmul(left.T, grad) if right.is_contiguous() else matmul(grad.T, left).T

    @staticmethod
    def jvp(ctx: Any, left_tangent: Tensor, right_tangent: Tensor) -> Tensor:
        left, right = ctx.saved_tensors
        return matmul(left_tangent, right) + matmul(left, right_tangent)


def _is_reduced(device: str) -> bool:
    """Whether PyTorch may round the operands of a float32 product on this type of device."""
    if device == "mps":  # which ignores the setting, and has no float64
        return False
    if not hasattr(torch.backends, "fp32_precision"):  # before PyTorch 2.9, one setting serves all devices
        return torch.get_float32_matmul_precision() != "highest"
    library: Any = torch.backends.cuda if device == "cuda" else torch.backends.mkldnn
    return library.matmul.fp32_precision not in ("none", "ieee")
