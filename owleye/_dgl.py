"""The one place that imports DGL, with what its import needs."""

import os
import sys
import types

# Left unset, DGL prints to stdout and writes to the home folder, which may be read-only.
os.environ.setdefault("DGLBACKEND", "pytorch")
# DGL 2 fails while importing graphbolt beside a newer torch. OwlEye does not use it.
if "dgl" not in sys.modules:
    sys.modules["dgl.graphbolt"] = types.ModuleType("dgl.graphbolt")

import dgl

__all__ = ["dgl"]
