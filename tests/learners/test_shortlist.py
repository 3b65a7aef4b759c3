import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, make
from jaxgames.base.frozen import take
from jaxgames.learners.starts import Starts
from jaxgames.runs.config import read_config
from tests.support import KEY, LOADER, assert_same

go = make("go:size=3")
SMALL = {
    "game": "tictactoe",
    "iterations": 6,
    "network.channels": 32,
    "shortlist": {"length": 2, "playouts": 8},
    "starts": {"first_ply": 0, "last_ply": 4, "count": 256},
    "optimizer": {"batch_size": 128, "learning_rate": 0.01},
    "evaluation": {"every": 0, "opening_plies": 1},
}


def test_the_network_has_the_papers_163_inputs_and_one_output():
    config = read_config("shortlist-go", {"network.channels": 7})
    weights = jax.eval_shape(jaxgames.networks.build, config.game, config.learner.network, KEY)
    assert [leaf.shape for leaf in jax.tree.leaves(weights)] == [(7,), (162, 7), (1,), (7, 1)]


@pytest.mark.slow
def test_the_trained_player_beats_its_untrained_self(tmp_path):
    run = jaxgames.train("shortlist-go", SMALL, out=tmp_path, progress=False)
    assert run.config["evaluation.agent"] == "shortlist:length=2,playouts=8,epsilon=0.1"
    assert run.result.score_low > 0.6
    assert run.metrics[-1]["learner_score"] > run.metrics[0]["learner_score"] + 0.05


@pytest.mark.parametrize("learn_from", ["played", "listed"])
@pytest.mark.slow
def test_a_target_is_the_playouts_result_for_the_side_to_move(learn_from):
    settings = {"learn_from": learn_from, "play.opponent": "self", "play.games": 4, "window": 1}
    many = {"shortlist.length": 9, "shortlist.playouts": 4000, "starts.last_ply": 0}
    config = read_config("shortlist-go", {**SMALL, **settings, **many, "play.moves": 2})
    learner, game = config.learner.prepare(config.game, KEY, LOADER), config.game
    state = learner.init(game, KEY)
    _, new = jax.jit(type(learner).collect)(
        learner, game, learner.model(state), None, KEY, state.play
    )
    new = jax.device_get(new)
    # Under random play, X leads by 1/2 after the centre, 12/35 after a corner and 1/5 after a side.
    leads = np.array([12 / 35, 1 / 5, 12 / 35, 1 / 5, 1 / 2, 1 / 5, 12 / 35, 1 / 5, 12 / 35])
    moves = new.states.last[new.has_value]
    assert len(moves) == (4 if learn_from == "played" else 36)
    np.testing.assert_allclose(new.value[new.has_value], -leads[moves], atol=0.06)


@pytest.mark.slow
def test_generated_starts_vary_and_span_their_plies():
    states = Starts(count=64, first_ply=2, last_ply=4).prepare(go, KEY, LOADER).states
    assert set(states.ply.tolist()) == {2, 3, 4} and not states.over.any()
    assert len(np.unique(states.mover.to_grid(), axis=0)) > 16


@pytest.mark.slow
def test_recorded_starts_come_from_sound_even_games_of_that_size(tmp_path):
    games = [
        "SZ[3];B[bb];W[aa];B[cc]",
        "SZ[5];B[bb];W[aa];B[cc]",
        "SZ[3];B[bb];W[bb];B[cc]",
        "SZ[3]AB[ca];B[bb];W[aa];B[cc]",
        "SZ[3];B[bb];B[aa];B[cc]",
        "SZ[3];B[bb];W[aa]",
        "SZ[3];B[ba];W[bc];B[bb];W[aa]",
    ]
    path = tmp_path / "games.sgf"
    path.write_text("".join(f"(;GM[1]{game})" for game in games))
    with pytest.warns(UserWarning, match="only 2 games; 5 others"):
        starts = Starts(records=str(path), count=64, first_ply=2, last_ply=2).prepare(
            go, KEY, LOADER
        )
    for place, line in (0, [4, 0]), (1, [1, 7]), (2, [4, 0]):
        assert_same(take(starts.states, place), go.replay(line))
    with pytest.raises(UsageError, match=r"of the 7 games .* with more than 20 moves"):
        Starts(records=str(path)).prepare(go, KEY, LOADER)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"starts.records": "no/such"}, "no file or folder no/such"),
        ({"starts.first_ply": 5}, "starts.first_ply should be at most last_ply"),
        ({"starts.first_ply": 9, "starts.last_ply": 90}, "lower starts.first_ply"),
        ({"window": 10**6}, "lower window"),
    ],
)
def test_a_bad_config_is_refused(overrides, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        jaxgames.train("shortlist-go", SMALL | overrides, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
