"""Compile every configuration of the Triton kernels, and report what each needs. No GPU is used.

    python -m bench.kernel_resources [--json] [--capability 80 90]

The real launcher runs on CPU tensors against a stand-in driver, so the kernels are specialised exactly
as they would be on the device.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import triton
from triton.backends.compiler import GPUTarget

from owleye.kernels import gpu
from owleye.kernels.gpu.tiles import NARROW, SPANS, WIDE


@dataclass(frozen=True)
class Usage:
    capability: int
    kernel: str
    columns: int
    span: int | None
    shared_bytes: int
    registers: int
    spilled_bytes: int


@dataclass(frozen=True)
class StandInDriver:
    capability: int

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", self.capability, 32)

    def get_current_device(self) -> int:
        return self.capability  # Triton keeps compiled kernels by device

    def get_current_stream(self, device: int) -> int:
        return 0


def launch_everything() -> None:
    for tiling in (*NARROW, WIDE):
        query = torch.zeros(1, tiling.columns, requires_grad=True)
        for span in SPANS:
            keys = torch.zeros(span, tiling.columns)
            gpu.attention(query, keys, keys, torch.ones(1, 1), (span,), (1,), 1.0).sum().backward()
            sum(gpu.summary(query, keys, (span,))).sum().backward()


def measure(capability: int) -> Iterator[Usage]:
    compiled = {}
    run = triton.JITFunction.run

    def compile_only(function: triton.JITFunction, *, grid: Any, warmup: bool, **arguments: Any) -> None:
        kernel = run(function, grid=grid, warmup=True, **arguments)
        job = "summary" if arguments.get("values") is None else "attention"
        step = kernel.name.removesuffix("_kernel").replace("_", " ")
        name = job if step == job else f"{job}, {step}"
        compiled[kernel.hash] = kernel, name, arguments["COLUMNS"], arguments.get("SPAN")

    triton.runtime.driver.set_active(StandInDriver(capability))
    with patch.object(triton.JITFunction, "run", compile_only):
        launch_everything()
    for kernel, name, columns, span in compiled.values():
        yield Usage(capability, name, columns, span, kernel.metadata.shared, *read_cubin(kernel.asm["cubin"]))


def read_cubin(cubin: bytes) -> tuple[int, int]:
    """A thread's registers, and its stack in bytes. These kernels use the stack only to spill."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cubin")
        path.write_bytes(cubin)
        report = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", path], text=True)
    registers, stack = re.findall(r"REG:(\d+) STACK:(\d+)", report)[0]
    return int(registers), int(stack)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--capability", type=int, nargs="+", default=[80, 90])
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if gpu.INTERPRETED:
        parser.error("unset TRITON_INTERPRET: the interpreter compiles nothing")
    usages = [usage for capability in options.capability for usage in measure(capability)]
    if options.json:
        print(json.dumps([asdict(usage) for usage in usages]))
        return
    print(f"Triton {triton.__version__}")
    print("target  kernel                       columns  span  shared KB  registers  spilled B")
    for usage in usages:
        print(
            f"sm_{usage.capability:<5}{usage.kernel:28}{usage.columns:8}{usage.span or '':>6}"
            f"{usage.shared_bytes / 1024:11.0f}{usage.registers:11}{usage.spilled_bytes:11}"
        )


if __name__ == "__main__":
    main()
