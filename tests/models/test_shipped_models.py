import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.models.loading import shipped_models
from jaxgames.runs.config import read_config
from tests.support import KEY, LOADER, ROOT, assert_same

# What each model said when it was first shipped.
PINNED = [
    ("nogo9-v2", "nogo", "e5 d4 a2 c3 b1 j8 h7", "H9", -0.0116),
    ("nogo9-v3", "nogo", "e5 d4 a2 c3 b1 j8 h7", "H9", -0.1043),
    ("nogo9-paper", "nogo", "e5 d4 a2 c3 b1 j8 h7", "A9", -0.1292),
    ("nogo9-paper-selfplay", "nogo", "e5 d4 a2 c3 b1 j8 h7", "B2", -0.0817),
    ("othello8-v2", "othello", "f5 d6 c3 d3 c4 f4 f6 g5 e6", "c5", 0.0889),
    ("othello8-patterns", "othello", "f5 d6 c3 d3 c4 f4 f6 g5 e6", "c5", 0.0182),
    ("othello8-fitted", "othello", "f5 d6 c3 d3 c4 f4 f6 g5 e6", "c5", 0.0156),
]


def test_each_is_at_most_two_megabytes():
    sizes = {name: path.stat().st_size for name, path in shipped_models().items()}
    assert sizes.keys() == {
        "backgammon-td",
        "chess-td",
        "go9",
        "go9-v2",
        "hex7",
        "nogo9",
        "nogo9-paper",
        "nogo9-paper-selfplay",
        "nogo9-v2",
        "nogo9-v3",
        "othello8",
        "othello8-fitted",
        "othello8-patterns",
        "othello8-v2",
    }
    assert max(sizes.values()) <= 2_000_000


@pytest.mark.slow
def test_go9s_rollout_policy_alone_beats_random_play():
    player = jaxgames.agent("policy:sensible=true,model=go9#rollout")
    result = jaxgames.match(
        jaxgames.make("go"), player, jaxgames.agent("random"), 8, progress=False
    )
    assert result.score == 1


@pytest.mark.parametrize(("name", "game"), [("nogo9", "nogo"), ("othello8", "othello")])
@pytest.mark.slow
def test_a_policy_alone_beats_random_play_and_its_config_goes_on_from_it(name, game):
    players = jaxgames.agent("policy", model=name), jaxgames.agent("random")
    assert jaxgames.match(jaxgames.make(game), *players, 16, progress=False).score > 0.9
    config = read_config(ROOT / "experiments" / "shipped" / f"{name}.toml")
    learner = config.learner.prepare(config.game, KEY, LOADER)
    assert_same(learner.first_model.weights, jaxgames.load(name).weights)


def test_go9_v2_differs_from_go9_only_in_its_values():
    first, second = (jaxgames.load(name).members for name in ("go9", "go9-v2"))
    for role in "supervised", "reinforce", "rollout":
        assert_same(first[role].weights, second[role].weights)
    assert (
        jax.tree.leaves(first["value"])[0].tolist() != jax.tree.leaves(second["value"])[0].tolist()
    )


@pytest.mark.parametrize(("name", "game", "moves", "best", "value"), PINNED)
@pytest.mark.slow
def test_planes_and_tuples_keep_the_meaning_that_a_model_learnt(name, game, moves, best, value):
    model, game = jaxgames.load(name), jaxgames.make(game)
    state = game.replay(moves)
    logits, judged = jax.jit(type(model).__call__)(model, game, KEY, state)
    assert game.move_name(np.where(game.legal(state), logits, -np.inf).argmax()) == best
    assert judged == pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize(
    ("game", "position", "value"),
    [
        ("chess", "r3k2r/pP1pqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/P1PBBPPP/R3K2R b KQkq - 0 1", -0.0729),
        ("backgammon", "4HPwATDgc/ABMA 31", 0.0321),
    ],
)
@pytest.mark.slow
def test_so_do_the_inputs_of_the_values_of_chess_and_backgammon(game, position, value):
    model, game = jaxgames.load(f"{game}-td"), jaxgames.make(game)
    _, judged = jax.jit(type(model).__call__)(model, game, KEY, game.parse_position(position))
    assert judged == pytest.approx(value, abs=1e-3)


def test_training_can_start_from_go9():
    network = {"features": "alphago", "channels": 48, "blocks": 3}
    config = read_config("go", {"initial_model": "go9", "network": network})
    learner = config.learner.prepare(config.game, KEY, LOADER)
    assert_same(learner.first_model.weights, jaxgames.load("go9#supervised").weights)


def test_an_error_lists_them():
    with pytest.raises(UsageError, match="the shipped models are backgammon-td, chess-td, go9"):
        jaxgames.load("go19")
