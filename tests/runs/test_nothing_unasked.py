"""No file of the user's is replaced, and no program or import is started, unless that is asked."""

import json
import shutil
import sys

import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.cli.main import main
from jaxgames.config.specs import code_named
from jaxgames.runs.stored import code_asked_for
from tests.support import TINY, tiny_config


@pytest.fixture
def run(tiny_run, tmp_path):
    return shutil.copytree(tiny_run.folder, tmp_path / "run")


@pytest.fixture
def engine(tmp_path):
    """An engine that leaves a file behind, and that file."""
    (tmp_path / "engine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    return f"gtp:{sys.executable} {tmp_path / 'engine.py'}", tmp_path / "ran"


def test_a_report_replaces_only_its_own_files(swept, tmp_path):
    def report(**terms):
        jaxgames.report(swept, out=tmp_path, snapshots=0, **terms)

    for name in "leads.pdf", "table.tex":
        (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match=r"would replace table\.tex in"):
        report()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"] * 2
    (tmp_path / "table.tex").unlink()
    report()
    assert (tmp_path / "leads.pdf").read_text() == "mine"
    (tmp_path / "leads.pdf").unlink()
    report(baseline="optimizer.learning_rate=0.03")
    (tmp_path / "leads.svg").write_text("retouched")
    report()
    assert [path.name for path in tmp_path.glob("leads*")] == ["leads.svg"]


def test_a_report_from_before_the_listing_is_set_aside(swept, tmp_path):
    jaxgames.report(swept, out=tmp_path, snapshots=0)
    (tmp_path / "report.json").unlink()
    (tmp_path / "table.tex").write_text("retouched")
    jaxgames.report(swept, out=tmp_path, snapshots=0)
    assert (tmp_path / "old" / "table.tex.old-1").read_text() == "retouched"


def test_a_file_is_replaced_only_by_one_of_its_kind(run, tiny_run, tmp_path):
    model, examples, picture = (tmp_path / name for name in ("model.npz", "examples.npz", "a.png"))
    for _ in range(2):
        tiny_run.model.save(model)
        jaxgames.export(run, out=examples)
    picture.write_text("a photograph")
    (tmp_path / "game.pgn").write_text("a1 b2")
    (record,) = jaxgames.records(tmp_path / "game.pgn", game=jaxgames.make("tictactoe"))
    for write in (
        lambda: jaxgames.export(run, out=model),
        lambda: tiny_run.model.save(examples),
        lambda: jaxgames.analyze(record, jaxgames.agent("random"), 1, out=picture),
    ):
        with pytest.raises(UsageError, match=r"exists, and is not .* of ours"):
            write()
    assert jaxgames.load(model) and np.load(examples)["version"] == 2
    assert picture.read_text() == "a photograph"


def test_resuming_keeps_the_users_own_events(run):
    (own := run / "tensorboard" / "events.out.tfevents.1.host").write_text("mine")
    jaxgames.train(TINY, out=run, progress=False)
    assert own.read_text() == "mine" and len(list(own.parent.iterdir())) == 2


def test_a_dry_run_starts_no_engine(engine, tmp_path):
    (tmp_path / "grid.toml").write_text(f"evaluation.opponent = [{engine[0]!r}]")
    words = [
        "sweep",
        tiny_config(tmp_path),
        "--grid",
        tmp_path / "grid.toml",
        "--out",
        tmp_path / "s",
    ]
    assert main([*map(str, words), "--dry-run"]) == 0 and not engine[1].exists()
    assert main([*map(str, words)]) == 2 and engine[1].exists()


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_a_stored_config_needs_trust_and_ones_own_does_not(command, engine, run, tmp_path, capsys):
    stored = run / "config.toml"
    stored.write_text(stored.read_text().replace('"random"', repr(engine[0])))
    words = [command, str(stored), "--out", str(tmp_path / "out")]
    assert main(words) == 2 and not engine[1].exists()
    assert "add --trust" in capsys.readouterr().err
    for allowed in [*words, "--trust"], [command, shutil.copy(stored, tmp_path), *words[2:]]:
        main(allowed)
        assert f"evaluation.opponent runs the command {sys.executable}" in capsys.readouterr().err
        engine[1].unlink()


@pytest.mark.parametrize(
    "line",
    [
        'search = "puct:kind=planted.Code"',
        "network = \"residual: kind = 'planted.Code'\"",
        'evaluation.agent = "runs/10:30:network=planted.Code"',
    ],
)
def test_code_among_a_stored_kinds_settings_needs_trust_too(line, run):
    (run / "config.toml").write_text(f'game = "tictactoe"\n{line}')
    with pytest.raises(UsageError, match=r"imports planted\.Code\nIf you trust it"):
        jaxgames.export(run)


def test_a_models_file_is_no_code():
    assert code_named("best.npz") == code_named("puct:model=my.run") == []
    with pytest.raises(UsageError, match="cannot load a model"):
        jaxgames.agent("best.npz")


def test_stored_defaults_cannot_name_code(engine, run):
    marker = json.loads((run / "run.json").read_text())
    marker["defaults"]["classes"]["Evaluation"]["opponent"] = engine[0]
    (run / "run.json").write_text(json.dumps(marker))
    with pytest.raises(UsageError, match="stored default of opponent names code"):
        jaxgames.train({"game": "tictactoe"}, out=run)
    assert not engine[1].exists()


def test_each_way_to_name_code_is_found():
    values = {"game": " their.Game:size=3", "initial_model": "a.npz", "rate": "1.5"}
    values |= {
        "evaluation.agent": "puct:c_puct=1.5, network = 'their.Net'",
        "opponents": ["gtp:x y"],
    }
    assert list(code_asked_for(values)) == [
        "game imports their.Game",
        "evaluation.agent imports their.Net",
        "opponents runs the command x y",
    ]
