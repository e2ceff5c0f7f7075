"""Prints the attention benchmark as ratios, and names the hardware in saved results."""

import pytest
import torch

FIGURES = pytest.StashKey[list]()


def hardware():
    if torch.cuda.is_available():
        import triton

        return f"{torch.cuda.get_device_name()}, torch {torch.__version__}, Triton {triton.__version__}"
    from owleye.kernels.cpu import INSTRUCTION_SETS

    return f"CPU, {INSTRUCTION_SETS[0]}, threads: {torch.get_num_threads()}, torch {torch.__version__}"


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_machine_info(machine_info):
    machine_info["attention"] = hardware()  # beside the processor's name, which is there already


@pytest.fixture(autouse=True)
def collect_figures(request, benchmark):
    yield
    if "seconds" in benchmark.extra_info:
        request.config.stash.setdefault(FIGURES, []).append(benchmark.extra_info)


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if FIGURES not in config.stash:
        return
    terminalreporter.section(f"fastest rounds: {hardware()}")
    print_ratios(terminalreporter, config.stash[FIGURES])
    if flat := [figures for figures in config.stash[FIGURES] if "gflops" in figures]:
        terminalreporter.section("GFLOP/s on flat rows, beside float32 matrix products")
        print_rates(terminalreporter, flat)


def print_rates(terminalreporter, cases):
    """Against the fastest product of the whole run, so that a slow moment cannot flatter the kernel."""
    libraries = [name for name in cases[0]["gflops"] if name != "fused"]
    products = {name: max(figures["gflops"][name] for figures in cases) for name in libraries}
    row = "{:32}{:10.0f}{:>22.0%}".format
    terminalreporter.line(f"{'':32}{'GFLOP/s':>10}{'/ fastest product':>22}")
    rates = {f"{name}'s product": rate for name, rate in products.items()}
    for name, rate in (rates | {figures["case"]: figures["gflops"]["fused"] for figures in cases}).items():
        terminalreporter.line(row(name, rate, rate / max(products.values())))


def print_ratios(terminalreporter, cases):
    row = "{:32}{:>10}{:>14}{:>14}{:>11}{:>26}".format
    terminalreporter.line(row("", "", "speed /", "speed /", "time /", "peak MB:"))
    terminalreporter.line(row("case", "fused ms", "reference", "compiled", "SDPA", "fused, reference, SDPA"))
    for figures in cases:
        seconds, memory = figures["seconds"], figures["peak_megabytes"]
        fused = seconds["fused"]
        terminalreporter.line(
            row(
                figures["case"],
                f"{fused * 1e3:.2f}",
                *(
                    f"{seconds[name] / fused:.2f}" if name in seconds else "-"
                    for name in ("reference", "compiled")
                ),
                f"{fused / seconds['sdpa']:.2f}" if "sdpa" in seconds else "-",
                ", ".join(
                    "-" if memory.get(name) is None else f"{memory[name]:.0f}"
                    for name in ("fused", "reference", "sdpa")
                ),
            )
        )
