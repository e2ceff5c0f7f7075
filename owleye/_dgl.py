"""The one place that imports DGL. What the import needs is undone after it, since DGL is the user's too."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

GRAPHBOLT = "dgl.graphbolt"


@contextmanager
def _pytorch_backend() -> Iterator[None]:
    """With no back end named, DGL prints a notice and writes to the home folder, which may be read-only."""
    named = "DGLBACKEND" in os.environ
    os.environ.setdefault("DGLBACKEND", "pytorch")
    try:
        yield
    finally:
        if not named:
            del os.environ["DGLBACKEND"]


class _OptionalGraphBolt(MetaPathFinder, Loader):
    """Lets `import dgl` finish if its GraphBolt fails to load. OwlEye does not use that part.

    DGL 2 loads GraphBolt at import, and fails beside any PyTorch that it was not built for. A second attempt
    without GraphBolt would find DGL half imported, so the error is caught inside the first.
    """

    loader: Any = None  # GraphBolt's own
    failed = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == GRAPHBOLT else None
        if spec:
            self.loader, spec.loader = spec.loader, self
        return spec

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        try:
            self.loader.exec_module(module)
        except Exception:  # its type depends on the versions of DGL, PyTorch and torchdata
            self.failed = True

    def __enter__(self) -> None:
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)
        if self.failed:  # so that a program that asks for GraphBolt gets DGL's own error
            del sys.modules[GRAPHBOLT]
            if "dgl" in sys.modules:
                delattr(sys.modules["dgl"], "graphbolt")


with _pytorch_backend(), _OptionalGraphBolt():
    import dgl

if dgl.backend_name != "pytorch":
    raise ImportError(f"OwlEye needs DGL's PyTorch back end, not {dgl.backend_name}: set DGLBACKEND=pytorch")

__all__ = ["dgl"]
