"""Compile every configuration of the Triton kernels, and report what each needs. No GPU is used.

    python -m bench.kernel_resources [--json] [--capability 75 80 86 89 90]

The real launcher runs on CPU tensors against a stand-in driver, so the kernels are specialised exactly
as they would be on the device. The second table counts the machine instructions in the inner loops of the
attention kernel. They are counts, and say nothing of how long an instruction waits.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any
from unittest.mock import patch

import torch
import triton
from triton.backends.compiler import GPUTarget

from bench.machine_code import Loop, read_loops, read_usage
from owleye.kernels import gpu
from owleye.kernels.gpu import tiling

SHARED_KB = {75: 64, 80: 163, 86: 99, 89: 99, 90: 227}  # the most that one program may have
WIDTHS = {"32": 32, "64": 64, "wide": 1024}
PRODUCT_UNIT, LOGIT_UNIT = 1 << 20, 1 << 14


@dataclass(frozen=True)
class Cost:
    """Of a loop, for PRODUCT_UNIT useful multiply-adds, or for one counting pass over LOGIT_UNIT logits."""

    loop: str
    instructions: float  # added up over the warps
    barriers: float
    products: float | None  # tensor-core multiply-adds for each useful one: 3, unless warps repeat them


@dataclass(frozen=True)
class Usage:
    capability: int
    kernel: str
    width: str
    span: int | None
    shared_bytes: int
    registers: int
    spilled_bytes: int
    costs: list[Cost]


@dataclass(frozen=True)
class StandInDriver:
    capability: int

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", self.capability, 32)

    def get_current_device(self) -> int:
        return self.capability  # Triton keeps compiled kernels by device

    def get_current_stream(self, device: int) -> int:
        return 0


def launch_everything(width: int) -> None:
    query = torch.zeros(1, width, requires_grad=True)
    for span in tiling.SPANS:
        keys = torch.zeros(span, width)
        gpu.attention(query, keys, keys, torch.ones(1, 1), (span,), (1,), 1.0).sum().backward()
        sum(gpu.summary(query, keys, (span,))).sum().backward()


def measure(capability: int, width: str) -> Iterator[Usage]:
    compiled = {}
    run = triton.JITFunction.run

    def compile_only(function: triton.JITFunction, *, grid: Any, warmup: bool, **arguments: Any) -> None:
        kernel = run(function, grid=grid, warmup=True, **arguments)
        compiled[kernel.hash] = kernel, arguments

    hardware = tiling.Hardware(capability, SHARED_KB[capability] * 1024)
    triton.runtime.driver.set_active(StandInDriver(capability))
    with (
        patch.object(triton.JITFunction, "run", compile_only),
        patch.object(tiling, "read_hardware", return_value=hardware),
    ):
        launch_everything(WIDTHS[width])
    for kernel, arguments in compiled.values():
        job = "summary" if arguments.get("values") is None else "attention"
        step = kernel.name.removesuffix("_kernel").replace("_", " ")
        name, cubin = job if step == job else f"{job}, {step}", kernel.asm["cubin"]
        costs = loop_costs(read_loops(cubin), arguments) if name == "attention" else []
        yield Usage(
            capability, name, width, arguments.get("SPAN"), kernel.metadata.shared, *read_usage(cubin), costs
        )


def loop_costs(loops: list[Loop], arguments: dict[str, Any]) -> list[Cost]:
    """The attention kernel scores, selects and mixes, in that order."""
    warps, rows, columns = arguments["num_warps"], arguments["ROWS"], arguments["COLUMNS"]

    def cost(name: str, loop: Loop, work: int, unit: int) -> Cost:
        products = warps * loop.multiply_adds / work or None
        return Cost(name, warps * len(loop.opcodes) * unit / work, loop.count("BAR") * unit / work, products)

    held = arguments["SPAN"] * arguments["SPAN_ROWS"]
    # A counting pass is the one loop that compares each logit that a thread holds, and loads none.
    (counting,) = (x for x in loops if x.count("FSET") >= held // (32 * warps) and not x.count("LDG"))
    costs = [cost("select", counting, held, LOGIT_UNIT)]
    if products := [loop for loop in loops if loop.multiply_adds]:  # sm_75 has no TF32 tensor cores
        score, mix = products
        depth = columns if arguments["NARROW"] else arguments["DEPTH"]
        costs.insert(0, cost("score", score, rows * arguments["KEYS"] * depth, PRODUCT_UNIT))
        costs.append(cost("mix", mix, rows * arguments["STEP"] * columns, PRODUCT_UNIT))
    return costs


def print_tables(usages: list[Usage]) -> None:
    print(f"Triton {triton.__version__}")
    print("target  kernel                         width  span  shared KB  registers  spilled B")
    for usage in usages:
        print(
            f"sm_{usage.capability:<5}{usage.kernel:28}{usage.width:>8}{usage.span or '':>6}"
            f"{usage.shared_bytes / 1024:11.0f}{usage.registers:11}{usage.spilled_bytes:11}"
        )
    print(f"\nscore and mix: per {PRODUCT_UNIT} multiply-adds; select: per pass over {LOGIT_UNIT} logits")
    print("target  width  span  loop    warp instructions  barriers  tensor products")
    for usage in usages:
        for cost in usage.costs:
            products = f"{cost.products:g}" if cost.products else ""
            print(
                f"sm_{usage.capability:<5}{usage.width:>5}{usage.span:6}  {cost.loop:8}"
                f"{cost.instructions:17.0f}{cost.barriers:10g}{products:>17}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--capability", type=int, nargs="+", choices=SHARED_KB, default=[80, 90])
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if gpu.INTERPRETED:
        parser.error("unset TRITON_INTERPRET: the interpreter compiles nothing")
    usages = [usage for target in options.capability for width in WIDTHS for usage in measure(target, width)]
    if options.json:
        print(json.dumps([asdict(usage) for usage in usages]))
    else:
        print_tables(usages)


if __name__ == "__main__":
    main()
