"""Triton is used only where it compiles the kernels and they agree with the reference."""

import random
import sys
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils.checkpoint import checkpoint

from owleye.kernels import interface, logit_summary, verification
from owleye.kernels.verification import TritonUnavailableError
from tests.kernels import formula
from tests.kernels.formula import assert_near, attend, device_for, make_inputs, with_gradients

triton = pytest.importorskip("triton", reason="Triton exists for Linux only")

from owleye.kernels import gpu  # noqa: E402
from owleye.kernels.gpu import forward, launch, tiling  # noqa: E402

PREFERRED_BACKEND = interface._preferred_backend


@pytest.fixture(autouse=True)
def first_use(monkeypatch):
    """Nothing has been tried yet, and `auto` takes the interpreter for a GPU."""
    for name in "_import_problem", "_run_problem":
        monkeypatch.setattr(verification, name, cache(getattr(verification, name).__wrapped__))
    monkeypatch.setattr(interface, "_preferred_backend", lambda device: "triton")
    # Fewer rows and keys than the real check has, because the interpreter is slow.
    monkeypatch.setattr(gpu, "small_shape", lambda width, size: (9, 32, 25))


@pytest.fixture
def launches(monkeypatch):
    """The name of each kernel that is launched."""
    names, run = [], launch.Launcher._run

    def record(self, kernel, grid, **arguments):
        names.append(kernel.fn.__name__)
        run(self, kernel, grid, **arguments)

    monkeypatch.setattr(launch.Launcher, "_run", record)
    return names


def spoil(monkeypatch, output, change):
    """Has `change` alter this output of any kernel that writes it."""
    run = launch.Launcher._run

    def faulty(self, kernel, grid, **arguments):
        run(self, kernel, grid, **arguments)
        if arguments.get(output) is not None:
            change(arguments[output])

    monkeypatch.setattr(launch.Launcher, "_run", faulty)


def call(backend, tensors=None):
    return attend(backend, tensors or make_inputs(3, [9], 4, 2), [9], 0.2, 1.0)


def assert_only_auto_falls_back(reason):
    with pytest.warns(RuntimeWarning, match=f"reference back end: .*{reason}"):
        assert torch.equal(call("auto"), call("reference"))
    with pytest.raises(TritonUnavailableError, match=reason):
        call("triton")


@pytest.mark.parametrize(
    ("device", "hip", "installed", "backend"),
    [
        ("cpu", None, True, "cpu"),
        ("cuda", None, True, "triton"),
        ("cuda", None, False, "reference"),
        ("cuda", "6.2", True, "reference"),
        ("mps", None, True, "reference"),
    ],
)
def test_auto_tries_triton_only_on_an_nvidia_gpu(monkeypatch, device, hip, installed, backend):
    monkeypatch.setattr(torch.version, "hip", hip)
    monkeypatch.setattr(interface, "find_spec", lambda name: installed)
    assert PREFERRED_BACKEND(torch.device(device)) == backend


@pytest.mark.parametrize("version", ["2.3.1", "3.5.1+git1a2b"])
def test_an_old_triton_is_not_used(monkeypatch, launches, version):
    monkeypatch.setattr(triton, "__version__", version)
    assert_only_auto_falls_back(f"needs Triton 3.6 or later, not {version[:5]}")
    assert not launches


@pytest.mark.parametrize("version", ["3.6.0", "3.10.0", "4.0.0rc1"])
def test_a_recent_triton_is_used(monkeypatch, launches, version):
    monkeypatch.setattr(triton, "__version__", version)
    call("auto")
    assert launches == ["attention_kernel"] * 2


def test_a_triton_that_cannot_import_the_kernels_is_not_used(monkeypatch):
    monkeypatch.setitem(sys.modules, "owleye.kernels.gpu", None)
    assert_only_auto_falls_back("cannot be loaded: ModuleNotFoundError")


def test_a_triton_that_cannot_compile_is_tried_once_and_not_used(monkeypatch):
    error = RuntimeError("at 12:4, in the kernel's source")
    error.__cause__ = TypeError("unexpected keyword")
    compiler = Mock(side_effect=error)
    monkeypatch.setattr(launch.Launcher, "_run", compiler)
    assert_only_auto_falls_back("cannot compile or start the kernels on .*: TypeError: unexpected keyword")
    assert compiler.call_count == 1


def test_a_backward_kernel_that_cannot_compile_stops_only_calls_with_gradients(monkeypatch, launches):
    monkeypatch.setattr(
        launch.Launcher, "differentiate", Mock(side_effect=triton.OutOfResources(2, 1, "shared memory"))
    )
    tensors = make_inputs(3, [9], 4, 2)
    with pytest.warns(RuntimeWarning, match="shared memory"):
        actual = with_gradients(lambda x: call("auto", x), tensors)
    assert_near(actual, with_gradients(lambda x: formula.attention(*x, [9], 0.2, 1.0), tensors))
    launches.clear()
    call("auto")
    assert launches == ["attention_kernel"] * 2


def test_running_out_of_memory_is_not_held_against_triton(monkeypatch):
    with monkeypatch.context() as full, pytest.raises(torch.cuda.OutOfMemoryError):
        full.setattr(launch.Launcher, "_run", Mock(side_effect=torch.cuda.OutOfMemoryError))
        call("auto")
    assert_near([call("triton")], [call("reference")])


@pytest.mark.parametrize("backend", ["auto", "triton"])
@pytest.mark.parametrize("factor", [1.001, torch.nan])
def test_a_wrong_result_is_an_error_every_time(monkeypatch, backend, factor):
    spoil(monkeypatch, "out", lambda out: out[-1].mul_(factor))
    for _ in range(2):
        with pytest.raises(ValueError, match=r"wrong results on .* the result differs from the reference"):
            call(backend)


@pytest.mark.parametrize("name", ["query", "keys", "values"])
def test_a_wrong_gradient_is_an_error_where_gradients_are_wanted(monkeypatch, name):
    spoil(monkeypatch, f"grad_{name}", lambda grad: grad.mul_(1.001))
    leaves = [tensor.requires_grad_() for tensor in make_inputs(3, [9], 4, 2)]
    with torch.no_grad():
        assert_near([call("triton", leaves)], [call("reference", leaves)])
    with pytest.raises(ValueError, match=f"the gradient of {name} differs"):
        call("triton", leaves)


def test_a_wrong_summary_is_an_error(monkeypatch):
    spoil(monkeypatch, "excesses", lambda excesses: excesses.add_(0.01))
    matrix = torch.eye(2, device=device_for("triton"))
    with pytest.raises(ValueError, match="the log-sum-exp differs"):
        logit_summary(matrix, matrix, [2])


@pytest.mark.skipif(not gpu.INTERPRETED, reason="only the interpreter's functions can be replaced")
def test_a_selection_that_drops_one_key_too_few_is_noticed(monkeypatch):
    find = forward.find_threshold
    monkeypatch.setattr(forward, "find_threshold", lambda *x: find(*x[:4], x[4] - 1, *x[5:]))
    with pytest.raises(ValueError, match="wrong results"):
        call("triton")


def test_logits_with_the_precision_of_tf32_are_noticed(monkeypatch):
    attention = gpu.attention  # half precision has as many bits as TF32
    monkeypatch.setattr(gpu, "attention", lambda query, *rest: attention(query.half().float(), *rest))
    with pytest.raises(ValueError, match="wrong results"):
        call("triton")


@pytest.mark.parametrize("width", [17, 70])
def test_sound_kernels_pass_the_whole_check(monkeypatch, launches, width):
    monkeypatch.setattr(gpu, "small_shape", tiling.small_shape)
    call("triton", [tensor.requires_grad_() for tensor in make_inputs(3, [9], width, 2)])
    assert launches == [
        "attention_kernel",
        "query_gradient_kernel",
        "key_gradient_kernel",
        "attention_kernel",
    ]


def test_each_kind_of_call_is_checked_once(launches):
    tensors = make_inputs(3, [9], 4, 2)
    for _ in range(3):
        call("triton")
        with_gradients(lambda x: call("triton", x), tensors)
    assert launches.count("attention_kernel") == 6 + 2
    assert launches.count("key_gradient_kernel") == 3 + 1


@pytest.mark.parametrize("hardware", [tiling.Hardware(86, 99 << 10), tiling.Hardware(90, 227 << 10)])
@pytest.mark.parametrize(("key_width", "value_width"), [(1, 1), (17, 33), (64, 5), (3, 65), (1024, 1024)])
@pytest.mark.parametrize("size", [1, 64, 65, 256, 257, 5000])
def test_the_check_runs_the_kernels_that_the_call_will(monkeypatch, hardware, key_width, value_width, size):
    variants = []

    def record(self, kernel, grid, **arguments):
        variants.append((kernel, self.tiling, {k: x for k, x in arguments.items() if k.isupper()}))

    monkeypatch.setattr(gpu, "small_shape", tiling.small_shape)
    monkeypatch.setattr(tiling, "read_hardware", lambda device: hardware)
    monkeypatch.setattr(launch.Launcher, "_run", record)
    monkeypatch.setattr(verification, "_run_problem", lambda gpu, case: case.run(gpu, case.inputs()) and None)
    tensors = make_inputs(2, [1, size], key_width, value_width)
    with_gradients(lambda x: attend("triton", x, [1, size], 0.1, 1.0), tensors)
    assert len(variants) == 6
    assert variants[:3] == variants[3:]


def test_the_check_leaves_random_state_and_gradients_alone():
    def states():
        cuda = [state.tolist() for state in torch.cuda.get_rng_state_all()]
        return torch.get_rng_state().tolist(), cuda, random.getstate(), str(np.random.get_state())

    before, leaves = states(), [tensor.requires_grad_() for tensor in make_inputs(3, [9], 4, 2)]
    call("triton", leaves)
    assert states() == before
    assert [leaf.grad for leaf in leaves] == [None] * 4


@pytest.mark.parametrize("reentrant", [False, True])
def test_the_first_use_may_be_inside_activation_checkpointing(reentrant):
    leaves = [tensor.requires_grad_() for tensor in make_inputs(3, [9], 4, 2)]
    checkpoint(lambda *x: call("triton", x), *leaves, use_reentrant=reentrant).sum().backward()
    expected = torch.autograd.grad(formula.attention(*leaves, [9], 0.2, 1.0).sum(), leaves)
    assert_near([leaf.grad for leaf in leaves], expected)


def test_the_first_use_may_be_under_inference_mode_and_autocast():
    with torch.inference_mode(), torch.autocast(device_for("triton"), torch.bfloat16):
        assert_near([call("triton")], [formula.attention(*make_inputs(3, [9], 4, 2), [9], 0.2, 1.0)])
