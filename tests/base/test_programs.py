"""Programs that are kept from one command to the next are never stale."""

import importlib
import os
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

from jaxgames import make
from jaxgames.base import programs
from tests.support import COMMAND

SOURCE = """
traces = []
def scaled(game, x):
    traces.append(game)
    return x * game.size + {}
"""
ONES = np.ones(2, np.float32)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Stands for a new process, which imports its module afresh."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "kept.py").write_text(SOURCE.format(1))

    def started():
        sys.modules.pop("kept", None)
        programs.keep(time.time_ns())
        return importlib.import_module("kept")

    yield started
    programs.keep(None)
    del sys.modules["kept"]


def test_a_second_start_traces_nothing_unless_a_setting_or_a_shape_is_new(start):
    game = make("hex:size=3")
    for traces in 2, 0:
        module = start()
        assert programs.run(module.scaled, game, ONES).tolist() == [4, 4]
        assert programs.eval_shape(module.scaled, game, ONES[:1]).shape == (1,)
        assert len(module.traces) == traces
    module = start()
    assert programs.run(module.scaled, make("hex:size=4"), ONES).tolist() == [5, 5]
    assert programs.run(module.scaled, game, ONES[:1]).tolist() == [4]
    with jax.default_matmul_precision("highest"):
        programs.run(start().scaled, game, ONES)
    assert sys.modules["kept"].traces


@pytest.mark.parametrize("is_running", [False, True], ids=["between starts", "after the import"])
def test_an_edit_is_seen_even_with_the_same_size_and_date(is_running, start, tmp_path):
    game, module, path = make("hex:size=3"), start(), tmp_path / "kept.py"
    if not is_running:
        programs.run(module.scaled, game, ONES)
    before = path.stat()
    time.sleep(0.02)  # the file system's clock is coarse
    path.write_text(SOURCE.format(2))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert programs.run(module.scaled, game, ONES).tolist() == [4, 4]
    assert programs.run(start().scaled, game, ONES).tolist() == [5, 5]


def test_a_damaged_program_is_made_again(start, tmp_path):
    game = make("hex:size=3")
    programs.run(start().scaled, game, ONES)
    (path,) = (tmp_path / "jaxgames/programs").iterdir()
    path.write_bytes(path.read_bytes()[:-200])
    assert programs.run(start().scaled, game, ONES).tolist() == [4, 4]


@pytest.mark.slow
def test_the_command_keeps_ours_and_nothing_that_a_users_code_could_change(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os, jaxgames\n"
        "class Chosen(jaxgames.agents.Random):\n"
        "    def act(self, game, key, states, memory=None):\n"
        "        decision, _ = super().act(game, key, states)\n"
        "        move = int(os.environ['MOVE']) + states.ply\n"
        "        return decision._replace(action=move), None\n"
    )
    kept = tmp_path / "jaxgames/programs"

    def answer(spec, move="0"):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "MOVE": move}
        command = [*COMMAND, "gtp", "tictactoe", spec]
        return subprocess.check_output(
            command, input="genmove b\ngenmove w\n", env=environment, cwd=tmp_path, text=True
        )

    assert answer("mine.Chosen", "0") != answer("mine.Chosen", "4") and not kept.exists()
    first = answer("uct:simulations=8")
    dates = {path: path.stat().st_mtime_ns for path in kept.iterdir()}
    assert dates and answer("uct:simulations=8") == first
    assert dates == {path: path.stat().st_mtime_ns for path in kept.iterdir()}
    for path in dates:  # now they are made from what JAX's own cache holds
        path.unlink()
    assert answer("uct:simulations=8") == answer("uct:simulations=8") == first
