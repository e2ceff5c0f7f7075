"""Matrix products."""

import torch

MANY_ROWS = 2048


def linear(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """As `torch.nn.functional.linear`."""
    if not rows.is_cpu or rows.ndim != 2 or len(rows) < MANY_ROWS or torch.is_grad_enabled():
        return torch.nn.functional.linear(rows, weight, bias)
    # As a convolution the product goes to oneDNN, which on AMD processors is twice as fast as MKL.
    pixels = rows[None, :, None].permute(0, 3, 1, 2)
    return torch.nn.functional.conv2d(pixels, weight[:, :, None, None], bias)[0, :, :, 0].T
