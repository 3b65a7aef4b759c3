import pytest

import jaxgames
from tests.support import TINY

GRID = {"optimizer.learning_rate": [0.003, 0.03], "iterations": 2, "seed": [0, 1]}


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    """Two settings with two seeds. Copy the folder before changing it."""
    return jaxgames.sweep(TINY, GRID, out=tmp_path_factory.mktemp("sweep") / "s", progress=False)
