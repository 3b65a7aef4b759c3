"""Results follow the user's code, and the models and records that they read."""

import importlib
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.arena.code import code_of
from jaxgames.config.naming import describe
from jaxgames.storage import provenance
from jaxgames.storage.definitions import sources_of
from tests.studies.test_sweep import stamps, statuses, sweep
from tests.support import TINY

OWN = """
import jax.numpy as jnp
import own_helper
from jaxgames import Evaluator, Learner, agents, training

TOKEN = "hunter2"

class Sided(Evaluator):
    def __call__(self, game, key, state):
        return own_helper.CFG["sign"] * own_helper.scaled(jnp.arange(9.0)), 0.0

class Mine(agents.Policy):
    evaluator: Evaluator = Sided()

class OnTheHost(Learner):
    def step(self, game, key, state):
        return state, {"loss": own_helper.CFG["sign"]}

def targets(game, trajectory):
    return training.examples(trajectory, td_lambda=own_helper.scaled(0.5))
"""
HELPER = "CFG = {'sign': 1, 'seeds': 2}\ndef scaled(x): return x"
FLIPPED, HALVED = HELPER.replace("'sign': 1", "'sign': -1"), HELPER + " / 2"
MATCHES = {"game": "tictactoe", "agent": "own_code.Mine", "opponents": ["random"], "games": 8}
SCRIPT = """
import jax.numpy as jnp, jaxgames
from jaxgames.arena.code import code_of
TABLE, GRID = jnp.ones(9).at[4].set(1), [1, 2]
class Looking(jaxgames.Evaluator):
    def __call__(self, game, key, state):
        return TABLE, 0.0
player = jaxgames.agent("gumbel:simulations=2", model=Looking())
found = code_of(jaxgames.make("tictactoe"), [player])
print(found.digest(), len(found.traces))
"""
ttt = jaxgames.make("tictactoe")


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Writes the user's two modules, and imports the second anew."""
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


def test_code_is_known_by_its_source_and_its_trace(edit):
    def changes(helper):
        return code_of(ttt, [edit(helper).Mine()]).changes(history)

    history = code_of(ttt, [edit(HELPER).Mine()]).added_to([])
    assert changes(HELPER.replace("'seeds': 2", "'seeds': 3") + "  # as it is") == []
    assert changes(HALVED) == ["own_helper.py"]
    assert changes(FLIPPED) == ["a value or a function that own_code.py, own_helper.py uses"]
    assert not code_of(jaxgames.make("go"), [jaxgames.agent("uct")]).sources


def test_code_on_the_host_is_known_by_the_values_that_it_names(edit):
    def sources(helper):
        return sources_of(edit(helper).OnTheHost, with_variables=True)

    assert sources(HELPER) == sources(HELPER.replace("'seeds': 2", "'seeds': 3"))
    assert sources(HELPER) != sources(FLIPPED)


HOST = """
import argparse, enum, jax, jaxgames, pathlib
class Options:
    sign = 1
LOG, VALUE = [], {value}
def host(ply):
    return (ply * {read}).astype("float32")
def noted(ply):
    LOG.append(1)
    return host(ply)
class Asking(jaxgames.Evaluator):
    def __call__(self, game, key, state):
        like = jax.ShapeDtypeStruct((), "float32")
        value = jax.pure_callback(noted, like, state.ply, vmap_method="sequential")
        return jax.numpy.zeros(9), value
"""


@pytest.mark.parametrize(
    ("value", "read"),
    [
        ("{'sign': 1}", "VALUE['sign']"),
        ("[1]", "VALUE[0]"),
        ("{1}", "max(VALUE)"),
        ("Options()", "VALUE.sign"),
        ("argparse.Namespace(search=argparse.Namespace(sign=1))", "VALUE.search.sign"),
        ("pathlib.Path('a1')", "len(str(VALUE))"),
    ],
)
@pytest.mark.slow
def test_what_a_callback_to_the_host_reads_counts_and_its_log_does_not(value, read, tmp_path):
    def code(text, log=()):
        (tmp_path / "script.py").write_text(text)
        names = runpy.run_path(f"{tmp_path}/script.py", run_name="__main__")
        names["LOG"].extend(log)
        return code_of(ttt, [jaxgames.agent("policy", model=names["Asking"]())])

    history = code(text := HOST.format(value=value, read=read)).added_to([])
    assert not code(text, log=[1]).changes(history)
    edited = text.replace(f"[], {value}", f"[], {value.replace('1', '20')}; Options.sign = 20")
    assert code(edited).changes(history)


@pytest.mark.slow
def test_a_scripts_constant_counts_and_its_grid_does_not(tmp_path):
    def digest(text):
        (tmp_path / "script.py").write_text(text)
        return runpy.run_path(f"{tmp_path}/script.py", run_name="__main__")["found"].digest()

    assert digest(SCRIPT) == digest(SCRIPT.replace("[1, 2]", "[1]"))
    assert digest(SCRIPT) != digest(SCRIPT.replace("set(1)", "set(2)"))


@pytest.mark.slow
def test_a_trace_has_the_same_hash_in_every_process(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    first, second = (
        subprocess.check_output(
            [sys.executable, tmp_path / "script.py"], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second and first.split()[1] == b"1"


def test_lambdas_on_one_line_have_names_of_their_own():
    first, second, third = lambda x: x + 1, lambda x: x - 1, lambda x: x + 1
    assert describe(first) == describe(third) != describe(second)


def test_a_sweep_of_edited_code_asks_what_to_do(edit, tmp_path):
    def moves(folder, **choice):
        (match,) = sweep(folder, {"seed": [0]}, MATCHES, **choice).cells[0]["matches"]
        return json.loads((folder / match / "match.json").read_text())["games"]

    folder, _ = tmp_path / "s", edit(HELPER)
    first, before, _ = moves(folder), stamps(folder), edit(FLIPPED)
    with pytest.raises(UsageError, match=r"own_helper\.py uses changed since cells of"):
        sweep(folder, {"seed": [0, 1]}, MATCHES)
    assert stamps(folder) == before
    with pytest.warns(UserWarning, match="different versions of a value"):
        sweep(folder, {"seed": [0, 1]}, MATCHES, changed_code="continue")
    assert moves(folder, changed_code="restart") != first  # in this process too
    assert list(folder.glob("old/matches/*/*/match.json"))


def test_an_upgrade_is_no_edit_and_an_edit_after_it_is_noticed(edit, tmp_path, monkeypatch):
    edit(HELPER)
    sweep(tmp_path / "s", {}, MATCHES)
    monkeypatch.setattr(provenance, "environment", lambda: "a later JAX")
    edit(FLIPPED)  # which changes the trace alone, as an upgrade does
    assert statuses(sweep(tmp_path / "s", {}, MATCHES)) == ["finished"]
    edit(HELPER)
    with pytest.raises(UsageError, match="changed since"):
        sweep(tmp_path / "s", {}, MATCHES)


def test_matches_of_edited_code_are_not_passed_off_as_new(edit, tmp_path):
    def cached():
        return jaxgames.cached_match(ttt, *players.values(), 8, folder="kept").played

    players = {"mine": edit(HELPER).Mine(), "random": jaxgames.agent("random")}
    jaxgames.tournament(ttt, players, 8, out="t")
    first, _ = cached(), edit(FLIPPED)
    with pytest.raises(UsageError, match="changed since t ran it"):
        jaxgames.tournament(ttt, players, 8, out="t")
    assert cached() != first
    edit(HELPER)
    assert cached() == first and len(list(tmp_path.glob("kept/*/match.json"))) == 2


def test_a_setting_deep_inside_an_evaluator_names_another_match(tmp_path):
    uniform, random = jaxgames.evaluators.Uniform(), jaxgames.agent("random")
    for playouts in 1, 2:
        rollout = jaxgames.evaluators.Rollout(playouts=playouts)
        mix = jaxgames.evaluators.Mix(priors=uniform, value=uniform, rollout=rollout)
        jaxgames.cached_match(ttt, jaxgames.agent("policy", model=mix), random, 2, folder=tmp_path)
    assert len(list(tmp_path.glob("*/match.json"))) == 2


@pytest.mark.slow
def test_a_run_records_hashes_of_its_code_and_never_mixes_two_versions_in_silence(edit, tmp_path):
    def train(iterations, **choice):
        values = {"targets.kind": "own_code.targets", "iterations": iterations}
        jaxgames.train(TINY, values, out="run", progress=False, **choice)
        return json.loads((tmp_path / "run" / "run.json").read_text())["code"]

    edit(HELPER)
    assert train(1)[0]["traces"].keys() == {"learner"}
    edit(HALVED)
    with pytest.raises(UsageError, match=r"own_helper\.py changed since run ran it"):
        train(2)
    assert [code["after_iteration"] for code in train(2, changed_code="continue")] == [0, 1]
    edit(HELPER)
    assert len(train(1, changed_code="restart")) == 1
    assert (tmp_path / "run/old/run.old-1/snapshots/000002.npz").exists()
    assert not (tmp_path / "run/snapshots/000002.npz").exists()
    stored = [path.read_bytes() for path in tmp_path.glob("run/**/*") if path.is_file()]
    assert not any(b"hunter2" in content or b"def targets" in content for content in stored)


@pytest.mark.slow
def test_a_report_rates_no_snapshot_by_edited_code(edit):
    edit(HELPER)
    values = {"evaluation.agent": "own_code.Mine", "iterations": 1}
    run = jaxgames.train(TINY, values, out="run", progress=False)
    (helper := Path("own_code.py")).write_text(OWN.replace("= Sided()", "= Sided(); more = 1"))
    importlib.reload(sys.modules[helper.stem])
    with pytest.raises(UsageError, match=r"own_code\.py changed .* would play differently"):
        jaxgames.report(run, trust=True)


@pytest.fixture
def base(tiny_run, tmp_path, monkeypatch):
    """Puts one of the tiny run's snapshots at base.npz, in the working folder."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return lambda n: shutil.copy(tiny_run.folder / f"snapshots/00000{n}.npz", "base.npz")


def test_a_sweep_knows_its_starting_model_by_its_content(base, tmp_path):
    grid, folder = {"initial_model": "base.npz", "iterations": 1, "seed": [0]}, tmp_path / "s"
    base(2)
    sweep(folder, grid)
    shutil.copy("base.npz", "same.npz")
    assert statuses(sweep(folder, grid | {"initial_model": "same.npz"}, dry_run=True)) == [
        "finished"
    ]
    base(4)
    with pytest.raises(UsageError, match=r"base\.npz changed since cells of"):
        sweep(folder, grid | {"seed": [0, 1]})
    for cell in sweep(folder, grid | {"seed": [0, 1]}, changed_code="restart").cells:
        first, wanted = jaxgames.load(f"{folder / cell['run']}@0"), jaxgames.load("base.npz")
        assert (first.weights["Conv_0"]["kernel"] == wanted.weights["Conv_0"]["kernel"]).all()


@pytest.mark.parametrize(
    "values", [{"selfplay.teacher": "base.npz"}, {"evaluation.opponent": "policy:model=base.npz"}]
)
@pytest.mark.slow
def test_a_run_finds_its_models_from_any_folder_and_notices_a_change(values, base, tmp_path):
    def train(iterations, config=TINY, values=values):
        return jaxgames.train(config, values | {"iterations": iterations}, out=tmp_path / "run")

    base(2)
    train(1)
    os.chdir(tmp_path)
    assert len(train(2).metrics) == 2
    assert len(train(3, tmp_path / "run/config.toml", {}).metrics) == 3
    os.chdir("work")
    base(4)
    with pytest.raises(UsageError, match=r"base\.npz changed since"):
        train(4)


@pytest.mark.slow
def test_a_run_notices_that_its_records_have_changed(tmp_path):
    config = {key: TINY[key] for key in ("game", "network", "optimizer")}
    config |= {"learner": "supervised", "records": tmp_path / "games.pgn", "held_out": 0.0}
    config |= {"iterations": 1, "evaluation.opponent": "none"}
    (tmp_path / "games.pgn").write_text("a1 b2 c3\n")
    jaxgames.train(config, out=tmp_path / "run")
    (tmp_path / "games.pgn").write_text("a1 b2 a3\n")
    with pytest.raises(UsageError, match=r"games\.pgn changed since"):
        jaxgames.train(config, {"iterations": 2}, out=tmp_path / "run")
