"""Stored work goes on with the settings that it began with, whatever ours have become."""

import contextlib
import json
import shutil
import sys

import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, learners, networks
from jaxgames.arena.saving import load_match
from jaxgames.cli.main import main
from jaxgames.config.defaults import Defaults
from jaxgames.runs import presets
from jaxgames.runs.checkpoints import Checkpoints
from jaxgames.runs.config import read_config
from jaxgames.runs.metrics import read_metrics
from jaxgames.runs.presets import read_toml
from tests.runs import stored_work as work
from tests.studies.test_sweep import stamps, statuses, sweep
from tests.support import ROOT, TINY, assert_same, tiny_config

SAMPLES = sorted((ROOT / "tests" / "samples").glob("work-*.zip"))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.stem)
def is_old(request, tmp_path, monkeypatch):
    """Enters a sample, and tells whether it is from before the defaults of version 3."""
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield "c2ffafb" in request.param.name
    sys.modules.pop("stored_own", None)


def matches(folder):
    return {path: json.loads(path.read_bytes())["games"] for path in folder.glob("**/match.json")}


@pytest.mark.slow
def test_a_presets_run_resumes_with_the_owners_of_its_final_boards(is_old, tmp_path):
    before = read_metrics(tmp_path / "preset")
    config = read_config(tmp_path / "preset/config.toml")
    like = {"replay": config.learner.init(config.game, jax.random.key(0)).replay}
    checkpoints = Checkpoints(tmp_path / "preset", 2)
    rows = checkpoints.read(2, like, is_whole=False)[0]["replay"].rows
    # A stone in NoGo stays where it is, so its side owns that point at the end.
    own = np.asarray(jax.vmap(jax.vmap(lambda state: state.mover.to_grid().ravel()))(rows.states))
    known = own & rows.has_value[..., None]
    assert known.sum() > 20 and (rows.extras["ownership"][known] == 1).all()
    assert (rows.extras["has_ended"] == rows.has_value).all()
    run = work.preset({"iterations": 3})
    assert run.metrics[:2] == before and run.metrics[2]["ownership_loss"] > 0
    assert (run.config["network.kind"], run.config["network.value_pooling"]) == ("residual", "sum")


def test_a_run_and_a_sweep_resume_from_the_command_line(is_old, tmp_path, capsys):
    words = [f"{key}={value}" for key, value in work.SMALL.items()]
    assert main(["train", "nogo", "game=nogo:size=3", *words, "--out", "preset"]) == 0
    words = [word for word in words if not word.startswith("evaluation.agent")]
    (tmp_path / "own.toml").write_text(
        'game = "tictactoe"\nevaluation.agent = "puct:simulations=3"'
    )
    words += ["search.kind=puct", "seed=0,1", "--games", "8", "--out", "trained", "--dry-run"]
    capsys.readouterr()
    assert main(["sweep", "own.toml", *words]) == 0
    assert "waiting" not in (printed := capsys.readouterr().out) and "finished" in printed


@pytest.mark.slow
def test_a_runs_matches_keep_their_openings(is_old):
    run = work.preset({"evaluation.final_games": 4, "iterations": 2})
    game, players = jaxgames.make("nogo:size=3"), [jaxgames.agent("random")] * 2
    shortest = jaxgames.match(game, *players, 4, opening_plies=1)
    today = jaxgames.match(game, *players, 4)
    plies = 1 if is_old else 2
    expected = [each.moves[:plies] for each in (shortest if is_old else today).played]
    assert [each.moves[:plies] for each in run.result.played] == expected


def test_a_run_under_brackets_resumes(is_old, tmp_path):
    before = read_metrics(tmp_path / "lr[3e-4]")
    assert work.brackets(2).metrics[:1] == before and len(work.brackets(3).metrics) == 3


@pytest.mark.slow
def test_a_run_of_own_code_resumes_unless_that_was_edited(is_old, tmp_path):
    (tmp_path / "stored_own.py").write_text(work.OWN.replace("0.5", "0.25"))
    with pytest.raises(UsageError, match=r"stored_own\.py changed"):
        work.own_code(2)
    (tmp_path / "stored_own.py").write_text(work.OWN)
    assert len(work.own_code(2).metrics) == 2


@pytest.mark.slow
def test_a_sweep_gives_its_new_cells_the_defaults_of_the_old(is_old, tmp_path):
    before = matches(tmp_path)
    assert statuses(work.training_sweep(dry_run=True)) == ["finished"] * 2
    old, _, new = (
        tmp_path / "trained" / cell["run"] for cell in work.training_sweep(range(3)).cells
    )
    stored, values = read_toml(old / "config.toml"), read_toml(new / "config.toml")
    for key in "network.kind", "search.unvisited_from_parent", "search.temperature_plies":
        assert values[key] == stored[key]
    assert values.get("search.prior_temperature") == (1 if is_old else 1.3)
    assert values["network.kind"] == ("residual" if is_old else "batchnorm")
    assert before.items() < matches(tmp_path).items()
    rated = [json.loads(path.read_bytes()) for path in tmp_path.glob("trained/**/match.json")]
    assert [each["players"][0]["settings"]["unvisited_from_parent"] for each in rated] == [
        not is_old
    ] * 3
    plies = 1 if is_old else 2
    assert len({str([game["moves"][:plies] for game in each["games"]]) for each in rated}) == 1


@pytest.mark.slow
def test_a_match_sweep_gives_its_new_cells_the_search_of_the_old(is_old, tmp_path):
    assert statuses(work.match_sweep((0, 1), dry_run=True)) == ["finished", "waiting"]
    work.match_sweep((0, 1))
    rated = [json.loads(path.read_bytes()) for path in tmp_path.glob("played/**/match.json")]
    temperatures = [each["players"][0]["settings"]["prior_temperature"] for each in rated]
    assert temperatures == [1 if is_old else 5] * 2


def test_a_tournament_and_a_cached_match_are_found_played(is_old, tmp_path):
    before = matches(tmp_path)
    assert work.tournament().standings[0].games == 4
    assert work.cached_match().played == load_match(next(tmp_path.glob("cached/*"))).played
    assert matches(tmp_path) == before


@pytest.mark.slow
def test_a_stopped_match_an_export_and_a_report_of_todays_versions_go_on(tmp_path, monkeypatch):
    shutil.unpack_archive(ROOT / "tests/samples/work-v3.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert work.short_match(out="stopped").played == work.short_match().played
    stored = dict(np.load("examples.npz"))
    assert_same(jaxgames.export("preset", out="examples.npz"), stored)
    assert jaxgames.report("round").page.exists() and not (tmp_path / "round/report/old").exists()


@contextlib.contextmanager
def default_of(cls, name, value):
    """As if a release had changed it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cls, name, value)
        patch.setitem(cls.__init__.__kwdefaults__, name, value)
        yield


@pytest.mark.slow
def test_a_later_change_of_a_default_leaves_a_sweep_as_it_is(swept, tmp_path, capsys):
    folder = shutil.copytree(swept.folder, tmp_path / "copy")
    grid, before = {"iterations": 2, "seed": [0, 2]}, stamps(folder)
    with (
        default_of(jaxgames.training.Optimizer, "weight_decay", 0.5),
        default_of(learners.AlphaZero.__base__, "optimizer", jaxgames.training.Optimizer()),
    ):
        assert statuses(sweep(folder, grid, dry_run=True)) == ["finished", "waiting"]
        cell = sweep(folder, grid).cells[1]
    assert read_toml(folder / cell["run"] / "config.toml")["optimizer.weight_decay"] == 0.01
    assert before.items() < stamps(folder).items()
    assert "began with: optimizer.weight_decay=0.01" in capsys.readouterr().err


def test_a_changed_preset_resumes_and_a_changed_file_of_ones_own_does_not(tmp_path, monkeypatch):
    path = tmp_path / "tiny.toml"
    monkeypatch.setattr(presets, "_folder", lambda: tmp_path)
    for source, out in ("tiny", "preset"), (tiny_config(tmp_path), "file"):
        jaxgames.train(source, {"iterations": 1}, out=tmp_path / out)
    path.write_text(path.read_text().replace("horizon = 4", ""))
    run = jaxgames.train("tiny", {"iterations": 2}, out=tmp_path / "preset")
    assert run.config["optimizer.horizon"] == 4
    with pytest.raises(UsageError, match=r"horizon \(was 4, now 100\)"):
        jaxgames.train(path, {"iterations": 2}, out=tmp_path / "file")


def test_an_object_keeps_an_earlier_default_only_where_it_was_given_no_value(tmp_path):
    def resume(**kind):
        network = networks.Architecture(channels=4, blocks=1, **kind)
        config = tmp_path / "config.toml"
        return jaxgames.train(config, {"network": network}, out=tmp_path, progress=False)

    shutil.unpack_archive(ROOT / "tests/samples/run-v1.zip", tmp_path)
    assert resume().config["network.kind"] == "residual"
    with pytest.raises(UsageError, match=r"network.kind \(was 'residual', now 'batchnorm'\)"):
        resume(kind="batchnorm")


def test_an_old_run_resumes_once_its_ambiguous_model_is_named_in_full(tmp_path, monkeypatch):
    shutil.unpack_archive(ROOT / "tests/samples/run-v1.zip", run := tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run, "nogo9")
    config = run / "config.toml"
    config.write_text(config.read_text().replace("[selfplay]", '[selfplay]\nteacher = "nogo9"'))
    with pytest.raises(UsageError, match=r"\./nogo9 for yours"):
        jaxgames.train(config, out=run)
    more = {"selfplay.teacher": "./nogo9", "evaluation.final_games": 0}
    assert jaxgames.train(config, more, out=run).config["selfplay.teacher"] == "./nogo9"


def test_limits_that_a_run_has_passed_are_refused(tiny_run, tmp_path):
    folder = shutil.copytree(tiny_run.folder, tmp_path / "run")
    config = (folder / "config.toml").read_text()
    for limit in {"iterations": 2}, {"max_evaluations": tiny_run.metrics[1]["evaluations"]}:
        with pytest.raises(UsageError, match=r"iteration is .*run@2;"):
            jaxgames.train(TINY, limit, out=folder)
    assert (folder / "config.toml").read_text() == config


def test_a_default_is_kept_when_its_setting_has_moved_to_a_base_class():
    stored = Defaults(classes={"PatternTD": {"stages": 5}, "PatternLearner": {"stages": 6}})
    assert stored.applied_to(learners.PatternTD()).stages == 5
    assert stored.keys_for(learners.PatternTD) == {"stages": 5}
    assert stored.applied_to(learners.FittedPatterns()).stages == 6
