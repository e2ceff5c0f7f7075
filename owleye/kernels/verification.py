"""Decides whether the Triton kernels may be used: they must compile, and then agree with the reference.

This lies outside `gpu/` because an old or broken Triton may not even import that package.
"""

import re
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import torch
from torch import Tensor

from . import reference

OLDEST_TRITON = (3, 6)
TOLERANCE = 1e-4  # of a result's largest entry: float32 stays well inside it, and plain TF32 does not


class TritonUnavailableError(ValueError):
    """Triton is missing or too old, or cannot compile the kernels for a device."""


@dataclass(frozen=True)
class Case:
    """A small input that runs the same compiled kernels as a real one."""

    device: torch.device
    queries: int
    width: int
    size: int  # of the larger of two dictionaries
    attention: bool  # or else the summary
    gradients: bool

    def inputs(self) -> list[Tensor]:
        """On grids that make every logit exact in float32, so that rounding cannot change what is dropped."""
        generator = torch.Generator().manual_seed(0)

        def draw(rows: int, columns: int, steps: int) -> Tensor:
            whole = torch.randint(-steps, steps + 1, (rows, columns), generator=generator, device="cpu")
            return whole.double() / steps

        query = draw(self.queries, self.width, 1 << 13)  # more bits than TF32 has
        query[1::3] *= 8  # peaked rows beside flat ones,
        query[2] = 0  # and one where everything ties
        keys = draw(sum(self.sizes), self.width, 4) / 4
        values, weights = draw(len(keys), self.width, 1 << 20), draw(self.queries, 2, 1 << 20)
        return [query, keys, values, weights] if self.attention else [query, keys]

    @property
    def sizes(self) -> tuple[int, int]:
        return self.size, 11

    def run(self, backend: ModuleType, tensors: list[Tensor]) -> dict[str, Tensor]:
        """The back end's results by name, and the gradients if the case has them."""
        leaves = [tensor.requires_grad_(self.gradients) for tensor in tensors]
        if self.attention:
            cuts = tuple(size // 4 for size in self.sizes)
            results = {"result": backend.attention(*leaves, self.sizes, cuts, 0.5)}
        else:
            results = dict(zip(("maximum", "log-sum-exp"), backend.summary(*leaves, self.sizes), strict=True))
        if self.gradients:
            loss = torch.cat(list(results.values())).square().sum()
            grads = zip(
                ("query", "keys", "values", "weights"), torch.autograd.grad(loss, leaves), strict=False
            )
            results |= {f"gradient of {name}": grad for name, grad in grads}
        return {name: result.detach().cpu() for name, result in results.items()}


def load_kernels(device: torch.device) -> ModuleType:
    """The Triton back end, not yet verified."""
    if problem := _import_problem():
        raise TritonUnavailableError(problem)
    gpu = import_module(f"{__package__}.gpu")
    if not (device.type == "cuda" or (device.type == "cpu" and gpu.INTERPRETED)):
        raise ValueError(
            f"the triton back end needs CUDA tensors, and these are on {device}; to run it slowly on "
            "the CPU, set TRITON_INTERPRET=1 before Python starts"
        )
    return gpu


def verify_kernels(gpu: ModuleType, tensors: tuple[Tensor, ...], sizes: tuple[int, ...]) -> None:
    """Try the kernels that this input would run, unless they have been tried on its device before.

    `tensors` are query, keys, values and weights, or for the summary only the first two.
    """
    attention = len(tensors) > 2
    gradients = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    width = max(tensor.shape[1] for tensor in tensors[:3])
    queries, width, size = gpu.small_shape(width, max(sizes) if attention else None)
    if problem := _run_problem(gpu, Case(tensors[0].device, queries, width, size, attention, gradients)):
        raise TritonUnavailableError(problem)


# These two return what is wrong instead of raising it, so that a failure is cached as well.
@cache
def _import_problem() -> str | None:
    if not find_spec("triton"):
        return "the triton back end needs Triton, which runs on Linux: pip install 'owleye[gpu]'"
    try:
        version = import_module("triton").__version__
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_TRITON:
            return "the triton back end needs Triton {}.{} or later, not {}".format(*OLDEST_TRITON, version)
        import_module(f"{__package__}.gpu")
    except Exception as error:
        return f"the triton back end cannot be loaded: {_describe(error)}"
    return None


@cache
def _run_problem(gpu: ModuleType, case: Case) -> str | None:
    """Wrong results are raised: they show a fault that a silent change of back end would hide."""
    version = import_module("triton").__version__
    # Hooks of our own keep these tensors from a caller's activation checkpointing, which counts them.
    with torch.autograd.graph.saved_tensors_hooks(Tensor.detach, Tensor.detach):
        try:
            actual = case.run(gpu, [tensor.to(case.device, torch.float32) for tensor in case.inputs()])
        except (torch.cuda.OutOfMemoryError, MemoryError):  # which says nothing about the next call
            raise
        except Exception as error:  # Triton's compiler, ptxas, the C compiler and the driver each have theirs
            return (
                f"Triton {version} cannot compile or start the kernels on {case.device}: {_describe(error)}"
            )
        expected = case.run(reference, case.inputs())
    for name, wanted in expected.items():
        difference = float((actual[name] - wanted).abs().max() / wanted.abs().max())
        if not difference <= TOLERANCE:
            raise ValueError(
                f"the kernels of Triton {version} give wrong results on {case.device}: in a small test, the "
                f"{name} differs from the reference by {difference:.2g} of its largest entry, and "
                f"{TOLERANCE:g} is allowed; use the reference back end, or another version of Triton"
            )
    return None


def _describe(error: BaseException) -> str:
    """Triton wraps an error once for each enclosing function, with its source. The innermost says why."""
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"
