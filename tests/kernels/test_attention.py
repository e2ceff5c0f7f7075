import pytest
import torch

from owleye.kernels import attention_weights, cpu
from tests.kernels import formula
from tests.kernels.formula import assert_near, attend, make_inputs, with_gradients


def check(backend, tensors, sizes, truncation, temperature, tolerance=1e-5):
    actual = with_gradients(lambda x: attend(backend, x, sizes, truncation, temperature), tensors)
    expected = with_gradients(lambda x: formula.attention(*x, sizes, truncation, temperature), tensors)
    assert_near(actual, expected, tolerance)


def test_matches_a_hand_calculation(backend):
    # Logits ln 1, ln 2, ln 2, ln 4: a cut of 1 drops the first and leaves weights 1/4, 1/4, 1/2.
    keys = torch.tensor([[1.0], [2.0], [2.0], [4.0], [9.0]]).log()
    values = torch.tensor([[1000.0], [4.0], [8.0], [10.0], [-3.0]])
    out = attend(backend, (torch.ones(1, 1), keys, values, torch.tensor([[0.5, 2.0]])), [4, 1], 0.25, 1.0)
    assert out.item() == pytest.approx(0.5 * 8 - 6, abs=1e-5)


@pytest.mark.parametrize(
    ("rows", "sizes", "key_width", "value_width"),
    [
        (1, [1], 1, 1),
        (37, [1, 2, 128, 31], 17, 16),
        (9, [200, 67], 64, 40),
        (3, [2100], 9, 27),
        (70, [131], 260, 150),
        (2, [21], 2048, 2048),
        (333, [23], 3, 5),
    ],
)
def test_values_and_gradients_at_any_shape(backend, rows, sizes, key_width, value_width):
    check(backend, make_inputs(rows, sizes, key_width, value_width, grid=1 / 16), sizes, 0.1, key_width**0.5)


@pytest.mark.parametrize("spread", [0.01, 30, 1000])
def test_flat_middling_and_peaked_rows(backend, spread):
    sizes = [170]
    check(
        backend, make_inputs(21, sizes, 16, 7), sizes, 0.1, 4 / spread, tolerance=1e-4 if spread > 1 else 1e-5
    )


def test_flat_and_peaked_rows_side_by_side(backend):
    query, *rest = make_inputs(24, [170], 16, 7)
    query = query * 2.0 ** torch.arange(-12, 12)[:, None]
    check(backend, (query, *rest), [170], 0.3, 1.0)


@pytest.mark.parametrize("truncation", [0, 0.1, 0.5, 0.999])
def test_tied_logits_stay_or_go_together(backend, truncation):
    sizes = [40, 165]
    query, *rest = make_inputs(19, sizes, 3, 5, grid=1)
    query[4] = 0
    check(backend, (query, *rest), sizes, truncation, 3.0)


@pytest.mark.parametrize("backend", ["triton", *cpu.INSTRUCTION_SETS], indirect=True)
def test_copies_of_a_key_tie_exactly(backend):
    query, keys, _, weights = make_inputs(9, [5], 40, 1, grid=None)
    copies = torch.arange(170) % 5
    out = attend(backend, (query, keys[copies], torch.eye(170), weights), [170], 0.3, 50.0)
    assert torch.equal(out, out[:, copies])
    assert (out == 0).sum(1).tolist() == [34] * 9  # a cut of 51 falls among the second key's copies


@pytest.mark.parametrize("size", [100, 250])
def test_drops_exactly_the_bottom_keys_of_awkward_rows(backend, size):
    generator = torch.Generator().manual_seed(0)
    ranks = torch.randperm(size, generator=generator).float()
    noise = torch.randn(size, generator=generator)
    logits = torch.stack(
        [
            1 + ranks * 2.0**-23,  # neighbouring floats
            -(1.25**-ranks),
            1.25**-ranks,
            noise * 10.0 ** -(ranks % 20),
            torch.where(ranks < 2, -1e3, noise * 1e-3),
            torch.where(ranks < 9, -1.0, 0.0) * noise.abs(),
            torch.where(ranks < size - 1, 0.0, 1.0) * noise.sign(),  # zeros of both signs
            torch.full((size,), -7.0),
        ]
    )
    if backend == "triton" and torch.cuda.is_available():  # two TF32 parts hold 22 of a key's 24 bits
        logits = (logits.view(torch.int32) & ~3).view(torch.float32)
    tensors = torch.eye(8), logits.T, torch.eye(size), torch.ones(8, 1)
    out, _, _, grad_values, _ = with_gradients(lambda x: attend(backend, x, [size], 0.1, 1e3), tensors)
    kept = logits >= logits.sort(1).values[:, size // 10, None]
    assert torch.equal(out > 0, kept)
    upstream = torch.randn(size, 8, generator=torch.Generator().manual_seed(1)).T
    assert_near([grad_values], [out.T @ upstream], 1e-6)  # backward used the same weights


def test_backward_drops_the_keys_that_forward_dropped(backend):
    # These logits differ by rounding error alone, so any change in how they are computed would show.
    query, keys, _, weights = make_inputs(40, [60], 50, 1, grid=None)
    keys = keys[:1] + 3e-7 * keys
    values = torch.eye(60, requires_grad=True)
    out = attend(backend, (query, keys, values, weights), [60], 0.5, 1.0)
    out.backward(torch.eye(40, 60))
    assert (out == 0).any()
    assert torch.equal(values.grad.T[:40] == 0, out == 0)


def test_float32_is_accurate_at_the_papers_temperature(backend):
    query, *rest = make_inputs(48, [200], 64, 64, grid=None)
    tensors = (query / 64, *rest)  # logits spread over about 125 temperatures
    out = attend(backend, tensors, [200], 0.1, 1e-3)
    assert_near([out], [formula.attention(*tensors, [200], 0.1, 1e-3)], 5e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float16, 2**-10), (torch.bfloat16, 2**-7)])
def test_half_precision_only_rounds_the_results(backend, dtype, tolerance):
    query, *rest = make_inputs(11, [50], 24, 8, grid=None)
    tensors = [tensor.to(dtype) for tensor in (query / 256, *rest)]
    actual = with_gradients(lambda x: attend(backend, x, [50], 0.1, 1e-3), tensors)
    assert {tensor.dtype for tensor in actual} == {dtype}
    wide = [tensor.double() for tensor in tensors]
    expected = with_gradients(lambda x: formula.attention(*x, [50], 0.1, 1e-3).to(dtype), wide)
    assert_near(actual, expected, tolerance)


def test_float64_keeps_its_precision(backend):
    tensors = [tensor.double() for tensor in make_inputs(5, [30, 4], 6, 3, grid=None)]
    check(backend, tensors, [30, 4], 0.2, 0.5, tolerance=1e-13)


def test_strided_inputs_work_and_are_left_alone(backend):
    query, keys, values, weights = make_inputs(14, [20, 13], 32, 6)
    shifted = torch.cat([torch.zeros(1), keys.flatten()])[1:].view_as(keys)
    tensors = query[::2], shifted, values.T.contiguous().T, weights[:1].expand(7, 2)
    before = [tensor.clone() for tensor in tensors]
    check(backend, tensors, [20, 13], 0.2, 4.0)
    assert all(map(torch.equal, tensors, before))


def test_a_weight_of_zero_still_has_its_gradient(backend):
    *rest, weights = make_inputs(6, [20, 13], 4, 6)
    weights[:, 0] = weights[2] = 0
    check(backend, (*rest, weights), [20, 13], 0.2, 1.0)


def test_no_queries_give_no_rows(backend):
    out, *grads = with_gradients(lambda x: attend(backend, x, [5], 0.2, 1.0), make_inputs(0, [5], 4, 3))
    assert out.shape == (0, 3)
    assert [grad.shape for grad in grads] == [(0, 4), (5, 4), (5, 3), (0, 1)]
    assert not any(grad.any() for grad in grads)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, inside Triton's interpreter
@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_a_non_finite_query_spoils_its_own_row_only(backend, poison):
    sizes = [30, 170]
    query, *rest = make_inputs(5, sizes, 4, 3)
    expected = formula.attention(query, *rest, sizes, 0.1, 1.0)
    query[2, 1] = poison
    out = attend(backend, (query, *rest), sizes, 0.1, 1.0)
    assert out[2].isnan().all()
    assert_near([out[[0, 1, 3, 4]]], [expected[[0, 1, 3, 4]]])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("size", [30, 170])
def test_a_nan_key_is_not_hidden(backend, size):
    query, keys, *rest = make_inputs(5, [size], 4, 3)
    keys[7, 0] = torch.nan
    assert attend(backend, (query, keys, *rest), [size], 0.1, 1.0).isnan().all()


def test_attention_weights_are_the_truncated_softmax():
    query, keys, _, _ = make_inputs(7, [30, 1, 12], 3, 1, grid=1)
    actual = attention_weights(query, keys, [30, 1, 12], truncation=0.3, temperature=2.0)
    expected = formula.softmax_weights(query, keys, [30, 1, 12], 0.3, 2.0)
    assert torch.equal(actual == 0, expected == 0)
    assert_near([actual], [expected], 1e-6)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_attention_weights_keep_copies_of_a_key_tied(rows):
    query, keys, _, _ = make_inputs(rows, [1], 40, 1, grid=None)
    weights = attention_weights(query, keys.repeat(7, 1), [7], truncation=0.9, temperature=1e-3)
    torch.testing.assert_close(weights, torch.full((rows, 7), 1 / 7))
