import subprocess
import sys
from pathlib import Path

import pytest

from jaxgames import UsageError
from jaxgames.base import memory


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
def test_a_containers_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    for name in "memory.max", "memory/memory.limit_in_bytes":
        (tmp_path / name).write_text("100000000\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    memory.check_memory(10**8, "a search", "simulations")
    with pytest.raises(UsageError, match=r"needs about 0\.2 GB, and the device has 0\.1 GB"):
        memory.check_memory(2 * 10**8, "a search", "simulations")


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
@pytest.mark.slow
def test_compiled_programs_give_back_their_mappings_only_when_those_run_short():
    script = """
import jax, pathlib
from jaxgames.base.memory import release_programs_if_crowded
held = lambda: print(len(pathlib.Path("/proc/self/maps").read_bytes().splitlines()))
sine = jax.jit(jax.numpy.sin)
for size in range(1, 41):
    sine(jax.numpy.ones(size)).block_until_ready()
held()
for share in 1, 0:
    release_programs_if_crowded(share)
    held()
"""
    before, roomy, crowded = map(
        int, subprocess.check_output([sys.executable, "-c", script]).split()
    )
    assert roomy > before - 20 and crowded < before - 100
