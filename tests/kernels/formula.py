"""The kernels' definition in float64, written apart from the package, and the inputs to try it on."""

import math

import torch

from owleye.kernels import truncated_attention


def device_for(backend):
    return "cuda" if backend != "cpu" and torch.cuda.is_available() else "cpu"


def make_inputs(rows, sizes, key_width, value_width, *, grid=1 / 64, seed=0):
    """Query, keys, values and weights.

    On a grid, float32 logits are exact, so float64 drops the same keys. A coarse grid makes many ties.
    """
    generator = torch.Generator().manual_seed(seed)
    query = torch.randn(rows, key_width, generator=generator)
    keys = torch.randn(sum(sizes), key_width, generator=generator)
    values = torch.randn(sum(sizes), value_width, generator=generator)
    weights = torch.rand(rows, len(sizes), generator=generator)
    if grid:
        query, keys = (query / grid).round() * grid, (keys / grid).round() * grid
    return query, keys, values, weights


def softmax_weights(query, keys, sizes, truncation, temperature):
    parts = []
    for patterns in keys.double().split(sizes):
        logits = query.double() @ patterns.T
        threshold = logits.sort(dim=1).values[:, math.floor(truncation * len(patterns)), None]
        powers = ((logits - logits.amax(1, keepdim=True).detach()) / temperature).exp() * (
            logits >= threshold
        )
        parts.append(powers / powers.sum(1, keepdim=True))
    return torch.cat(parts, dim=1)


def attention(query, keys, values, weights, sizes, truncation, temperature):
    spread = weights.double().repeat_interleave(torch.tensor(sizes), dim=1)
    return (softmax_weights(query, keys, sizes, truncation, temperature) * spread) @ values.double()


def summary(query, keys, sizes):
    logits = (query.double() @ keys.double().T).split(sizes, dim=1)
    return torch.stack([x.amax(1) for x in logits], 1), torch.stack([x.logsumexp(1) for x in logits], 1)


def attend(backend, tensors, sizes, truncation, temperature):
    """The kernel under test, on the device that suits the back end."""
    query, keys, values, weights = (tensor.to(device_for(backend)) for tensor in tensors)
    return truncated_attention(
        query, keys, values, sizes, weights, truncation=truncation, temperature=temperature, backend=backend
    ).cpu()


def with_gradients(function, tensors):
    """The function's result, then each tensor's gradient under a fixed random upstream gradient."""
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    out = function(leaves)
    upstream = torch.randn(out.shape[::-1], generator=torch.Generator().manual_seed(1)).T
    return out.detach(), *torch.autograd.grad(out, leaves, upstream.to(out.dtype))


def assert_near(actual, expected, tolerance=1e-5):
    """Each tensor agrees with its counterpart to `tolerance` times that one's largest entry (or 1)."""
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        scale = max(1.0, wanted.abs().max().item())
        torch.testing.assert_close(
            got.double(), wanted.double(), rtol=0, atol=tolerance * scale, msg=lambda m, i=index: f"#{i}: {m}"
        )
