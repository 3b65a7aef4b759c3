"""What several test modules share."""

import contextlib
import sys
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tomli_w

from jaxgames import Evaluator, train
from jaxgames.base.frozen import repeat, stack, take
from jaxgames.core.sampling import MASKED, choose
from jaxgames.runs.prepared import loader_for
from jaxgames.storage.traces import cached_apart

ROOT = Path(__file__).parents[1]
KEY = jax.random.key(0)
LOADER = loader_for()
COMMAND = [sys.executable, "-m", "jaxgames"]
STOCKFISH = "/usr/games/stockfish"
GNUGO, GRHINO, GNUBG = "/usr/games/gnugo", "/usr/games/gtp-rhino", "/usr/games/gnubg"

needs_gnubg = pytest.mark.skipif(not Path(GNUBG).exists(), reason="needs Debian's gnubg package")
needs_stockfish = pytest.mark.skipif(
    not Path(STOCKFISH).exists(), reason="needs Debian's stockfish"
)
needs_gnugo = pytest.mark.skipif(not Path(GNUGO).exists(), reason="needs Debian's gnugo package")
needs_grhino = pytest.mark.skipif(not Path(GRHINO).exists(), reason="needs Debian's grhino package")

TINY = {
    "game": "tictactoe",
    "iterations": 6,
    "network": {"channels": 4, "blocks": 1},
    "search": {"simulations": 4},
    "selfplay": {"games": 8, "moves": 7, "replay": 160},
    "optimizer": {"batch_size": 16, "updates": 2, "horizon": 4},
    "evaluation": {
        "agent": "policy",
        "opponent": "random",
        "every": 2,
        "games": 8,
        "final_games": 8,
    },
    "logging": {"snapshot_every": 2},
}
# Adam scales a gradient that is only rounding error up to whole steps, and a bias before a
# normalisation has such a gradient. So runs that should differ only by rounding use plain SGD.
STEADY = TINY | {"optimizer": TINY["optimizer"] | {"kind": "optax.sgd", "learning_rate": 0.05}}
GRID = {"optimizer.learning_rate": [0.003, 0.03], "iterations": 2, "seed": [0, 1]}


class Fixed(Evaluator):
    """The same value everywhere, and one logit for empty points and another for occupied ones."""

    value: float = 0.0
    empty: float = 0.0
    occupied: float = 0.0

    def __call__(self, game, key, state):
        logits = jnp.where(state.empty.to_grid().ravel(), self.empty, self.occupied)
        return jnp.pad(logits, (0, game.num_actions - game.num_points)), jnp.float32(self.value)


@contextlib.contextmanager
def as_on_an_accelerator(is_wanted=True):
    """Traces what an accelerator would run, and keeps that apart from what a CPU does."""
    if not is_wanted:
        yield
        return
    with mock.patch.object(jax, "default_backend", lambda: "gpu"), cached_apart("accelerator"):
        yield


def slow(*cases, both_widths=False):
    """These cases of a parametrised test, left to `make test-all`."""
    rows = (case if isinstance(case, tuple) else (case,) for case in cases)
    marks = [pytest.mark.slow, *[pytest.mark.both_widths] * both_widths]
    return [pytest.param(*row, marks=marks) for row in rows]


def tiny_config(folder):
    path = folder / "tiny.toml"
    path.write_text(tomli_w.dumps(TINY))
    return str(path)


def whole_and_resumed(overrides, folder):
    """Two tiny runs of three iterations, of which the second stops after one and goes on."""

    def run(name, iterations):
        values = overrides | {"iterations": iterations}
        return train(TINY, values, out=folder / name, progress=False)

    whole, _, resumed = run("whole", 3), run("parts", 1), run("parts", 3)
    return whole, resumed


def grids(text):
    """Black's and White's stones from rows such as "XO. ..X"."""
    cells = np.array([list(row) for row in text.split()])
    return cells == "X", cells == "O"


def assert_same(first, second):
    jax.tree.map(np.testing.assert_array_equal, jax.device_get(first), jax.device_get(second))


@jax.jit
def _random_move(game, key, states, pass_logit):
    def move(key, state):
        legal = game.legal(state)
        logits = jnp.where(jnp.arange(game.num_actions) == game.num_points, pass_logit, 0)
        action = choose(key, jnp.where(legal, logits, MASKED), 1.0)
        return game.step(state, action), action, legal, game.outcome(state)

    return jax.vmap(move)(jax.random.split(key, len(states.turn)), states)


def random_games(game, count, seed=0, pass_logit=0.0):
    """Yields the states, actions, legal masks and outcomes of each ply, the last one included."""
    states = repeat(game.init(), count)
    for key in jax.random.split(jax.random.key(seed), game.max_plies + 1):
        after, *rest = _random_move(game, key, states, np.float32(pass_logit))
        yield jax.device_get((states, *rest))
        if np.asarray(states.over).all():
            return
        states = after
    raise AssertionError("a game outlasted max_plies")


def mixed_positions(game, count, seed=0):
    """Positions from the start to the end of random games, one from each game."""
    plies = [states for states, *_ in random_games(game, count, seed, pass_logit=-3)]
    picks = np.linspace(0, len(plies) - 1, count).astype(int)
    return stack([take(plies[ply], place) for place, ply in enumerate(picks)])
