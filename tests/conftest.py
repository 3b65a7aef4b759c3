import os
from pathlib import Path

import jax
import pytest

import jaxgames
from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.memory import release_programs_if_crowded
from tests.support import GRID, TINY

# Most tests spend their time compiling, which is far quicker without LLVM's optimisations.
_UNOPTIMISED = "jax_disable_most_optimizations"
os.environ[_UNOPTIMISED.upper()] = "1"  # for child processes
jax.config.update(_UNOPTIMISED, True)


@pytest.fixture(autouse=True)
def _optimise_where_marked(request):
    jax.config.update(_UNOPTIMISED, not request.node.get_closest_marker("optimised"))
    yield
    jax.config.update(_UNOPTIMISED, True)


@pytest.fixture(autouse=True)
def _room_to_compile():
    release_programs_if_crowded()


@pytest.fixture(scope="session", autouse=True)
def _shared_compilation_cache(tmp_path_factory):
    """One cache for the workers and their child processes, and not the user's own."""
    folder = tmp_path_factory.getbasetemp()
    is_worker = "PYTEST_XDIST_WORKER" in os.environ
    os.environ["XDG_CACHE_HOME"] = str((folder.parent if is_worker else folder) / "cache")
    use_compilation_cache()


@pytest.fixture(scope="session")
def data():
    if "JAXGAMES_DATA" not in os.environ:
        pytest.skip("JAXGAMES_DATA does not name a folder of outside data")
    return Path(os.environ["JAXGAMES_DATA"])


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """Six unbroken iterations. Copy the folder before changing it."""
    return jaxgames.train(TINY, out=tmp_path_factory.mktemp("tiny") / "run", progress=False)


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    """Two settings with two seeds. Copy the folder before changing it."""
    return jaxgames.sweep(TINY, GRID, out=tmp_path_factory.mktemp("sweep") / "s", progress=False)
