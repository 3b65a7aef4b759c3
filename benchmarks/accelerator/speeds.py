"""Our rates beside the peers', on one device. A ratio above 1 is in our favour."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

import jaxgames
from benchmarks import rules as rule_timings
from benchmarks.accelerator import peer
from benchmarks.timing import measure, repeat
from jaxgames import networks, training

Row = dict[str, Any]

SIMULATIONS, MOVES = 32, 4
_OTHELLO = jaxgames.make("othello")


class Sizes(NamedTuple):
    """The games in a batch, and the network of self-play."""

    games: list[int]
    channels: int
    blocks: int


def rules(sizes: Sizes) -> Iterator[Row]:
    """Moves a second of `env.step`, which builds pgx's own observation. Go has superko."""
    for name in "othello", "go_9x9":
        for games in sizes.games:
            moves, ours = rule_timings.our_env_steps(name, games)
            with jax.enable_x64(False):  # as its users run it
                their_moves, theirs = rule_timings.pgx_env_steps(name, games)
            rates = _beside(moves / ours.seconds, "pgx", their_moves / theirs.seconds)
            yield {"game": name, "games": games, **rates, "goal": 20}


def search(sizes: Sizes) -> Iterator[Row]:
    """Simulations a second of Gumbel search in Othello, with one block of 16 channels."""
    key = jax.random.key(0)
    model = networks.build(_OTHELLO, "batchnorm", key, channels=16, blocks=1)
    for games in _ends(sizes.games):
        states = training.sample_openings(_OTHELLO, jaxgames.agent("random"), key, games, 40)
        rates = []
        for spec in "gumbel", "benchmarks.mctx_search.Mctx":
            agent = jaxgames.agent(spec, model=model, simulations=SIMULATIONS)
            timing = measure(type(agent).act, agent, _OTHELLO, key, states)
            rates.append(games * SIMULATIONS / timing.seconds)
        yield {"games": games, **_beside(rates[0], "mctx", rates[1]), "goal": 5}


def learning(sizes: Sizes) -> Iterator[Row]:
    """Positions a second of self-play and of updates in Othello, with the same network."""
    key, shape = jax.random.key(0), {"channels": sizes.channels, "blocks": sizes.blocks}
    for dtype in "float32", "bfloat16":
        model = networks.build(_OTHELLO, "batchnorm", key, features="stones", dtype=dtype, **shape)
        module = networks.BatchNorm(_OTHELLO.num_actions, dtype=jnp.dtype(dtype), **shape)
        for games in _ends(sizes.games):
            playing = measure(_self_play, model, key, repeat(_OTHELLO.init(), games))
            examples = jax.tree.map(lambda leaf: leaf[-1], playing.result)
            state = training.TrainState.create(model, optax.adam(1e-3))
            updating = measure(_update, state, key, examples)
            with jax.enable_x64(False):
                their_play = peer.self_play(module, model.variables, games, MOVES, SIMULATIONS)
                planes, policy = (each[-1] for each in their_play.result[1])
                their_update = peer.update(module, model.variables, planes, policy)
            share = measure(_network_alone, model, planes).seconds * MOVES / playing.seconds
            terms = {"dtype": dtype, "games": games}
            rates = _beside(
                games * MOVES / playing.seconds, "pgx", games * MOVES / their_play.seconds
            )
            yield {"task": "self-play", **terms, **rates, "goal": 3, "in network": round(share, 2)}
            rates = _beside(games / updating.seconds, "pgx", games / their_update.seconds)
            yield {"task": "update", **terms, **rates, "goal": "", "in network": ""}


def _self_play(model: Any, key: Array, states: jaxgames.State) -> training.Examples:
    agent = jaxgames.agent("gumbel", model=model, simulations=SIMULATIONS, gumbel_scale=1.0)
    return training.examples(training.self_play(_OTHELLO, agent, key, states, MOVES)[1])


def _update(state: training.TrainState, key: Array, examples: training.Examples) -> Any:
    """Unlike the peer's, it also builds the planes, turns them, and counts dead units."""
    batch = training.make_batch(_OTHELLO, state.model, key, examples)
    return training.gradient_step(state, key, batch)


def _network_alone(model: Any, planes: Array) -> Any:
    """The evaluations of one move. Each depends on the last, so that none can be skipped."""

    def evaluate(nudge: Array, _: None) -> tuple[Array, Array]:
        logits, value, _ = model.apply(_OTHELLO, planes + nudge)
        return value[0], (logits, value)

    return lax.scan(evaluate, jnp.float32(0), length=SIMULATIONS + 1)


def _ends(sizes: list[int]) -> list[int]:
    """The smallest and the largest, as these programs are slow to compile."""
    return sorted({min(sizes), max(sizes)})


def _beside(ours: float, peer_name: str, theirs: float) -> Row:
    return {"ours": round(ours), peer_name: round(theirs), "ratio": round(ours / theirs, 2)}
