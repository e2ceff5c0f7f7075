"""Matrix products."""

import torch

MANY_ROWS = 2048
_IMAGES = 16  # with fewer, a single thread would stay with MKL, and round otherwise than several


def linear(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """As `torch.nn.functional.linear`."""
    fits = rows.ndim == 2 and len(rows) >= MANY_ROWS and not len(rows) % _IMAGES
    if not (fits and rows.is_cpu) or torch.is_grad_enabled():
        return torch.nn.functional.linear(rows, weight, bias)
    # As a convolution the product goes to oneDNN, which on AMD processors is twice as fast as MKL.
    images = rows.reshape(_IMAGES, -1, 1, rows.shape[1]).permute(0, 3, 1, 2)
    out = torch.nn.functional.conv2d(images, weight[:, :, None, None], bias)
    return out.permute(0, 2, 3, 1).reshape(len(rows), -1)
