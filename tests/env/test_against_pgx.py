import jax
import jax.numpy as jnp
import numpy as np
import pydantic
import pytest

import jaxgames
from jaxgames import UsageError, env
from tests.support import KEY, assert_same

with jax.enable_x64(False):  # pgx makes constants as it is imported, and some fail in 64 bits
    pgx, pgx_go = pytest.importorskip("pgx"), pytest.importorskip("pgx.go")

FIELDS = "current_player", "observation", "rewards", "terminated", "truncated", "_step_count"


@pytest.fixture(autouse=True)
def _as_pgxs_users_run_it():
    with jax.enable_x64(False):
        yield


def both(name):
    theirs = pgx_go.Go(size=5) if name == "go_5x5" else pgx.make(name)
    return env.make(name), theirs


def assert_alike(ours, theirs, fields=(*FIELDS, "legal_action_mask")):
    for field in fields:
        np.testing.assert_array_equal(
            getattr(ours, field), getattr(theirs, field), field, strict=True
        )


@pytest.mark.parametrize(
    ("name", "games", "plies"),
    [
        ("tic_tac_toe", 256, 10),
        ("othello", 512, 72),
        ("connect_four", 512, 43),
        pytest.param("hex", 256, 123, marks=pytest.mark.slow),
        pytest.param("go_5x5", 128, 51, marks=pytest.mark.slow),
        pytest.param("go_9x9", 16, 163, marks=pytest.mark.slow),
        pytest.param("go_19x19", 2, 20, marks=pytest.mark.slow),
        pytest.param("gardner_chess", 64, 257, marks=pytest.mark.slow),
        pytest.param("chess", 8, 513, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("x64", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_random_games_are_the_same_in_every_field(name, games, plies, x64):
    envs, rng = both(name), np.random.default_rng(0)
    assert (
        len({(e.id, e.version, e.num_actions, e.num_players, e.observation_shape) for e in envs})
        == 1
    )
    modes = jax.enable_x64(x64), jax.enable_x64(False)
    states = [
        mode(jax.vmap(e.init))(jax.random.split(KEY, games))
        for mode, e in zip(modes, envs, strict=True)
    ]
    steps = [mode(jax.jit(jax.vmap(e.step))) for mode, e in zip(modes, envs, strict=True)]
    repeats = 0
    for _ in range(plies):
        assert_alike(*states, FIELDS)
        legal, also_legal = (np.asarray(state.legal_action_mask) for state in states)
        assert not (legal & ~also_legal).any()
        if (extra := also_legal & ~legal).any():  # pgx allows a repeated board, and it then loses
            rows = np.flatnonzero(extra.any(axis=1))
            punished = steps[1](states[1], extra.argmax(axis=1))
            assert name.startswith("go") and np.asarray(punished._x.is_psk)[rows].all()
            repeats += len(rows)
        actions = (rng.random(legal.shape) * legal).argmax(axis=1)
        states = [step(state, actions) for step, state in zip(steps, states, strict=True)]
    assert states[0].terminated.all() == (name != "go_19x19")
    assert repeats or name != "go_5x5"


@pytest.mark.slow
def test_backgammon_is_pgxs_but_for_the_duty_to_play_both_dice_or_the_larger():
    ours, peer, rng = (
        env.make("backgammon"),
        jaxgames.make("pgx:backgammon"),
        np.random.default_rng(0),
    )
    keys, narrower = jax.random.split(KEY, 32), 0
    state, theirs = jax.vmap(ours.init)(keys), jax.vmap(peer.init)(keys)
    players, going = np.array(state.current_player), np.ones(32, bool)
    while going.any():
        position = state.position
        roll = (
            6 * (position.high - 1) + jnp.where(position.low > 0, position.low, position.high) - 1
        )
        is_new = (position.low > 0) | (position.left == 4)
        theirs = jax.vmap(peer.resolve)(theirs.replace(rolling=is_new), roll)
        np.testing.assert_array_equal(
            state.observation[going], jax.vmap(peer.observe)(theirs)[going]
        )
        legal, also_legal = np.asarray(state.legal_action_mask), jax.vmap(peer.legal)(theirs)
        differs = (legal != also_legal).any(axis=1) & going
        assert not (legal & ~also_legal)[going].any() and position.low[differs].all()
        actions, narrower = (
            (rng.random(legal.shape) * legal).argmax(axis=1),
            narrower + differs.sum(),
        )
        state, theirs = (
            jax.vmap(ours.step)(state, actions, keys),
            jax.vmap(peer.apply)(theirs, actions),
        )
        np.testing.assert_array_equal(
            state.rewards[np.arange(32), players], jax.vmap(peer.outcome)(theirs) * going
        )
        going = ~np.asarray(state.terminated)
    assert narrower and ours.observation_shape == (34,)


@pytest.mark.slow
def test_othello_ends_with_two_passes_as_in_pgx():
    envs, rules = both("othello"), jaxgames.make("othello")
    stuck = rules.setup(*(np.arange(64).reshape(8, 8) == point for point in (0, 63)))
    state = envs[0].init(KEY).replace(position=stuck.replace(over=jnp.bool(False)))
    theirs, board = envs[1].init(KEY), jnp.zeros(64, jnp.int32).at[0].set(1).at[63].set(-1)
    theirs = theirs.replace(
        _x=theirs._x._replace(board=board), legal_action_mask=jnp.arange(65) == 64
    )
    for is_over in False, True:
        state, theirs = envs[0].step(state, 64), jax.jit(envs[1].step)(theirs, 64)
        assert_alike(state, theirs)
        assert stuck.over and state.terminated == is_over


@pytest.mark.parametrize("name", ["tic_tac_toe", "othello"])
def test_an_illegal_move_loses_and_the_other_player_can_observe(name):
    envs = both(name)
    first = int(envs[0].init(KEY).legal_action_mask.argmax())
    states = [jax.jit(each.step)(each.init(KEY), first) for each in envs]
    with pytest.warns(DeprecationWarning, match="player_id"):
        for player in 0, 1:
            assert_same(*(e.observe(s, player) for e, s in zip(envs, states, strict=True)))
    states = [jax.jit(e.step)(s, first) for e, s in zip(envs, states, strict=True)]
    assert_alike(*states, ["current_player", "rewards", "terminated", "legal_action_mask"])
    assert states[0].rewards[states[0].current_player] == 1


def test_pgxs_wrapper_resets_ours_as_it_does_its_own():
    from pgx.experimental import auto_reset

    envs = both("tic_tac_toe")
    states = [each.init(KEY) for each in envs]
    steps, ends = [jax.jit(auto_reset(each.step, each.init)) for each in envs], 0
    for key in jax.random.split(KEY, 20):
        action = states[1].legal_action_mask.argmax()
        states = [step(state, action, key) for step, state in zip(steps, states, strict=True)]
        assert_alike(*states)
        ends += states[0].terminated
    assert ends == 2


def test_any_game_is_an_environment_with_its_own_planes():
    nogo = env.make(game := jaxgames.make("nogo:size=2x3"))
    state = nogo.step(nogo.init(KEY), 0)
    assert_same(state.observation, game.observe(game.replay([0])))
    assert env.make("gomoku:size=7").observation_shape == (7, 7, 5) and "<svg" in state.to_svg()
    with pytest.raises(
        UsageError, match="unknown environment 'shogi'; choose from backgammon, chess"
    ):
        env.make("shogi")


def test_our_agents_and_models_play_in_it():
    othello = env.make("othello")
    state = jax.vmap(othello.init)(jax.random.split(KEY, 2))
    agent = jaxgames.agent("policy", model="othello8")
    decision, _ = agent.act(agent.adapt(othello.game), KEY, state.position)
    assert state.legal_action_mask[np.arange(2), decision.action].all()


def test_the_other_names_that_pgxs_alphazero_example_uses():
    config = pydantic.create_model("Config", env_id=(env.EnvId, "go_9x9"))(env_id="othello")
    assert env.make(config.env_id).id == "othello" and env.__version__[0].isdigit()
    with pytest.raises(UsageError, match="othello_v0 are pgx's"):
        env.make_baseline_model("othello_v0")
