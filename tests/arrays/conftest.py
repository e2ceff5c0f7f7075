import pytest
import torch

from owleye.arrays import threads


@pytest.fixture(autouse=True, params=[1, 3])
def small_chunks(request, monkeypatch):
    """So that short arrays take the paths of long ones, on one thread and on several."""
    monkeypatch.setattr(threads, "CHUNK", 16)
    monkeypatch.setattr(torch, "get_num_threads", lambda: request.param)
