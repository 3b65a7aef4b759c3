import jax
import numpy as np
import pytest

import jaxgames
from jaxgames.config.settings import values_of
from jaxgames.runs.config import read_config
from jaxgames.runs.presets import presets
from jaxgames.solver.every_line import worst_outcome

NO_MATCHES = {"evaluation": {"every": 0, "final_games": 0}}


@pytest.mark.optimised
@pytest.mark.slow
def test_the_tictactoe_preset_loses_to_no_line_of_play(tmp_path):
    run = jaxgames.train("tictactoe", NO_MATCHES, out=tmp_path, progress=False)
    game = jaxgames.make("tictactoe")
    for seat in 0, 1:
        for spec in "policy", "gumbel:simulations=32":
            assert worst_outcome(game, jaxgames.agent(spec, model=run), seat) == 0
        assert worst_outcome(game, jaxgames.agent("policy", model=f"{run.folder}@0"), seat) == -1


@pytest.mark.parametrize(("preset", "theory"), [("td-tictactoe", [0, 0]), ("td-othello4", [-1, 1])])
@pytest.mark.slow
def test_a_table_gets_what_theory_promises_against_every_line(preset, theory, tmp_path):
    run = jaxgames.train(preset, NO_MATCHES, out=tmp_path, progress=False)
    game = jaxgames.make(run.config["game"])
    for model, expected in (run, theory), (f"{run.folder}@0", [-1, -1]):
        player = jaxgames.agent("greedy", model=model)
        assert [worst_outcome(game, player, seat, ties=True) for seat in (0, 1)] == expected


@pytest.mark.parametrize("name", presets())
def test_every_preset_is_valid(name):
    values = read_config(name).values()
    for key in values:
        if key.endswith("optimizer.horizon"):
            assert values[key] == values[key.replace("optimizer.horizon", "iterations")]
    assert values.get("horizon", values["iterations"]) == values["iterations"]
    assert values["game"].partition(":")[0] in name


def test_the_papers_preset_has_the_shipped_network_and_no_help():
    learner = read_config("nogo-paper").learner
    assert values_of(learner.network) == values_of(
        jaxgames.load("nogo9-paper-selfplay").architecture
    )
    assert not (learner.initial_model or learner.selfplay.teacher or learner.selfplay.heads())


@pytest.mark.slow
def test_the_papers_preset_saves_the_papers_shapes_and_keeps_its_heads_alive(tmp_path):
    small = {"iterations": 3, "selfplay.games": 8, "optimizer.batch_size": 16}
    run = jaxgames.train("nogo-paper", NO_MATCHES | small, out=tmp_path, progress=False)
    saved, shipped = (jaxgames.load(name).variables for name in (tmp_path, "nogo9-paper-selfplay"))
    assert jax.tree.map(np.shape, saved) == jax.tree.map(np.shape, shipped)
    last = run.metrics[-1]
    assert last["dead_units"] < 0.05 and last["constant_policy"] == last["constant_value"] == 0
