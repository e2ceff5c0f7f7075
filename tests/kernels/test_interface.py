import doctest
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from owleye.kernels import (
    attention_weights,
    interface,
    logit_summary,
    pattern_similarity,
    truncated_attention,
)
from tests.kernels.formula import make_inputs


def arguments(**changes):
    query, keys, values, weights = make_inputs(4, [3, 2], 6, 7, grid=None)
    return {"query": query, "keys": keys, "values": values, "sizes": [3, 2], "weights": weights} | changes


def run_python(code):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"query": np.zeros((4, 6))}, "query must be a torch.Tensor"),
        ({"query": torch.zeros(6)}, "query must be a dense matrix"),
        ({"keys": torch.zeros(5, 6).to_sparse()}, "keys must be a dense matrix"),
        ({"query": torch.zeros(4, 6, dtype=torch.int64)}, "floating-point"),
        ({"keys": torch.zeros(5, 6, dtype=torch.float16)}, "keys is torch.float16"),
        ({"values": torch.zeros(5, 7, device="meta")}, "values is on meta"),
        ({"keys": torch.zeros(5, 3)}, "not 6 and 3"),
        ({"query": torch.zeros(4, 0), "keys": torch.zeros(5, 0)}, "at least 1"),
        ({"values": torch.zeros(4, 7)}, "values must have 5 rows"),
        ({"values": torch.zeros(5, 0)}, "a column or more"),
        ({"values": torch.zeros(1, 1).expand(5, 2**23 + 1)}, "at most 8388608"),
        ({"keys": torch.zeros(1, 6).expand(2**23 + 1, 6), "sizes": [2**23 + 1]}, "at most 8388608"),
        ({"weights": torch.zeros(2, 4)}, r"shape \[4, 2\]"),
        ({"sizes": [3, 3]}, "add up to 6"),
        ({"sizes": [5, 0]}, "no empty one"),
        ({"sizes": [6, -1]}, "no empty one"),
        ({"sizes": []}, "at least one dictionary"),
        ({"sizes": [2.5, 2.5]}, "whole numbers"),
        ({"sizes": 5}, "whole numbers"),
        ({"truncation": 1.0}, "truncation"),
        ({"truncation": -0.1}, "truncation"),
        ({"truncation": float("nan")}, "truncation"),
        ({"temperature": 0}, "temperature"),
        ({"temperature": float("inf")}, "temperature"),
        ({"temperature": "1"}, "temperature"),
        ({"backend": "cuda"}, "auto, triton, cpu, reference"),
    ],
)
def test_wrong_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        truncated_attention(**arguments(**change))


@pytest.mark.parametrize(
    "function",
    [logit_summary, pattern_similarity, lambda *x: attention_weights(*x, truncation=0, temperature=1)],
)
def test_the_other_functions_check_their_input_too(function):
    with pytest.raises(ValueError, match="add up to 4"):
        function(torch.zeros(2, 3), torch.zeros(5, 3), [4])


@pytest.mark.parametrize("sizes", [(3, 2), np.array([3, 2]), torch.tensor([3, 2])])
def test_sizes_may_be_any_sequence_of_integers(sizes):
    assert torch.equal(truncated_attention(**arguments(sizes=sizes)), truncated_attention(**arguments()))


def test_auto_takes_the_fused_kernel_on_the_cpu():
    out = truncated_attention(**arguments(query=torch.ones(4, 6, requires_grad=True)))
    assert out.grad_fn.name() == "_AttentionBackward"


def test_the_cpu_back_end_refuses_other_devices():
    with pytest.raises(ValueError, match="not on meta"):
        logit_summary(torch.zeros(2, 3, device="meta"), torch.zeros(5, 3, device="meta"), [5], backend="cpu")


def test_triton_on_the_cpu_says_how_to_turn_the_interpreter_on():
    pytest.importorskip("triton", reason="Triton exists for Linux only")
    result = run_python(
        "import torch, owleye.kernels as k; x = torch.eye(2); k.logit_summary(x, x, [2], backend='triton')"
    )
    assert result.stderr.splitlines()[-1].startswith("ValueError")
    assert "TRITON_INTERPRET=1" in result.stderr.splitlines()[-1]


def test_the_kernels_need_nothing_but_torch():
    result = run_python(
        "import sys, torch, owleye.kernels as k; k.logit_summary(torch.eye(2), torch.eye(2), [2]);"
        "print(sorted({'dgl', 'pandas', 'scipy', 'sklearn', 'triton'} & set(sys.modules)))"
    )
    assert result.stdout == "[]\n"


def test_the_docstring_example_runs():
    results = doctest.testmod(interface)
    assert results.attempted
    assert not results.failed
