import gc
import shutil
import time

import jax
import numpy as np
import pytest
from jax._src import xla_bridge

import jaxgames
from jaxgames import networks
from jaxgames.networks.flops import evaluation_flops, update_flops
from jaxgames.runs.metrics import read_metrics
from jaxgames.runs.times import Stopwatch
from jaxgames.studies import cells, standings
from tests.studies.test_sweep import sweep
from tests.support import GRID, KEY, STEADY


def test_a_stopwatch_parts_compiling_from_work_that_is_queued_behind_it():
    @jax.jit
    def slow_to_run(x):
        return jax.pure_callback(
            lambda x: time.sleep(0.3) or x, jax.ShapeDtypeStruct((), x.dtype), x
        )

    @jax.jit
    def slow_to_compile(x):
        time.sleep(1)
        return jax.jit(lambda x: x + 1)(x)

    x = slow_to_run(np.float32(0)).block_until_ready()
    began = time.perf_counter()
    with (watch := Stopwatch()).running():
        slow_to_compile(slow_to_run(x)).block_until_ready()
    assert watch.compiling >= 1 and watch.seconds >= 0.3
    assert watch.compiling + watch.seconds <= time.perf_counter() - began


def test_a_full_collection_of_garbage_is_no_work():
    class SlowToFree:
        def __del__(self):
            time.sleep(0.2)

    with (watch := Stopwatch()).running():
        cycle = SlowToFree()
        cycle.itself = cycle
        del cycle
        gc.collect()
    assert watch.compiling >= 0.2


def test_flops_are_those_of_the_layers():
    game = jaxgames.make("tictactoe")
    model = networks.build(
        game, "perceptron", KEY, channels=200, features="mover+opponent", blocks=2
    )
    products = 2 * (18 * 200 + 200 * 200 + 200)
    assert evaluation_flops(game, model) == pytest.approx(products, rel=0.02)
    # The gradient takes two more products a layer, less one for the first.
    assert update_flops(game, model) == pytest.approx(3 * products - 2 * 18 * 200, rel=0.02)


def test_flops_are_counted_where_jax_has_no_backend_for_the_cpu(monkeypatch):
    game = jaxgames.make("tictactoe")
    model = networks.build(game, "perceptron", KEY, channels=99, blocks=1)
    # This is how JAX_PLATFORMS=cuda leaves them: the one backend goes by another name.
    monkeypatch.setattr(xla_bridge, "_backends", {"cuda": xla_bridge.get_backend()})
    xla_bridge.get_backend.cache_clear()
    with pytest.raises(RuntimeError, match="Unknown backend cpu"):
        jax.devices("cpu")
    assert evaluation_flops(game, model) > 2 * 18 * 99


def test_arms_that_do_the_same_work_have_the_same_flops(swept, tiny_run):
    game, model = jaxgames.make("tictactoe"), tiny_run.model
    expected = 2 * (8 * 7 * 5 * evaluation_flops(game, model) + 2 * 16 * update_flops(game, model))
    assert [row["flops"] for row in swept.rows] == [expected, expected]
    assert all(row["saving_seconds"] > 0 and row["rating_seconds"] > 0 for row in swept.rows)


@pytest.mark.slow
def test_an_older_folders_seconds_are_marked(swept, tmp_path):
    folder = shutil.copytree(swept.folder, tmp_path / "old")
    assert "include compiling" not in str(swept)
    for times in folder.glob("runs/*/times.json"):
        times.unlink()
    assert "include compiling" in str(jaxgames.report(folder, snapshots=0))
    assert sweep(folder, GRID | {"iterations": 3, "seed": 0}).rows[0]["compiling_seconds"] is None


def test_a_sweep_loads_into_pandas(swept):
    rows, metrics = jaxgames.dataframes(swept)
    assert rows.elo.tolist() == [row["elo"] for row in swept.rows]
    assert (
        len(metrics.groupby(["optimizer.learning_rate", "seed", "iteration"])) == len(metrics) == 8
    )


@pytest.mark.slow
def test_cells_side_by_side_learn_what_they_learn_alone(tmp_path_factory, tmp_path, recwarn):
    swept = sweep(tmp_path_factory.mktemp("alone"), GRID, STEADY)
    grid = GRID | {"optimizer.learning_rate": [0.003, 0.03, 1e30]}
    result = sweep(tmp_path, grid, STEADY, side_by_side=6)
    assert len(result.failures) == 2 and not [w for w in recwarn if "one by one" in str(w.message)]
    for cell in swept.cells:
        alone, together = (folder / cell["run"] for folder in (swept.folder, tmp_path))
        weights = (jaxgames.load(run).weights for run in (alone, together))
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), *weights)
        first, second = (read_metrics(run)[-1] | {"seconds": 0} for run in (alone, together))
        assert first == pytest.approx(second, rel=1e-3)
    shares = {read_metrics(tmp_path / cell["run"])[0]["seconds"] for cell in swept.cells}
    assert len(shares) == 1


@pytest.mark.slow
def test_the_reading_that_a_sweep_does_grows_linearly(tmp_path, monkeypatch):
    reads = []

    def read_cell(*arguments):
        reads.append(time.sleep(0.001))
        return cells.read_cell(*arguments)

    monkeypatch.setattr(standings, "read_cell", read_cell)
    config = {"game": "tictactoe", "agent": "random", "opponents": ["random"], "games": 2}
    sweep(tmp_path, {"seed": range(100)}, config)
    assert len(reads) < 100 * 100 / 4  # a table after each cell would read them all each time
