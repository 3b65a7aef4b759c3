"""Samples of each format version. They must open in every later release, so never rewrite them."""

import csv
import json
import re
import shutil
import warnings

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest

import jaxgames
from jaxgames.base.frozen import stack
from jaxgames.runs.arrays import to_arrays
from jaxgames.runs.checkpoints import Checkpoints
from jaxgames.runs.metrics import read_metrics
from tests.support import KEY, ROOT, assert_same

SAMPLES = ROOT / "tests" / "samples"


@pytest.fixture
def run_v1(tmp_path):
    shutil.unpack_archive(SAMPLES / "run-v1.zip", tmp_path / "run")
    return tmp_path / "run"


def test_a_model_of_version_1_gives_the_same_outputs(run_v1):
    game = jaxgames.make("go", size=3)
    logits, value = jaxgames.load(run_v1)(game, KEY, game.replay([4, 0, 1]))
    expected = json.loads((SAMPLES / "run-v1-outputs.json").read_text())
    assert [*logits, value] == pytest.approx(expected, abs=1e-4)


def stored_arrays(checkpoint):
    reader = ocp.StandardCheckpointer()
    held = reader.metadata(checkpoint / "state").item_metadata.tree
    like = {name: np.empty(each.shape or (), each.dtype) for name, each in held.items()}
    return reader.restore(checkpoint / "state", like)


@pytest.mark.parametrize(
    ("sample", "name"),
    [
        ("run-v1", ""),
        ("classic-runs-v1", "dense"),
        ("records-runs-v1-model-v2", "supervised"),
        ("runs-v2-model-v3", "normed"),
    ],
)
@pytest.mark.slow
def test_a_run_goes_on_from_its_own_weights_and_moments(sample, name, tmp_path, monkeypatch):
    def layers(arrays):
        """Each kernel and bias, by its layer and by whether it is a weight or one of Adam's."""
        found = {
            re.search(r"(\.[mn]u)?(\.\w+_\d+)+\.(kernel|bias)$", key): arrays[key] for key in arrays
        }
        return {match[0]: array for match, array in found.items() if match}

    def watched(self, *arguments):
        restored.append(read(self, *arguments))
        return restored[-1]

    shutil.unpack_archive(SAMPLES / f"{sample}.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    before, restored, read = read_metrics(folder := tmp_path / name), [], Checkpoints.read
    stored = layers(stored_arrays(max((folder / "checkpoints").iterdir())))
    monkeypatch.setattr(Checkpoints, "read", watched)
    more = {"iterations": len(before) + 1, "evaluation.final_games": 0}
    run = jaxgames.train(folder / "config.toml", more, out=folder, progress=False, trust=True)
    assert run.metrics[:-1] == before and run.metrics[-1]["loss"] > 0
    assert any(key.startswith(".nu.") for key in stored)
    assert_same(layers(to_arrays(restored[0][0])), stored)


@pytest.mark.parametrize("name", ["array", "hash", "dense", "perceptron"])
def test_a_classic_learners_run_of_version_1_opens_whole(name, tmp_path):
    shutil.unpack_archive(SAMPLES / "classic-runs-v1.zip", tmp_path)
    folder, game = tmp_path / name, jaxgames.make("tictactoe")
    expected = json.loads((tmp_path / "values.json").read_text())[name]
    states = stack([game.replay(line) for line in ([4], [0], [1, 4], [0, 4, 8])])
    snapshot = jaxgames.load(folder)
    checkpoint = jaxgames.train(folder / "config.toml", out=folder, progress=False).model
    for model in snapshot, checkpoint:
        values = jax.jit(type(model).batch)(model, game, None, states)[1]
        assert values.tolist() == pytest.approx(expected, abs=1e-4)


def test_models_of_version_3_give_the_same_outputs(tmp_path):
    shutil.unpack_archive(SAMPLES / "runs-v2-model-v3.zip", tmp_path)
    game = jaxgames.make("tictactoe")
    for name, expected in json.loads((tmp_path / "outputs.json").read_text()).items():
        logits, value = jaxgames.load(tmp_path / name, trust=True)(game, KEY, game.replay([4]))
        assert [*logits, value] == pytest.approx(expected, abs=1e-4)


def test_a_key_that_a_saved_config_lacks_counts_as_its_default(run_v1):
    saved = run_v1 / "config.toml"
    saved.write_text(saved.read_text().replace("value_weight = 1.0\n", ""))
    with pytest.raises(jaxgames.UsageError, match=r"value_weight \(was 1.0, now 2.0\)"):
        jaxgames.train(saved, {"optimizer.value_weight": 2.0}, out=run_v1)


@pytest.mark.slow
def test_runs_that_learnt_from_records_open_whole_with_their_models_of_version_2(
    tmp_path, monkeypatch
):
    shutil.unpack_archive(SAMPLES / "records-runs-v1-model-v2.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    game = jaxgames.make("go:size=4,komi=1.5,ko=simple,max_moves=24")
    judge = jax.jit(lambda model, state: model(game, KEY, state))
    for part, expected in json.loads((tmp_path / "outputs.json").read_text()).items():
        logits, value = judge(jaxgames.load(f"alphago#{part}"), game.replay([5, 6, 9, 1]))
        assert [*logits, value] == pytest.approx(expected, abs=1e-4)
    for folder in "alphago", "supervised":
        snapshot = jaxgames.load(folder)
        with warnings.catch_warnings(action="ignore"):
            run = jaxgames.train(f"{folder}/config.toml", out=folder, progress=False)
        assert_same(*map(jax.tree.leaves, (run.model, snapshot)))


def test_a_sweep_of_version_1_is_found_finished_and_exports_the_same_examples(tmp_path):
    shutil.unpack_archive(SAMPLES / "sweep-v1-examples-v1.zip", tmp_path)
    folder, stored = tmp_path / "sweep", (tmp_path / "sweep" / "results.csv").read_text()
    jaxgames.report(folder, snapshots=0, progress=False)
    table = (folder / "report" / "table.csv").read_text()
    for before, now in zip(*(csv.DictReader(t.splitlines()) for t in (stored, table)), strict=True):
        same = "elo", "score", "seconds", "games", "evaluations"
        assert all(before[key] == now[key] for key in same) and now["compiling_seconds"] == ""
    result = jaxgames.sweep(
        tmp_path / "tiny.toml", {"seed": [0, 1]}, out=folder, games=4, dry_run=True
    )
    assert [cell["status"] for cell in result.cells] == ["finished"] * 2
    examples = jaxgames.export(folder / result.cells[0]["run"])
    with np.load(tmp_path / "examples.npz") as file:
        assert_same({name: examples[name] for name in file} | {"version": 1}, dict(file))
