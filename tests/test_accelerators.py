"""The hot paths lower for CUDA and TPU with no call to the host. That needs no such device."""

import re
import tomllib

import jax
import numpy as np
import pytest
from packaging.requirements import Requirement

from jaxgames import agent, env, make, training
from jaxgames.base.frozen import repeat
from jaxgames.runs.config import read_config
from tests.support import KEY, LOADER, ROOT, as_on_an_accelerator

PLATFORMS = ("cuda", "tpu")


def custom_calls(function, *arguments):
    calls = set()
    for platform in PLATFORMS:
        text = jax.export.export(jax.jit(function), platforms=[platform])(*arguments).mlir_module()
        assert not re.search(r"python_\w*callback|stablehlo\.(send|recv|infeed|outfeed)\b", text)
        assert not re.search(r"xf64>", text), "arrays of float64 are slow on every accelerator"
        calls |= set(re.findall(r"custom_call @([\w.]+)", text))
    return calls - {"cu_threefry2x32_ffi"}


@pytest.mark.parametrize("name", ["tictactoe", "gomoku", "nogo", "othello", "go"])
@pytest.mark.slow
def test_rules(name):
    game = make(name)

    def rules(key, state):
        after = game.step(state, 0)
        return game.legal(after), game.observe(after), game.outcome(game.playout(key, after))

    assert not custom_calls(jax.vmap(rules), jax.random.split(KEY, 4), repeat(game.init(), 4))


@pytest.mark.parametrize("preset", ["nogo-gpu", "nogo-paper"])
@pytest.mark.slow
def test_selfplay_and_the_update(preset):
    config = read_config(preset)
    game, learner = config.game, config.learner
    state = jax.eval_shape(learner.init, game, KEY)

    def play(state):
        agent, moves = learner.search.agent(learner.model(state)), learner.selfplay.moves
        _, trajectory = training.self_play(game, agent, KEY, state.states, moves)
        return learner._store(game, state.replay, state.recent, trajectory)

    assert not custom_calls(play, state)
    assert not custom_calls(
        lambda s: learner._update(game, KEY, np.uint32(0), s.train_state, s.replay), state
    )


def test_an_environment():
    go = env.make("go_5x5")
    assert not custom_calls(lambda key: go.step(go.init(key), 0), KEY)


@pytest.mark.parametrize(
    "fault",
    [lambda x: jax.pure_callback(np.sin, x, x), lambda x: x.astype(np.float64) + 1],
    ids=["a call to the host", "float64"],
)
def test_a_planted_fault_is_found(fault):
    errors = AssertionError, NotImplementedError, ValueError  # JAX may itself refuse a callback
    with jax.enable_x64(True), pytest.raises(errors, match=r"callback|lowering platform|float64"):
        custom_calls(fault, np.ones(3, np.float32))


@pytest.fixture(autouse=True, scope="module")
def _as_on_an_accelerator():
    """Some widths are chosen by the backend, and their other side would otherwise go untraced."""
    with as_on_an_accelerator():
        yield


@pytest.mark.parametrize("preset", ["td-nogo4", "td-othello", "shortlist-go"])
@pytest.mark.slow
def test_the_classic_learners(preset):
    starts = {"starts": {"first_ply": 0, "last_ply": 0}} if "shortlist" in preset else {}
    config = read_config(preset, {"game": "tictactoe", "play.opponent": "self", **starts})
    game, learner = config.game, config.learner.prepare(config.game, KEY, LOADER)
    play = getattr(learner, "_play", None) or learner._learn
    state = jax.eval_shape(learner.init, game, KEY)
    assert not custom_calls(lambda state: play(game, None, KEY, state), state)


@pytest.mark.slow
def test_alphagos_planes_rollouts_and_search():
    config = read_config("alphago", {"game.size": 5})
    game = config.learner.adapt(config.game)
    state = jax.eval_shape(config.learner.init, game, KEY)._replace(iteration=10**6)
    player, states = agent("alphago", model=config.learner.model(state)), jax.eval_shape(game.init)
    assert not custom_calls(lambda p, s: p.act(game, KEY, repeat(s, 4)), player, states)


@pytest.mark.parametrize("spec", ["mc", "uct:reuse=true", "alphabeta"])
def test_baselines(spec):
    game = make("tictactoe")
    assert not custom_calls(
        lambda states: agent(spec).act(game, KEY, states), repeat(game.init(), 4)
    )


def test_the_extra_for_older_cards_brings_a_cudnn_that_serves_them():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    (cudnn,) = (each for each in map(Requirement, extras["cuda12"]) if "cudnn" in each.name)
    assert "9.10.2" in cudnn.specifier and "9.11.0" not in cudnn.specifier


def test_go_is_scored_as_on_a_cpu(monkeypatch):
    def margins():
        jax.clear_caches()
        return jax.vmap(game.margin)(states).tolist()

    game = make("go:size=5,ko=simple")
    cells = np.random.default_rng(0).choice(3, (64, 5, 5), p=[0.85, 0.1, 0.05])
    states = jax.vmap(lambda each: game.setup(each == 1, each == 2))(cells)
    found = margins()
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    assert found == margins() and len(set(found)) > 5
