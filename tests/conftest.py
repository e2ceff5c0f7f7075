import os
from pathlib import Path

import pytest

from tests.frozen import FROZEN

KERNELS = Path(__file__).with_name("kernels")
SLOW_FIXTURES = {"data", "browser"}


@pytest.hookimpl(tryfirst=True)  # before `-m` reads the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if "shipped" in item.fixturenames:
            item.add_marker("shipped")
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def default_model(request):
    """In a test that is not marked `shipped`, `OwlEye.load()` and the commands get the frozen model.

    A subprocess, or a fixture that outlives one test, must name `FROZEN` itself.
    """
    with pytest.MonkeyPatch.context() as patch:  # its own, since a test may undo `monkeypatch`
        if not request.node.get_closest_marker("shipped") and KERNELS not in request.path.parents:
            patch.setattr("owleye.models.files.SHIPPED", FROZEN)
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real graphs, with `train/`, `test/` and `unlabelled/` in it."""
    folder = os.environ.get("OWLEYE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set OWLEYE_DATA to the folder of real graphs")
    return Path(folder)


# These import the library only when used: the kernels' tests must run without DGL.
@pytest.fixture(scope="session")
def planted():
    from owleye import synthetic

    return synthetic.generate(
        600, features="table", width=12, families=["clique", "inflated"], rate=0.06, seed=4
    )


@pytest.fixture
def frozen():
    from owleye import OwlEye

    return OwlEye.load(FROZEN)


@pytest.fixture
def shipped():
    """Only for tests of the shipped model's own quality, which retraining may break. It marks them."""
    from owleye import OwlEye

    return OwlEye.load()


@pytest.fixture(scope="session")
def paper_file(planted, tmp_path_factory):
    from owleye import OwlEye

    path = tmp_path_factory.mktemp("models") / "paper.safetensors"
    OwlEye("paper", width=8, patterns=30, steps=2).fit([planted.graph]).save(path)
    return path


@pytest.fixture(params=["default", "paper"])
def detector(request):
    """A fresh detector of each preset."""
    from owleye import OwlEye

    return OwlEye.load(request.getfixturevalue("paper_file") if request.param == "paper" else FROZEN)
