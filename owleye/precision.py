"""Shields a call from the PyTorch modes that its caller may be in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def plain_torch(gradients: bool = False) -> Iterator[None]:
    """No autocast and no inference mode. Also works as a decorator."""
    with (
        torch.inference_mode(False),
        torch.set_grad_enabled(gradients),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda" if torch.cuda.is_available() else "cpu", enabled=False),
    ):
        yield
