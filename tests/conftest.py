import gc
import os
from pathlib import Path

import jax
import jaxlib
import psutil
import pytest

import jaxgames
from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.memory import release_programs_if_crowded
from tests.support import GRID, TINY

# Most tests spend their time compiling, which is far quicker without LLVM's optimisations.
_UNOPTIMISED = "jax_disable_most_optimizations"
os.environ[_UNOPTIMISED.upper()] = "1"  # for child processes
jax.config.update(_UNOPTIMISED, True)
# XLA's older emitters halve that time again. It aborts on a flag that it no longer knows.
if jaxlib.__version__.startswith("0.10."):
    os.environ.setdefault(
        "XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
    )
gc.set_threshold(50_000, 20, 100)  # tracing makes many objects, and little garbage


@pytest.fixture(autouse=True)
def _optimise_where_marked(request):
    jax.config.update(_UNOPTIMISED, not request.node.get_closest_marker("optimised"))
    yield
    jax.config.update(_UNOPTIMISED, True)


@pytest.fixture(autouse=True)
def _room_to_compile():
    release_programs_if_crowded()


@pytest.fixture(scope="module", autouse=True)
def _room_in_memory():
    """Compiled programs would otherwise fill 10 GB in each worker."""
    if psutil.Process().memory_info().rss > 3e9:
        release_programs_if_crowded(share=0)


@pytest.fixture(scope="session", autouse=True)
def _shared_compilation_cache(pytestconfig):
    """One cache for the workers, their child processes and later runs, and not the user's own."""
    os.environ["XDG_CACHE_HOME"] = str(pytestconfig.cache.mkdir("compiled"))
    use_compilation_cache()
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.03)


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
