import math

import pytest
import torch

from owleye.kernels import logit_summary, pattern_similarity
from tests.kernels import formula
from tests.kernels.formula import assert_near, device_for, make_inputs, with_gradients


def summarise(backend, tensors, sizes):
    query, keys = (tensor.to(device_for(backend)) for tensor in tensors)
    return torch.cat(logit_summary(query, keys, sizes, backend=backend), dim=1).cpu()


def similarity(backend, tensors, sizes):
    query, keys = (tensor.to(device_for(backend)) for tensor in tensors)
    return pattern_similarity(query, keys, sizes, backend=backend).cpu()


@pytest.mark.parametrize(
    ("rows", "sizes", "width", "grid"),
    [
        (1, [1], 1, 1 / 64),
        (37, [1, 2, 128, 31], 17, 1 / 64),
        (9, [200, 67], 64, 1 / 64),
        (5, [140], 300, 1 / 16),
        (270, [23], 3, 1 / 64),
        (19, [40, 165], 2, 1),  # keys tie for the maximum, and share its gradient
    ],
)
def test_values_and_gradients_through_both_outputs(backend, rows, sizes, width, grid):
    tensors = make_inputs(rows, sizes, width, 1, grid=grid)[:2]
    actual = with_gradients(lambda x: summarise(backend, x, sizes), tensors)
    assert_near(actual, with_gradients(lambda x: torch.cat(formula.summary(*x, sizes), dim=1), tensors))


def test_similarity_is_the_largest_softmax_weight(backend):
    def largest(tensors):
        return torch.stack([x.softmax(1).amax(1) for x in (tensors[0] @ tensors[1].T).split([30, 9], 1)], 1)

    tensors = make_inputs(13, [30, 9], 5, 1)[:2]
    actual = with_gradients(lambda x: similarity(backend, x, [30, 9]), tensors)
    assert_near(actual, with_gradients(largest, [tensor.double() for tensor in tensors]))


@pytest.mark.parametrize("level", [-60000.0, 60000.0])
def test_similarity_is_accurate_beside_huge_logits(backend, level):
    keys = level - torch.tensor([[0.0], [0.0], [1.0]])
    out = similarity(backend, (torch.ones(1, 1), keys), [3])
    assert out.item() == pytest.approx(1 / (2 + math.exp(-1)), rel=1e-6)


def test_half_precision_gives_float32(backend):
    tensors = [tensor.bfloat16() for tensor in make_inputs(4, [9], 6, 1, grid=None)[:2]]
    out = summarise(backend, tensors, [9])
    assert out.dtype == torch.float32
    assert_near([out], [torch.cat(formula.summary(*tensors, [9]), dim=1)])


def test_no_queries_give_no_rows(backend):
    assert similarity(backend, make_inputs(0, [3, 2], 4, 1)[:2], [3, 2]).shape == (0, 2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, inside Triton's interpreter
def test_a_nan_key_spoils_its_own_dictionary_only(backend):
    query, keys, _, _ = make_inputs(3, [9, 9], 4, 1)
    keys[2, 0] = torch.nan
    assert summarise(backend, (query, keys), [9, 9]).isnan().tolist() == [[True, False, True, False]] * 3
