from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from owleye.kernels import cpu, logit_summary
from tests.kernels import formula
from tests.kernels.formula import assert_near, attend, make_inputs, with_gradients


@pytest.fixture(params=cpu.INSTRUCTION_SETS, autouse=True)
def instruction_set(request, monkeypatch):
    monkeypatch.setattr(cpu, "INSTRUCTION_SETS", (request.param,))


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def mixed_inputs(rows, sizes, width):
    """Rows from flat to peaked, so that a row's neighbours decide which shortcuts its tile takes."""
    query, *rest = make_inputs(rows, sizes, width, width, grid=None)
    return query * torch.logspace(-2, 2, rows)[:, None], *rest


def everything(tensors, sizes):
    return torch.cat([attend("cpu", tensors, sizes, 0.1, 1.0), *logit_summary(*tensors[:2], sizes)], dim=1)


@settings(max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.integers(1, 70),
    sizes=st.lists(st.integers(1, 400), min_size=1, max_size=3),
    key_width=st.integers(1, 40),
    value_width=st.integers(1, 60),
    grid=st.sampled_from([2, 1, 1 / 4, 1 / 64]),
    truncation=st.floats(0, 0.99),
    temperature=st.sampled_from([1 / 4, 1, 8, 1000]),
)
def test_matches_the_formula(rows, sizes, key_width, value_width, grid, truncation, temperature):
    tensors = make_inputs(rows, sizes, key_width, value_width, grid=grid, seed=rows)
    actual = with_gradients(lambda x: attend("cpu", x, sizes, truncation, temperature), tensors)
    expected = with_gradients(lambda x: formula.attention(*x, sizes, truncation, temperature), tensors)
    assert_near(actual, expected, 2e-5 * max(1, 1 / temperature))  # gradients, and their rounding, grow so


@pytest.mark.parametrize(("rows", "sizes", "width"), [(1100, [2000, 300], 8), (300, [300], 170)])
def test_many_slabs_and_blocks_add_up(rows, sizes, width):
    tensors = make_inputs(rows, sizes, width, width, grid=1 / 16)
    actual = with_gradients(lambda x: attend("cpu", x, sizes, 0.1, 8.0), tensors)
    assert_near(actual, with_gradients(lambda x: formula.attention(*x, sizes, 0.1, 8.0), tensors))


@pytest.mark.parametrize("width", [17, 300])
def test_a_row_has_the_same_bits_in_any_batch(width):
    sizes = [128, 333]
    query, keys, values, weights = mixed_inputs(301, sizes, width)
    whole = everything((query, keys, values, weights), sizes)
    shuffled = torch.randperm(301, generator=torch.Generator().manual_seed(0))
    for rows in shuffled, shuffled[:45], [0], [150], [300]:
        assert torch.equal(everything((query[rows], keys, values, weights[rows]), sizes), whole[rows])


@pytest.mark.parametrize("width", [17, 300])
def test_results_and_gradients_have_the_same_bits_on_any_number_of_threads(set_threads, width):
    sizes = [128, 1500]
    tensors = mixed_inputs(700, sizes, width)
    results = []
    for threads in 1, 2, 5:
        set_threads(threads)
        results.append(with_gradients(lambda x: everything(x, sizes), tensors))
        assert torch.get_num_threads() == threads
    assert all(torch.equal(a, b) for other in results[1:] for a, b in zip(results[0], other, strict=True))


def test_python_threads_may_call_it_at_once():
    batches = [make_inputs(500, [200], 16, 16, seed=seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda tensors: everything(tensors, [200]), batches))
    assert all(torch.equal(out, everything(x, [200])) for out, x in zip(together, batches, strict=True))
