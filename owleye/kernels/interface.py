"""The public functions: check the input once, then hand it to a back end."""

import warnings
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import torch
from torch import Tensor

from . import reference
from .checks import check_dictionaries, check_mixture, check_softmax
from .verification import TritonUnavailableError, load_kernels, verify_kernels

BACKENDS = ("auto", "triton", "cpu", "reference")


def truncated_attention(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    sizes: Iterable[int],
    weights: Tensor,
    truncation: float = 0.1,
    temperature: float = 1e-3,
    backend: str = "auto",
) -> Tensor:
    """Truncated attention over several dictionaries (Eq. 11 and 12).

    In each row of `query @ keys_j.T`, every logit strictly below the (k + 1)-th smallest is dropped,
    where `k = floor(truncation * sizes[j])`. The result, [N, dv] in the dtype of `query`, is
    `sum_j weights[:, j, None] * softmax(logits_j / temperature) @ values_j`.

    Args:
        query: [N, dk].
        keys: [M, dk], the m dictionaries end to end.
        values: [M, dv].
        sizes: m whole numbers that add up to M.
        weights: [N, m], each query's similarity to each dictionary.
        backend: one of `BACKENDS`; "auto" is "cpu" on the CPU, and "triton" on a GPU where that compiles.

    >>> keys = torch.tensor([[1.0], [2.0], [2.0]])
    >>> values = torch.tensor([[100.0], [2.0], [4.0]])
    >>> truncated_attention(torch.ones(1, 1), keys, values, [3], torch.ones(1, 1), 0.4, temperature=1.0)
    tensor([[3.]])
    """
    sizes = check_dictionaries(query, keys, sizes)
    check_mixture(query, values, weights, sizes)
    cuts = check_softmax(truncation, temperature, sizes)
    weights = weights.to(torch.promote_types(query.dtype, torch.float32))
    tensors = query, keys, values, weights
    return _choose(backend, tensors, sizes).attention(*tensors, sizes, cuts, float(temperature))


def logit_summary(
    query: Tensor, keys: Tensor, sizes: Iterable[int], *, backend: str = "auto"
) -> tuple[Tensor, Tensor]:
    """The maximum and the log-sum-exp of `query @ keys_j.T` for each dictionary j.

    Both are [N, m], in float32 or wider. Keys that tie for the maximum share its gradient equally.
    """
    sizes = check_dictionaries(query, keys, sizes)
    peak, excess = _choose(backend, (query, keys), sizes).summary(query, keys, sizes)
    return peak, peak + excess


def pattern_similarity(query: Tensor, keys: Tensor, sizes: Iterable[int], *, backend: str = "auto") -> Tensor:
    """Eq. 10: the largest softmax weight that each query gives in each dictionary, [N, m]."""
    sizes = check_dictionaries(query, keys, sizes)
    _, excess = _choose(backend, (query, keys), sizes).summary(query, keys, sizes)
    return torch.exp(-excess)  # exp(peak - logsumexp), without the rounding of a large peak


def attention_weights(
    query: Tensor, keys: Tensor, sizes: Iterable[int], *, truncation: float, temperature: float
) -> Tensor:
    """Eq. 11 written out, [N, M]: each dictionary's columns add up to 1. Meant for a few rows."""
    sizes = check_dictionaries(query, keys, sizes)
    cuts = check_softmax(truncation, temperature, sizes)
    # For a few rows, BLAS rounds each column its own way. Rounding from float64 keeps copies of a key tied.
    logits = (query.cpu().double() @ keys.cpu().double().T).to(reference.widen(query))
    dictionaries = zip(logits.split(sizes, dim=1), cuts, strict=True)
    return torch.cat(
        [reference.truncated_softmax(part, cut, temperature) for part, cut in dictionaries], dim=1
    )


def _choose(backend: str, tensors: tuple[Tensor, ...], sizes: tuple[int, ...]) -> ModuleType:
    if backend not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(BACKENDS)}, not {backend!r}")
    device = tensors[0].device
    name = _preferred_backend(device) if backend == "auto" else backend
    if name == "reference":
        return reference
    try:
        fused = _load_cpu(device) if name == "cpu" else load_kernels(device)
        if tensors[0].dtype == torch.float64:  # the fused kernels compute in float32
            return reference
        if name == "triton":
            verify_kernels(fused, tensors, sizes)
    except TritonUnavailableError as error:
        if backend != "auto":
            raise
        warnings.warn(f"using the slower reference back end: {error}", RuntimeWarning, stacklevel=3)
        return reference
    return fused


def _preferred_backend(device: torch.device) -> str:
    if device.type == "cpu":
        return "cpu"
    return (
        "triton" if device.type == "cuda" and not torch.version.hip and find_spec("triton") else "reference"
    )


def _load_cpu(device: torch.device) -> ModuleType:
    if device.type != "cpu":
        raise ValueError(f"the cpu back end needs tensors on the CPU, not on {device}")
    return import_module(f"{__package__}.cpu")
