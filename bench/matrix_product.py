"""The speed of a large float32 matrix product, which is the most that the kernel could reach.

NumPy's is timed in a process of its own, this file run as a script. OpenBLAS reads its settings only when it
is loaded, and its threads spin after a product, which would slow whatever is timed next.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np

SHAPES = ((2048, 2048, 2048), (512, 1024, 10000))  # rows, depth, columns; the second is the widest case's


def operands() -> list[list[np.ndarray]]:
    """Left, right and result, for each shape."""
    generator = np.random.default_rng(0)
    return [
        [generator.standard_normal(shape, dtype=np.float32) for shape in ((n, k), (k, m), (n, m))]
        for n, k, m in SHAPES
    ]


def gflops(multiply: Callable[..., object], products: list[list[Any]]) -> float:
    """The best of two tries at each shape."""
    speeds = []
    for left, right, out in products * 2:
        start = perf_counter()
        multiply(left, right, out=out)
        speeds.append(2e-9 * len(left) * len(right) * out.shape[1] / (perf_counter() - start))
    return max(speeds)


@contextmanager
def numpy_product(threads: int) -> Iterator[Callable[[], float]]:
    """Yields a function that times NumPy's product once more, and returns its GFLOP/s."""
    # An inherited OPENBLAS_CORETYPE would hold OpenBLAS to the instructions of an older processor.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    environment |= {f"{library}_NUM_THREADS": str(threads) for library in ("OPENBLAS", "OMP", "MKL")}
    environment["OPENBLAS_THREAD_TIMEOUT"] = "20"  # its threads sleep after 2^20 idle cycles
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
        cwd=os.path.dirname(os.path.dirname(__file__)),
    ) as worker:

        def measure() -> float:
            print(file=worker.stdin, flush=True)
            return float(worker.stdout.readline())

        yield measure


if __name__ == "__main__":
    matrices = operands()
    for _ in sys.stdin:
        print(gflops(np.matmul, matrices), flush=True)
