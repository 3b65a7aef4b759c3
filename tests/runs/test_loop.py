import json
import shutil
import struct
import time

import filelock
import pytest
from tensorboardX.proto.event_pb2 import Event

import jaxgames
from jaxgames import UsageError
from tests.support import TINY, assert_same


def train(folder, **overrides):
    return jaxgames.train(TINY, overrides, out=folder, progress=False)


def rows_of(folder):
    rows = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [{key: value for key, value in row.items() if key != "seconds"} for row in rows]


def all_events(folder):
    (path,) = (folder / "tensorboard").iterdir()
    data, events = path.read_bytes(), []
    while data:  # a length, its checksum, the event, and its checksum
        (length,) = struct.unpack("<Q", data[:8])
        events.append(Event.FromString(data[12 : 12 + length]))
        data = data[16 + length :]
    return events


def events_of(folder, tag):
    events = all_events(folder)
    return [(e.step, v.simple_value) for e in events for v in e.summary.value if v.tag == tag]


def assert_same_run(folder, unbroken):
    times = [event.wall_time for event in all_events(folder) if event.step]
    assert times == sorted(times) and time.time() - 86_400 < times[0] < times[-1] <= time.time()
    assert rows_of(folder) == rows_of(unbroken.folder)
    assert events_of(folder, "loss") == events_of(unbroken.folder, "loss")
    assert_same(jaxgames.load(folder), unbroken.model)


def contents(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".lock"
    }


@pytest.fixture
def copy(tiny_run, tmp_path):
    return shutil.copytree(tiny_run.folder, tmp_path / "copy")


def test_what_a_run_holds(tiny_run):
    folder, rows = tiny_run.folder, tiny_run.metrics
    assert [row["iteration"] for row in rows] == [1, 2, 3, 4, 5, 6]
    assert [row["iteration"] for row in rows if "score" in row] == [2, 4, 6]
    assert (rows[-1]["positions"], rows[-1]["evaluations"]) == (6 * 8 * 7, 6 * 8 * 7 * 5)
    assert 5 <= rows[-1]["game_length"] <= 9 and 0 <= rows[-1]["black_score"] <= 1
    assert all(
        rows[-1][name] > 0 for name in ("games", "seconds", "policy_loss", "value_loss", "entropy")
    )
    assert events_of(folder, "loss") == [
        (row["iteration"], pytest.approx(row["loss"])) for row in rows
    ]
    assert sorted(int(path.name) for path in (folder / "checkpoints").iterdir()) == [4, 5, 6]
    assert sorted(int(path.stem) for path in (folder / "snapshots").iterdir()) == [0, 2, 4, 5, 6]
    assert "jax" in json.loads((folder / "run.json").read_text())["environments"][0]
    assert tiny_run.plot.read_bytes().startswith(b"\x89PNG") and tiny_run.result.games == 8


def test_a_run_continued_equals_an_unbroken_one(tiny_run, tmp_path):
    train(tmp_path, iterations=3)
    first = jaxgames.load(tmp_path)
    train(tmp_path)
    assert_same_run(tmp_path, tiny_run)
    assert_same(jaxgames.load(f"{tmp_path}@3"), first)


def test_another_seed_gives_another_run(tiny_run, tmp_path):
    assert train(tmp_path, seed=1, iterations=1).metrics[0]["loss"] != tiny_run.metrics[0]["loss"]


@pytest.mark.parametrize(
    ("limit", "iterations"), [({"max_evaluations": 500}, 2), ({"max_seconds": 1e-9}, 1)]
)
def test_other_limits_stop_at_an_iterations_end(limit, iterations, tmp_path):
    for _ in range(2):
        assert len(train(tmp_path, **limit).metrics) == iterations


def flip_a_byte(checkpoint):
    path = max(
        (p for p in (checkpoint / "state").rglob("*") if p.is_file()),
        key=lambda p: p.stat().st_size,
    )
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_byte,
        lambda c: shutil.rmtree(c / "state"),
        lambda c: (c / "checksums.json").write_text(""),
    ],
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, copy, tiny_run):
    damage(copy / "checkpoints" / "000006")
    with pytest.warns(UserWarning, match="000006 is damaged; falling back to .*000005"):
        train(copy)
    assert_same_run(copy, tiny_run)


def test_a_torn_metrics_file_is_rebuilt(copy, tiny_run):
    (copy / "metrics.jsonl").write_text('{"iteration": 1, "lo')
    train(copy)
    assert_same_run(copy, tiny_run)


def test_a_run_without_checkpoints_is_not_restarted_over_its_results(copy):
    shutil.rmtree(copy / "checkpoints")
    before = contents(copy)
    with pytest.raises(UsageError, match="no intact checkpoint"):
        train(copy)
    assert contents(copy) == before


def test_resuming_with_another_width_names_the_key_and_changes_nothing(copy):
    before = contents(copy)
    with pytest.raises(UsageError, match=r"network\.channels \(was 4, now 8\)"):
        train(copy, network={"channels": 8})
    assert contents(copy) == before


def test_a_folder_in_use_is_refused(copy):
    with (
        filelock.FileLock(copy / ".lock"),
        pytest.raises(UsageError, match="in use by another process"),
    ):
        train(copy)


@pytest.mark.parametrize("name", ["thesis.tex", "config.toml", "run.json"])
def test_a_folder_that_holds_something_else_is_left_alone(name, tmp_path):
    (tmp_path / name).write_text("{}")
    for out in tmp_path, tmp_path / name:
        with pytest.raises(UsageError, match=r"not a jaxgames-run|is a file"):
            train(out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_a_run_from_a_later_release_is_refused(copy):
    (copy / "run.json").write_text('{"format": "jaxgames-run", "version": 99}')
    with pytest.raises(UsageError, match=r"version 99.*upgrade"):
        train(copy)


def test_a_loss_that_turns_nan_stops_the_run_and_is_not_saved(tmp_path):
    with pytest.raises(UsageError, match=r"NaN.*iteration 1.*optimizer\.learning_rate"):
        train(tmp_path, optimizer={"learning_rate": 1e30})
    assert rows_of(tmp_path) == []
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["000000"]
