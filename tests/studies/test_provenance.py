import importlib
import json
import runpy
import sys

import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.base.provenance import code_of
from jaxgames.cli.main import main
from tests.studies.test_sweep import stamps, sweep
from tests.support import TINY

OWN = """
import own_helper
from jaxgames import agents, training

class Mine(agents.Policy):
    pass

def targets(game, trajectory):
    return training.examples(trajectory, td_lambda=own_helper.LAMBDA)
"""
SCRIPT = """
WIDTH, GRID = 4, 0
DEPTH = 1
def helper(grid): return grid * DEPTH
class Net:
    def size(self): return helper(2)
if __name__ == "__main__":
    grid = [1, 2]
    from jaxgames.base.provenance import code_of
    found = code_of(Net())
"""


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Writes the user's two modules, and imports them anew."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(helper):
        (tmp_path / "own_code.py").write_text(OWN)
        (tmp_path / "own_helper.py").write_text(helper)
        importlib.invalidate_caches()
        importlib.reload(importlib.import_module("own_helper"))
        return importlib.import_module("own_code")

    yield write
    del sys.modules["own_code"], sys.modules["own_helper"]


def test_a_hash_follows_imports_and_ignores_comments(edit):
    before = code_of(edit("LAMBDA = 1.0").Mine()).record()
    assert set(before["files"]) == {"own_code", "own_helper"}
    assert code_of(edit("LAMBDA=1.0  # the result").Mine()).changes(before) == []
    assert code_of(edit("LAMBDA = 0.5").Mine()).changes(before) == ["own_helper.py"]
    assert not code_of(jaxgames.agent("uct"), jaxgames.make("go")).sources


def test_in_a_script_only_what_a_definition_uses_counts(tmp_path):
    def hashes(text):
        (tmp_path / "script.py").write_text(text)
        return runpy.run_path(tmp_path / "script.py", run_name="__main__")["found"].hashes()

    assert hashes(SCRIPT) == hashes(SCRIPT.replace("[1, 2]", "[1]").replace("4, 0", "8, 0"))
    assert hashes(SCRIPT) != hashes(SCRIPT.replace("DEPTH = 1", "DEPTH = 2"))


def test_a_sweep_of_edited_code_asks_what_to_do(edit, tmp_path):
    config = {"game": "tictactoe", "agent": "own_code.Mine", "opponents": ["random"], "games": 8}
    folder, _ = tmp_path / "s", edit("LAMBDA = 1.0")
    sweep(folder, {"seed": [0]}, config)
    before, _ = stamps(folder), edit("LAMBDA = 0.5")
    with pytest.raises(UsageError, match=r"own_helper\.py changed since cells of"):
        sweep(folder, {"seed": [0, 1]}, config)
    assert stamps(folder) == before
    with pytest.warns(UserWarning, match=r"different versions of own_helper\.py"):
        sweep(folder, {"seed": [0, 1]}, config, changed_code="continue")
    assert "different" not in str(sweep(folder, {"seed": [0, 1]}, config, changed_code="restart"))
    (old,) = folder.glob("old/matches/*/*/code/own_helper-*")
    assert old.read_text() == "LAMBDA = 1.0"


def test_matches_of_edited_code_are_not_passed_off_as_new(edit, tmp_path):
    game, random = jaxgames.make("tictactoe"), jaxgames.agent("random")
    players = {"mine": edit("LAMBDA = 1.0").Mine(), "random": random}
    jaxgames.tournament(game, players, 8, out="t")
    jaxgames.cached_match(game, *players.values(), 8, folder="kept")
    edit("LAMBDA = 0.5")
    with pytest.raises(UsageError, match=r"own_helper\.py changed"):
        jaxgames.tournament(game, players, 8, out="t")
    with pytest.warns(UserWarning, match="played anew"):
        jaxgames.cached_match(game, *players.values(), 8, folder="kept")
    assert len(list(tmp_path.glob("kept/*/match.json"))) == 2


@pytest.mark.slow
def test_a_run_records_its_code_and_never_mixes_two_versions_in_silence(edit, tmp_path):
    def train(iterations, **choice):
        values = {"targets.kind": "own_code.targets", "iterations": iterations}
        jaxgames.train(TINY, values, out="run", progress=False, **choice)
        return json.loads((tmp_path / "run" / "run.json").read_text())["code"]

    edit("LAMBDA = 1.0")
    train(1)
    edit("LAMBDA = 0.5")
    with pytest.raises(UsageError, match=r"own_helper\.py changed since run ran it"):
        train(2)
    assert [code["after_iteration"] for code in train(2, changed_code="continue")] == [0, 1]
    edit("LAMBDA = 0.25")
    assert len(train(1, changed_code="restart")) == 1
    assert (tmp_path / "run/old/run.old-1/snapshots/000002.npz").exists()
    assert not (tmp_path / "run/snapshots/000002.npz").exists()


def test_train_says_what_a_config_file_would_run_before_it_does(tmp_path, capsys):
    path = tmp_path / "theirs.toml"
    text = 'game = "no_such.Game"\ninitial_model = "a.npz"\n[evaluation]\n'
    text += 'opponent = "gtp:./engine -x"\n'
    path.write_text(text + 'agent = "puct:c_puct=1.5,network=their.Net"')
    assert main(["train", str(path)]) == 2
    assert capsys.readouterr().err.splitlines()[:-1] == [
        f"In {path}, game imports no_such.Game",
        f"In {path}, evaluation.opponent runs the command ./engine -x",
        f"In {path}, evaluation.agent imports their.Net",
    ]
