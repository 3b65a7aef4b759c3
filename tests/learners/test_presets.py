import numpy as np
import pytest

import jaxgames
from jaxgames.runs.config import read_config
from jaxgames.runs.presets import presets
from jaxgames.solver.every_line import worst_outcome
from tests.support import KEY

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
    assert values["game"].partition(":")[0] in name


@pytest.mark.slow
def test_the_papers_preset_takes_a_step():
    small = {"selfplay": {"games": 2, "moves": 2}, "optimizer": {"batch_size": 4, "updates": 1}}
    config = read_config("nogo-paper", {**small, "search.simulations": 4})
    learner, game = config.learner, config.game
    before = learner.init(game, KEY)
    after, metrics = learner.step(game, KEY, before)
    kernels = (learner.model(state).weights["Conv_0"]["kernel"] for state in (before, after))
    assert 0 < np.abs(np.subtract(*kernels)).max() < 0.1
    assert metrics["policy_loss"] == pytest.approx(np.log(81), abs=0.3)
    assert (metrics["evaluations"], metrics["value_loss"]) == (20, None)
