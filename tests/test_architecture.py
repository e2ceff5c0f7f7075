"""What docs/architecture.md and docs/statistics.md promise."""

import ast
import re
import subprocess
import sys
from pathlib import Path

from owleye.statistics.catalogue import BLOCK_OF
from tests.frozen import FROZEN

ROOT = Path(__file__).parents[1]
LAYERS = [
    *("kernels", "arrays", "data", "io", "statistics", "models", "learning", "ranking", "wording", "tracing"),
    *("groups", "previous", "scored", "explain", "analysis"),
    *("cluster", "synthetic", "training", "detector", "evaluation", "report", "review", "plots", "cli"),
]
FORBIDDEN = {("statistics", "io"), ("models", "io"), ("learning", "io"), ("models", "data")}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and str(node.module).split(".")[0] == "owleye":
            yield from node.module.split(".")[1:2] or [alias.name for alias in node.names]


def test_imports_point_down_the_layers():
    pairs = {
        (path.relative_to(ROOT / "owleye").parts[0].removesuffix(".py"), other)
        for path in (ROOT / "owleye").rglob("*.py")
        for other in imported(path)
    }
    assert ("learning", "models") in pairs
    assert not pairs & FORBIDDEN
    assert not {(a, b) for a, b in pairs if a in LAYERS and b in LAYERS and LAYERS.index(a) < LAYERS.index(b)}


def test_scoring_loads_no_training_code():
    code = (
        "import sys, numpy, owleye\n"
        "owleye.OwlEye.load(sys.argv[1]).explain((1 - numpy.eye(3), numpy.eye(3)), [0])\n"
        "print(*{'owleye.explain', 'owleye.training', 'owleye.synthetic'} & set(sys.modules))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, FROZEN], text=True)
    assert loaded.strip() == "owleye.explain"


def test_the_manual_defines_every_statistic():
    names = re.findall(r"^\| `([*\w]+)` \|", (ROOT / "docs" / "statistics.md").read_text(), re.MULTILINE)
    assert {name.replace("*", side) for name in names for side in ("out", "in")} == set(BLOCK_OF)
