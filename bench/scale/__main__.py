"""Time and peak memory of the whole `owleye score` command on large graphs, against its baselines.

    python -m bench.scale [CASE...] [--folder DIR] [--rounds N]

The baseline of a log is the ten-line script. That of a DGL binary is the first release, built from git.
Each round runs OwlEye, the baseline, and OwlEye on one thread, each in a process of its own. The fastest
round of each counts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.scale.cases import CASES, TENTH_OF, TINY
from bench.scale.stages import STAGES

FIRST_RELEASE = "3fbb432"
ROOT = Path(__file__).parents[2]
THREAD_SETTINGS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    peak: float  # GB
    printed: bytes
    busy: float  # CPU seconds


def run(threads: int, *arguments: object, folder: Path = ROOT) -> Run:
    """Python, with these arguments."""
    settings = os.environ | dict.fromkeys(THREAD_SETTINGS, str(threads))
    command, began = [sys.executable, *map(str, arguments)], time.perf_counter()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, cwd=folder, env=settings, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{' '.join(command)} failed:\n{errors.read().decode()}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        return Run(seconds, peak, out.read(), usage.ru_utime + usage.ru_stime)


def first_release(folder: Path) -> Path:
    home = folder / FIRST_RELEASE
    if not any(home.glob("owleye/kernels/_native*.so")):
        home.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=home, check=True)
        run(1, "setup.py", "build_ext", "--inplace", folder=home)
    return home


def measure(name: str, folder: Path, rounds: int, threads: int) -> list[Run]:
    """The fastest runs of OwlEye, of its baseline, and of OwlEye on one thread."""
    case = (CASES | TINY)[name]
    path, scores = case.file(folder, name), folder / "scores.csv"
    if not path.exists():
        run(threads, "-m", "bench.scale.cases", name, folder)
    command, found = ("score", path, "-o", scores), []
    for _ in range(rounds):
        own = run(threads, "-m", "bench.scale.stages", *command)
        if case.log:
            baseline = run(threads, "-m", "bench.scale.script", path, scores)
        else:
            baseline = run(threads, "-m", "owleye", *command, folder=first_release(folder))
        found.append((own, baseline, run(1, "-m", "bench.scale.stages", *command)))
    return [*map(min, zip(*found, strict=True))]


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; default: all")
    parser.add_argument("--folder", type=Path, help="keep the graphs here for the next run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")

    with tempfile.TemporaryDirectory() as scratch:
        folder, runs, start_ups = (given.folder or Path(scratch)).resolve(), {}, {}
        folder.mkdir(exist_ok=True)
        print_row(
            "case",
            "seconds",
            "baseline",
            "ratio",
            "peak GB",
            "baseline",
            "one thread",
            "speed-up after start-up",
        )
        for name in given.cases or CASES:
            if (is_log := CASES[name].log) not in start_ups:
                start_ups[is_log] = measure("log-tiny" if is_log else "tiny", folder, 3, given.threads)[
                    0
                ].seconds
            runs[name], baseline, single = measure(name, folder, given.rounds, given.threads)
            own, start = runs[name], start_ups[is_log]
            times = f"{own.seconds:.1f}", f"{baseline.seconds:.1f}", f"{own.seconds / baseline.seconds:.2f}"
            threading = f"{single.seconds:.1f}", f"{(single.seconds - start) / (own.seconds - start):.2f}"
            print_row(name, *times, f"{own.peak:.2f}", f"{baseline.peak:.2f}", *threading)

    print()
    print_row("case", "start-up", *STAGES)
    for name, own in runs.items():
        shares = [json.loads(own.printed)[stage] / own.seconds for stage in STAGES]
        print_row(name, *(f"{share:.0%}" for share in (1 - sum(shares), *shares)))
    print()
    for name in runs.keys() & TENTH_OF:
        if TENTH_OF[name] in runs:
            large, small, start = runs[name].seconds, runs[TENTH_OF[name]].seconds, start_ups[CASES[name].log]
            after = f"{(large - start) / (small - start):.1f} after a start-up of {start:.1f} s"
            print(f"{name} takes {large / small:.1f} times as long as {TENTH_OF[name]}, and {after}")


if __name__ == "__main__":
    main()
