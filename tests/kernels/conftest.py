import os

import pytest
import torch

# Triton reads this once, when it is imported.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

from owleye.kernels import cpu, interface


@pytest.fixture(autouse=True)
def first_use(monkeypatch):
    """The check at first use takes the interpreter a minute in all. test_verification.py has it on."""
    if not torch.cuda.is_available():
        monkeypatch.setattr(interface, "verify_kernels", lambda *arguments: None)


@pytest.fixture(params=["reference", "triton", *cpu.INSTRUCTION_SETS])
def backend(request, monkeypatch):
    """Each back end, and the CPU one in each instruction set that this processor has."""
    if request.param == "triton":
        pytest.importorskip("triton", reason="Triton exists for Linux only")
    if request.param not in cpu.INSTRUCTION_SETS:
        return request.param
    monkeypatch.setattr(cpu, "INSTRUCTION_SETS", (request.param,))
    return "cpu"
