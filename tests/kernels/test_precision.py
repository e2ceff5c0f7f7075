"""PyTorch's settings for faster, coarser matrix products must not reach the kernels."""

from contextlib import contextmanager
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from owleye.kernels import attention_weights, logit_summary
from tests.kernels import formula
from tests.kernels.formula import assert_near, attend, device_for, make_inputs, with_gradients

SIZES = [96, 64]


class CoarseProducts(TorchDispatchMode):
    """Stands in for hardware that acts on a lower precision setting. Most processors ignore it."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function is torch.ops.aten.mm.default and args[0].dtype == torch.float32:
            args = [operand.bfloat16().float() for operand in args]
        return function(*args, **(kwargs or {}))


@contextmanager
def matmul_precision(level):
    torch.set_float32_matmul_precision(level)
    try:
        with CoarseProducts():
            yield
        assert torch.get_float32_matmul_precision() == level
    finally:
        torch.set_float32_matmul_precision("highest")


@contextmanager
def precision_by_library():
    if not hasattr(torch.backends, "fp32_precision"):
        pytest.skip("PyTorch has a setting for each library from 2.9")
    cuda, cpu = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
    before = cuda.fp32_precision, cpu.fp32_precision
    cuda.fp32_precision, cpu.fp32_precision = "tf32", "bf16"
    try:
        with CoarseProducts():
            yield
        assert (cuda.fp32_precision, cpu.fp32_precision) == ("tf32", "bf16")
    finally:
        cuda.fp32_precision, cpu.fp32_precision = before


@contextmanager
def autocast(dtype):
    device = device_for("reference")
    with torch.autocast(device, dtype):
        yield
        assert (torch.eye(2, device=device) @ torch.eye(2, device=device)).dtype == dtype


SETTINGS = {
    "autocast bfloat16": partial(autocast, torch.bfloat16),
    "autocast float16": partial(autocast, torch.float16),
    "medium": partial(matmul_precision, "medium"),
    "high": partial(matmul_precision, "high"),
    "by library": precision_by_library,
}


@pytest.fixture(params=SETTINGS)
def coarse(request):
    return SETTINGS[request.param]


@pytest.fixture
def tensors():
    return make_inputs(48, SIZES, 32, 32, grid=None)


def expected_attention(tensors):
    return formula.attention(*tensors, SIZES, 0.1, 2.0)


@pytest.mark.parametrize("backend", ["reference", "auto"])
def test_attention_and_its_gradients_keep_their_precision(backend, coarse, tensors):
    with coarse():
        actual = with_gradients(lambda x: attend(backend, x, SIZES, 0.1, 2.0), tensors)
    assert {tensor.dtype for tensor in actual} == {torch.float32}
    assert_near(actual, with_gradients(expected_attention, tensors))


def test_a_setting_made_after_the_forward_pass_does_not_reach_the_backward_one(coarse, tensors):
    leaves = [tensor.requires_grad_() for tensor in tensors]
    loss = attend("reference", leaves, SIZES, 0.1, 2.0).square().sum()
    with coarse():
        actual = torch.autograd.grad(loss, leaves)
    assert_near(actual, torch.autograd.grad(expected_attention(leaves).square().sum(), leaves))


def test_second_derivatives_keep_their_precision(coarse, tensors):
    def query_gradient(function, leaves):
        return torch.autograd.grad(function(leaves).square().sum(), leaves[0], create_graph=True)[0]

    reference = partial(attend, "reference", sizes=SIZES, truncation=0.1, temperature=2.0)
    with coarse():
        actual = with_gradients(partial(query_gradient, reference), tensors)
    assert_near(actual, with_gradients(partial(query_gradient, expected_attention), tensors))


@pytest.mark.parametrize("backend", ["reference", "auto"])
def test_the_summary_and_its_gradients_keep_their_precision(backend, coarse, tensors):
    def summarise(leaves):
        query, keys = (leaf.to(device_for(backend)) for leaf in leaves)
        return torch.cat(logit_summary(query, keys, SIZES, backend=backend), dim=1).cpu()

    with coarse():
        actual = with_gradients(summarise, tensors[:2])
    assert_near(actual, with_gradients(lambda x: torch.cat(formula.summary(*x, SIZES), dim=1), tensors[:2]))


def test_attention_weights_and_their_gradients_keep_their_precision(coarse, tensors):
    with coarse():
        actual = with_gradients(
            lambda x: attention_weights(*x, SIZES, truncation=0.1, temperature=2.0), tensors[:2]
        )
    assert actual[0].dtype == torch.float32
    assert_near(actual, with_gradients(lambda x: formula.softmax_weights(*x, SIZES, 0.1, 2.0), tensors[:2]))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # PyTorch's own, as it loads forward-mode rules
def test_the_reference_works_under_function_transforms():
    query, *rest = make_inputs(3, [9], 4, 2)
    actual = torch.func.hessian(lambda x: attend("reference", (x, *rest), [9], 0.2, 1.0).sum())(query)
    expected = torch.func.hessian(lambda x: formula.attention(x, *rest, [9], 0.2, 1.0).sum())(query)
    assert_near([actual], [expected])
