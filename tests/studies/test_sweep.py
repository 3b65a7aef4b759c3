import csv
import shutil
import signal
import time

import jax
import numpy as np
import psutil
import pytest
import submitit

import jaxgames
from jaxgames import UsageError
from jaxgames.arena.saving import load_match
from jaxgames.cli.main import main
from jaxgames.config.specs import parse_grid
from jaxgames.runs.metrics import read_metrics
from jaxgames.studies import job
from jaxgames.training.optimizer import Optimizer
from tests.support import GRID, TINY, assert_same, tiny_config

RATE = "optimizer.learning_rate"


def sweep(folder, grid=GRID, config=TINY, **options):
    return jaxgames.sweep(config, grid, out=folder, progress=False, **options)


def stamps(folder):
    files = (path for path in folder.glob("*/**/*") if path.is_file())
    return {path: path.stat().st_mtime_ns for path in files}


def statuses(result):
    return [cell["status"] for cell in result.cells]


def strengths(result):
    return [(row["elo"], row["elo_low"], row["score"]) for row in result.rows]


@pytest.fixture
def copy(swept, tmp_path):
    return shutil.copytree(swept.folder, tmp_path / "copy")


def test_seeds_are_pooled_into_a_row_for_each_setting(swept):
    with (swept.folder / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row[RATE], row["seeds"]) for row in rows] == [("0.003", "2"), ("0.03", "2")]
    for row in rows:
        assert float(row["elo_low"]) < float(row["elo"]) < float(row["elo_high"])
        assert "seed" not in row and int(row["evaluations"]) == 2 * 8 * 7 * 5


def test_a_cell_is_the_run_that_train_would_make(swept, tiny_run):
    model = jaxgames.load(swept.folder / swept.cells[0]["run"])
    assert_same(model, jaxgames.load(f"{tiny_run.folder}@2"))


def test_all_cells_meet_the_same_openings(swept):
    matches = [load_match(swept.folder / cell["matches"][0]) for cell in swept.cells]
    assert len({tuple(game.moves[0] for game in match.played) for match in matches}) == 1


def test_run_again_or_widened_it_touches_no_finished_cell(swept, copy):
    before = stamps(copy)
    assert strengths(sweep(copy)) == strengths(swept) and stamps(copy) == before
    wider = GRID | {RATE: [0.003, 0.03, 0.01], "search.simulations": 4}
    assert statuses(sweep(copy, wider, dry_run=True)) == ["finished", "finished", "waiting"] * 2
    assert len(sweep(copy, wider).rows) == 3 and before.items() < stamps(copy).items()
    assert len(list((copy / "runs").iterdir())) == 6


def test_higher_limits_go_on_from_the_shorter_runs(swept, copy, tiny_run):
    result = sweep(copy, {"iterations": [1, 4], "seed": 0})
    shorter, longer = (read_metrics(copy / cell["run"]) for cell in result.cells)
    assert len(shorter) == 1 and longer[:2] == read_metrics(copy / swept.cells[0]["run"])
    assert_same(*map(jaxgames.load, (copy / result.cells[1]["run"], f"{tiny_run.folder}@4")))


def test_what_was_damaged_or_deleted_is_done_again(swept, copy):
    first, second, third, _ = swept.cells
    (copy / first["run"] / "metrics.jsonl").write_text("{garbled")
    (copy / second["matches"][0] / "match.json").write_text("")
    shutil.rmtree(copy / third["run"])
    assert statuses(sweep(copy, dry_run=True)) == ["started"] * 3 + ["finished"]
    assert strengths(sweep(copy)) == strengths(swept)


@pytest.mark.slow
def test_an_interrupted_sweep_resumes_inside_a_cell(swept, tmp_path, monkeypatch):
    iterate = job.iterate

    def interrupted(setup, writer, should_stop, report):
        return iterate(setup, writer, should_stop, lambda *_: signal.raise_signal(signal.SIGINT))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(job, "iterate", interrupted)
        sweep(tmp_path)
    stopped = sweep(tmp_path, dry_run=True)
    assert statuses(stopped) == ["started"] + ["waiting"] * 3
    assert len(read_metrics(tmp_path / stopped.cells[0]["run"])) == 1
    assert jaxgames.report(tmp_path, games=8, progress=False).rows[0]["elo"] is None
    assert strengths(sweep(tmp_path)) == strengths(swept)


def test_cells_that_differ_in_reals_or_the_seed_compile_once(swept, copy):
    events = []

    def listen(event, seconds, **details):
        events.append((event.rpartition("/")[2], details.get("fun_name")))

    grid = {"seed": [5], RATE: 0.02, "search.value_scale": [0.2, 0.3], "iterations": 2}
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        assert not sweep(copy, grid).failures
        ours = list(events)
        jax.jit(Optimizer(updates=77).init)({"kernel": np.zeros(3, np.float32)})
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    traced = {name for kind, name in ours if kind == "jaxpr_trace_duration"}
    assert not traced & {"self_play", "_update", "act", "search"}
    assert not [name for kind, name in ours if kind == "backend_compile_duration"]
    assert ("jaxpr_trace_duration", "init") in events[len(ours) :]  # so the listener does hear


def test_a_failed_cell_is_reported_and_stops_no_other(tmp_path, capsys):
    arguments = ["sweep", tiny_config(tmp_path), f"{RATE}=1e30,0.003", "iterations=2"]
    assert main([*arguments, "--out", str(tmp_path / "s")]) == 1
    assert f"Failed: {RATE}=1e+30 iterations=2: the loss or the weights" in capsys.readouterr().out
    with (tmp_path / "s" / "results.csv").open() as file:
        failed, finished = csv.DictReader(file)
    assert (failed["elo"], failed["status"]) == ("", "0 of 1 finished, 1 failed")
    assert finished["elo"] and finished["status"] == "finished"


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"search.simulations": [4, 0]}, {}, "equal to 1, not 0 .in the cell search.simulations=0"),
        ({"search.simulatons": [4]}, {}, "did you mean 'search.simulations'"),
        ({"search.simulations": [4, 10**9]}, {}, "needs about .* GB"),
        ({"evaluation.agent": ["policy", "gumble"]}, {}, "did you mean 'gumbel'"),
        ({"seed": [0, 0]}, {}, "seed=0 and seed=0 are the same"),
        ({"evaluation.opening_plies": [1, 2]}, {}, "the same openings"),
        ({"search": [{"kind": "puct"}]}, {}, "should be plain"),
        ({"seed": []}, {}, "seed has no values"),
        ({"seed": range(200), "iterations": range(200)}, {}, "40,000 cells"),
        ({}, {"opponents": ["gtp:no-such-engine"]}, "no-such-engine"),
        ({}, {"games": 3}, "games should be even"),
        ({}, {"cluster": "local", "resources": {"gpu": 1}}, "submitit refuses"),
        ({}, {"resources": {"mem_gb": 1}}, "are for a cluster"),
    ],
)
def test_every_cell_is_checked_before_one_starts(grid, options, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        sweep(tmp_path / "s", grid, **options)
    assert not (tmp_path / "s").exists()


def test_a_grid_from_a_file_and_the_command_line_is_listed_by_a_dry_run(tmp_path, capsys):
    (tmp_path / "grid.toml").write_text('seed = [0, 1]\n[search]\nkind = ["puct", "gumbel"]\n')
    words = ["seed=7", 'game=["go:size=3,komi=0.5"]', "--grid", str(tmp_path / "grid.toml")]
    assert main(["sweep", tiny_config(tmp_path), *words, "--dry-run", f"--out={tmp_path}/s"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        f"waiting   search.kind={kind} game=go:size=3,komi=0.5 seed=7"
        for kind in ("puct", "gumbel")
    ]
    assert not (tmp_path / "s").exists()
    for word in "seed", "game=[go]", "game=go:size=7,komi=5.5":
        with pytest.raises(UsageError, match=r"KEY=A,B|TOML array"):
            parse_grid([word])


@pytest.mark.slow
def test_search_settings_are_swept_without_training(tiny_run, tmp_path):
    player = jaxgames.agent("gumbel", model=tiny_run)
    config = {"game": "tictactoe", "agent": player, "opponents": ["random"], "games": 40}
    weak, strong = sweep(tmp_path, {"agent.simulations": [1, 32]}, config).rows
    assert strong["elo"] > weak["elo"] and strong["evaluations"] > 10 * weak["evaluations"] > 0
    assert not (tmp_path / "runs").exists()
    assert (jaxgames.report(tmp_path).page.parent / "strength-by-evaluations.png").exists()
    for grid, message in (
        ({"agent.depth": [1]}, "unknown agent setting"),
        ({"games": [2]}, "common"),
    ):
        with pytest.raises(UsageError, match=message):
            sweep(tmp_path, grid, config)


@pytest.mark.slow
def test_a_cell_goes_through_submitit_and_is_requeued_when_preempted(
    tiny_run, tmp_path, monkeypatch
):
    submit, seen = submitit.AutoExecutor.submit, []

    def submit_and_preempt(executor, work):
        handle, deadline = submit(executor, work), time.monotonic() + 300
        while not (rows := read_metrics(tmp_path / work.jobs[0].run)):
            assert time.monotonic() < deadline and not handle.done(), handle.stderr()
            time.sleep(0.005)
        (task,) = psutil.Process(int(handle.job_id)).children()
        task.send_signal(signal.SIGUSR2)  # as Slurm does before it takes the node
        seen.extend([handle, len(rows)])
        return handle

    monkeypatch.setattr(submitit.AutoExecutor, "submit", submit_and_preempt)
    (cell,) = sweep(tmp_path, {}, cluster="local").cells
    assert cell["status"] == "finished" and seen[1] < 6 and "Requeued job" in seen[0].stdout()
    assert_same(jaxgames.load(tmp_path / cell["run"]), tiny_run.model)


@pytest.mark.parametrize(
    "name",
    ["sweep.json", "results.csv", "runs/*/run.json", "runs/*/config.toml", "runs/*/times.json"],
)
def test_one_file_that_was_cut_short_loses_nothing(name, swept, copy):
    path, cell = sorted(copy.glob(name))[0], swept.cells[0]
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    shutil.rmtree(copy / cell["matches"][0])  # so that the run is opened again
    assert strengths(sweep(copy)) == strengths(swept)
    assert read_metrics(copy / cell["run"]) == read_metrics(swept.folder / cell["run"])
