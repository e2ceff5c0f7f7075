import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real graphs, with `train/`, `test/` and `unlabelled/` in it."""
    folder = os.environ.get("OWLEYE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set OWLEYE_DATA to the folder of real graphs")
    return Path(folder)
