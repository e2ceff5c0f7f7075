"""The examples in the package's docstrings."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
    for path in sorted((ROOT / "owleye").rglob("*.py"))
}
MODULES = [name for name, source in SOURCES.items() if ">>> " in source]
# A reader runs these with the shipped model, so they must hold for it too.
WITH_THE_SHIPPED_MODEL = [
    pytest.param(name, marks=pytest.mark.shipped, id=f"{name}-shipped")
    for name in MODULES
    if "OwlEye.load()" in SOURCES[name]
]


@pytest.mark.parametrize("name", [*MODULES, *WITH_THE_SHIPPED_MODEL])
def test_the_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(import_module(name), optionflags=doctest.NORMALIZE_WHITESPACE, verbose=False)
    assert results.attempted == SOURCES[name].count(">>> ")
    assert not results.failed
