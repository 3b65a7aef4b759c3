import jax.numpy as jnp
import numpy as np
import pytest

from jaxgames import (
    Agent,
    Bitboard,
    Evaluator,
    agent,
    evaluators,
    learners,
    make,
    networks,
    training,
)
from jaxgames.games.gomoku import TicTacToe
from jaxgames.testing import check_agent, check_evaluator, check_game, check_learner
from tests.own_parts import Cloning, Drifting, Normed
from tests.support import KEY


@pytest.mark.parametrize(
    "spec", ["tictactoe", "gomoku:size=5x7", "nogo:size=4x5", "othello:size=6", "go:size=5"]
)
@pytest.mark.slow
def test_our_games_keep_the_contract(spec):
    check_game(make(spec), games=16)


class KeepsTheTurn(TicTacToe):
    def play(self, state, stone):
        return state.replace(mover=state.mover | stone)


class Lopsided(TicTacToe):
    def moves(self, state):
        return state.empty - Bitboard.from_grid(np.arange(9).reshape(3, 3) == 0).when(
            state.ply == 0
        )


class NeverEnds(TicTacToe):
    def ended(self, state):
        return jnp.bool(False)


class GrowsNotes(TicTacToe):
    def play(self, state, stone):
        return super().play(state, stone).replace(notes=stone)


@pytest.mark.parametrize(
    ("game", "promise"),
    [
        (KeepsTheTurn, "other side the turn"),
        (Lopsided, "a symmetry keeps the legal moves"),
        (NeverEnds, "ends within max_plies"),
        (GrowsNotes, "shapes and dtypes"),
    ],
)
def test_a_faulty_game_is_caught(game, promise):
    with pytest.raises(AssertionError, match=promise):
        check_game(game(), games=8)


ttt = make("tictactoe")
EVALUATORS = {
    "Uniform": evaluators.Uniform,
    "Heuristic": evaluators.Heuristic,
    "Hashed": evaluators.Hashed,
    "Rollout": lambda: evaluators.Rollout(playouts=3),
    "GuidedRollout": lambda: evaluators.GuidedRollout(policy=evaluators.Hashed()),
    "Mix": lambda: evaluators.Mix(
        priors=evaluators.Hashed(), value=evaluators.Heuristic(), rollout=evaluators.Rollout()
    ),
    "Patterns": lambda: evaluators.Patterns.empty(ttt),
    "Table": lambda: evaluators.TableConfig(entries=16).empty(ttt),
    "ModelBundle": lambda: evaluators.ModelBundle(members={"value": EVALUATORS["Model"]()}),
    "Model": lambda: networks.build(ttt, Normed(), KEY, history=1),
}


@pytest.mark.parametrize("name", EVALUATORS)
@pytest.mark.slow
def test_our_evaluators_keep_the_contract(name):
    check_evaluator(EVALUATORS[name](), ttt)


def test_that_is_every_evaluator():
    public = (getattr(evaluators, name) for name in evaluators.__all__)
    classes = {
        cls.__name__ for cls in public if isinstance(cls, type) and issubclass(cls, Evaluator)
    }
    assert classes - {"Evaluator", "Trained"} <= set(EVALUATORS)


def answering(answer, method="__call__"):
    return type("Faulty", (Evaluator,), {method: lambda self, game, key, state: answer(state)})()


def against_the_batchs_mean(states):
    return jnp.zeros((len(states.ply), 9)), jnp.tanh(states.ply - states.ply.mean())


@pytest.mark.parametrize(
    ("evaluator", "promise"),
    [
        (Evaluator(), "should define __call__ or batch"),
        (answering(lambda s: (jnp.zeros(10), 0.0)), r"logits of shape \(9,\).* not \(10,\)"),
        (answering(lambda s: (jnp.zeros(9) / s.ply, 0.0)), "logits are numbers"),
        (answering(lambda s: (jnp.zeros(9), s.ply / 2)), "between -1 and 1"),
        (answering(lambda s: (jnp.zeros(9), 1.0 if s.turn else 0.0)), "runs under jit"),
        (answering(against_the_batchs_mean, "batch"), "what it gets in a batch"),
    ],
)
def test_a_faulty_evaluator_is_caught(evaluator, promise):
    with pytest.raises(AssertionError, match=promise):
        check_evaluator(evaluator, ttt)


@pytest.mark.parametrize(
    "spec", ["random", "greedy", "alphabeta:depth=2", "uct:simulations=4,reuse=true"]
)
@pytest.mark.slow
def test_our_agents_keep_the_contract(spec):
    check_agent(agent(spec), ttt)


def spoiling(spoil):
    class Faulty(Agent):
        def act(self, game, key, states, memory=None):
            return spoil(agent("random").act(game, key, states)[0])

    return Faulty()


@pytest.mark.parametrize(
    ("spoil", "promise"),
    [
        (lambda d: d, "a Decision and its memory"),
        (
            lambda d: (d._replace(value=d.value[:, None]), None),
            r"value .* shape \(8,\), not \(8, 1\)",
        ),
        (lambda d: (d._replace(action=0 * d.action), None), "its move is legal"),
        (lambda d: (d._replace(policy=0 * d.policy + 1 / 9), None), "zero on illegal moves"),
        (lambda d: (d._replace(policy=2 * d.policy), None), "is a distribution"),
        (lambda d: (d._replace(value=d.value / 0), None), "between -1 and 1"),
        (lambda d: (d, d.action), "shape of `blank_memory`"),
    ],
)
def test_a_faulty_agent_is_caught(spoil, promise):
    with pytest.raises(AssertionError, match=promise):
        check_agent(spoiling(spoil), ttt)


@pytest.mark.parametrize(
    "learner",
    [
        Cloning(),
        Drifting(),
        learners.AlphaZero(
            network=Normed(),
            search=learners.Search(simulations=2),
            selfplay=learners.SelfPlay(games=4, moves=4, replay=1),
            optimizer=training.Optimizer(batch_size=4, updates=1),
        ),
    ],
    ids=lambda learner: type(learner).__name__,
)
@pytest.mark.slow
def test_a_sound_learner_keeps_the_contract(learner):
    check_learner(learner, ttt)


def test_a_learner_with_chance_or_a_shape_of_its_own_is_caught():
    rng = np.random.default_rng(0)
    for step, promise in (
        (lambda state: state + np.float32(rng.random()), "depends only on its key and its state"),
        (lambda state: jnp.append(state, state[0]), r"from float32\[9\] to float32\[10\]"),
    ):
        methods = {"step": lambda self, game, key, state, step=step: (step(state), {"loss": 0})}
        with pytest.raises(AssertionError, match=promise):
            check_learner(type("Faulty", (Drifting,), methods)(), ttt)
