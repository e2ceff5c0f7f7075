"""Settings for a process that runs one command. The library leaves its caller's process alone."""

import atexit
import ctypes
import gc
import logging
import os
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # glibc's names for the options of `mallopt`


def tune() -> None:
    # PyTorch's import makes many lasting objects, which the collector would go through again and again.
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages for large tensors, as NumPy's arrays have
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # or its idle threads hold a core for a while
    if platform.libc_ver()[0] == "glibc":
        # One stage's memory serves the next. New pages would have to be fetched and cleared by the system.
        for option, value in (_TRIM_THRESHOLD, -1), (_MMAP_MAX, 0), (_ARENA_MAX, 1):
            ctypes.CDLL(None).mallopt(option, value)


def quieten_dask() -> None:
    """It logs pages about a lost connection, of which the command's one line says enough."""
    logging.disable(logging.CRITICAL)
