"""The definition of the kernels in plain PyTorch, to be read beside Eq. 10 to 12."""

import torch
from torch import Tensor

from .precision import matmul

# Logits of one dictionary held at a time when no gradient is wanted. A GPU needs more to stay busy.
CPU_CHUNK, GPU_CHUNK = 1 << 20, 1 << 26


def truncated_softmax(logits: Tensor, cut: int, temperature: float) -> Tensor:
    """Eq. 11 for one dictionary: drop what lies strictly below the (cut + 1)-th smallest logit."""
    if cut:
        lowest = logits.detach().topk(cut + 1, dim=1, largest=False, sorted=False).values
        logits = logits.masked_fill(logits < lowest.amax(dim=1, keepdim=True), -torch.inf)
    return torch.softmax(logits / temperature, dim=1)


def attention(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    weights: Tensor,
    sizes: tuple[int, ...],
    cuts: tuple[int, ...],
    temperature: float,
) -> Tensor:
    """Eq. 12: each dictionary's attention output, weighted and summed."""
    dictionaries = list(zip(widen(keys).split(sizes), widen(values).split(sizes), cuts, strict=True))
    step = _chunk_rows(query, sizes)
    chunks = []
    for rows, shares in zip(widen(query).split(step), widen(weights).split(step), strict=True):
        out = rows.new_zeros(len(rows), values.shape[1])
        for j, (patterns, contents, cut) in enumerate(dictionaries):
            softmax = truncated_softmax(matmul(rows, patterns.T), cut, temperature)  # [rows, size]
            out = out + shares[:, j, None] * matmul(softmax, contents)
        chunks.append(out)
    return torch.cat(chunks).to(query.dtype)


def summary(query: Tensor, keys: Tensor, sizes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """The largest logit, and by how much the log-sum-exp exceeds it: minus the log of Eq. 10."""
    dictionaries = widen(keys).split(sizes)
    peaks, excesses = [], []
    for rows in widen(query).split(_chunk_rows(query, sizes)):
        peak, excess = [], []
        for patterns in dictionaries:
            logits = matmul(rows, patterns.T)
            peak.append(logits.amax(dim=1))
            excess.append((logits - peak[-1][:, None]).exp().sum(dim=1).log())
        peaks.append(torch.stack(peak, dim=1))
        excesses.append(torch.stack(excess, dim=1))
    return torch.cat(peaks), torch.cat(excesses)


def widen(tensor: Tensor) -> Tensor:
    """Half precision is for storage only: a low temperature multiplies every error in a logit."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def _chunk_rows(query: Tensor, sizes: tuple[int, ...]) -> int:
    return max(1, (CPU_CHUNK if query.is_cpu else GPU_CHUNK) // max(sizes))
