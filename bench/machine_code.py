"""Reads a compiled CUDA kernel: its registers and spills, and what one turn of each loop executes."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from math import prod
from pathlib import Path

import triton


@dataclass(frozen=True)
class Instruction:
    opcode: str
    conditional: bool
    target: int | None  # of a branch, as an index into the kernel's instructions


@dataclass(frozen=True)
class Loop:
    """The shortest way through a loop's body, as one warp executes it."""

    opcodes: tuple[str, ...]

    def count(self, *prefixes: str) -> int:
        return sum(opcode.startswith(prefixes) for opcode in self.opcodes)

    @property
    def multiply_adds(self) -> int:
        """On the tensor cores. Four warps share an HGMMA."""
        total = 0
        for opcode in self.opcodes:
            if shape := re.match(r"HGMMA\.(\d+)x(\d+)x(\d+)", opcode):
                total += prod(map(int, shape.groups())) // 4
            elif shape := re.match(r"HMMA\.(16)(8)(\d+)", opcode):
                total += prod(map(int, shape.groups()))
        return total


def read_usage(cubin: bytes) -> tuple[int, int]:
    """A thread's registers, and its stack in bytes. These kernels use the stack only to spill."""
    registers, stack = re.findall(r"REG:(\d+) STACK:(\d+)", _dump(cubin, "-res-usage"))[0]
    return int(registers), int(stack)


def read_loops(cubin: bytes) -> list[Loop]:
    """Every loop, in the order in which they end."""
    code = []
    for guard, opcode, operands in re.findall(r"/\*\w+\*/ +(@\S+ +)?([A-Z]\S*)(.*);", _dump(cubin, "-sass")):
        target = int(operands.split()[-1], 16) // 16 if opcode.startswith("BRA") else None  # 16 bytes each
        code.append(Instruction(opcode, bool(guard) or "," in operands, target))
    return [
        Loop(_shortest_way(code, instruction.target, end))
        for end, instruction in enumerate(code)
        if instruction.target is not None and instruction.target < end
    ]


def _shortest_way(code: list[Instruction], start: int, end: int) -> tuple[str, ...]:
    """The opcodes from `start` to `end` when every branch that saves work is taken."""
    arrivals: dict[int, tuple[int, int]] = {
        start: (0, start)
    }  # the fewest steps to get there, and from where
    for at in range(start, end):
        if at not in arrivals:
            continue
        instruction, arrival = code[at], (arrivals[at][0] + 1, at)
        following = [at + 1] if instruction.target is None or instruction.conditional else []
        if instruction.target is not None and instruction.target > at:
            following.append(instruction.target)
        for place in following:
            arrivals[place] = min(arrival, arrivals.get(place, arrival))
    way = [end] if end in arrivals else []
    while way and way[-1] != start:
        way.append(arrivals[way[-1]][1])
    return tuple(code[at].opcode for at in reversed(way))


def _dump(cubin: bytes, option: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cubin")
        path.write_bytes(cubin)
        command = [triton.knobs.nvidia.cuobjdump.path, option, path]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
