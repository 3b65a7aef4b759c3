"""The command line: counts each hot path, and fails if one is over its limit."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import cyclopts
import jax
import jax.numpy as jnp
from jax import lax

import jaxgames
from benchmarks.census import h100, hlo
from benchmarks.timing import print_row, repeat
from jaxgames import evaluators, networks

GAMES = 4096
SIMULATIONS = 32  # which also tells the search's loop from any other
# XLA copies a loop's counter, and perhaps a few words a game. Its tree or its history is kilobytes.
_FEW_BYTES = 64 * GAMES
_MOST_WRITTEN = 30_000  # bytes for each game


class Path(NamedTuple):
    """One with a `limit` is checked."""

    name: str
    count: Callable[[], hlo.Count]
    limit: hlo.Count | None = None


class Looping(evaluators.Hashed):
    """A planted fault: a loop of unknown length in each evaluation."""

    def __call__(self, game: Any, key: Any, state: Any) -> Any:
        """As its base class."""
        logits, value = super().__call__(game, key, state)
        return logits, lax.while_loop(lambda value: value > 0.5, lambda value: value / 2, value)


def rules(name: str) -> hlo.Count:
    """A step, with its mask and its planes."""
    game = jaxgames.make(name)

    def step(state: jaxgames.State, action: jax.Array) -> Any:
        after = game.step(state, action)
        return after, game.legal(after), game.observe(after)

    return _each(step, game.init)


def pgx_rules(name: str) -> hlo.Count:
    """The same by pgx."""
    import pgx

    with jax.enable_x64(False):
        peer = pgx.make(name)
        return _each(peer.step, lambda: peer.init(jax.random.key(0)))


def simulation(name: str, spec: str, model: Any = None, count: int = SIMULATIONS) -> hlo.Count:
    """One pass of a search's loop, by default with an evaluator that is nearly free."""
    agent = jaxgames.agent(spec, model=model or evaluators.Hashed(), simulations=count)
    game = agent.adapt(jaxgames.make(name))
    states = jax.eval_shape(lambda: repeat(game.init(), GAMES))
    text = h100.compiled_text(type(agent).act, agent, game, jax.random.key(0), states)
    return hlo.count(text, count)


def go_gpu() -> hlo.Count:
    """With the network and the search of the preset."""
    network = networks.Architecture(channels=128, blocks=8, history=2, dtype="bfloat16")
    model = networks.build(network.adapt(jaxgames.make("go")), network, jax.random.key(0))
    return simulation("go", "gumbel:sensible=true", model)


def _each(step: Callable[..., Any], init: Callable[[], Any]) -> hlo.Count:
    states = jax.eval_shape(lambda: repeat(init(), GAMES))
    return hlo.count(h100.compiled_text(jax.vmap(step), states, jnp.zeros(GAMES, jnp.int32)))


def _limit(kernels: int, loops: int) -> hlo.Count:
    return hlo.Count(kernels, loops, _FEW_BYTES, _MOST_WRITTEN * GAMES)


PATHS = (
    Path("Othello: rules", lambda: rules("othello")),
    Path("Othello: pgx's rules", lambda: pgx_rules("othello")),
    Path("NoGo: rules", lambda: rules("nogo")),
    Path("Go, simple ko: rules", lambda: rules("go:ko=simple")),
    Path("Go, superko: rules", lambda: rules("go")),
    Path("Go: pgx's rules", lambda: pgx_rules("go_9x9")),
    Path("Othello: Gumbel", lambda: simulation("othello", "gumbel"), _limit(40, 2)),
    Path(
        "Othello: Gumbel at 400", lambda: simulation("othello", "gumbel", count=400), _limit(40, 2)
    ),
    Path("Othello: Gumbel, mctx", lambda: simulation("othello", "benchmarks.mctx_search.Mctx")),
    Path("Othello: PUCT", lambda: simulation("othello", "puct"), _limit(40, 2)),
    Path("NoGo: Gumbel", lambda: simulation("nogo", "gumbel"), _limit(40, 2)),
    Path("Go, superko: Gumbel", lambda: simulation("go", "gumbel"), _limit(66, 3)),
    Path("The preset go-gpu", go_gpu),
)
PLANTED = Path("A planted loop", lambda: simulation("tictactoe", "puct", Looping()), _limit(999, 2))


def main(*names: str, check: bool = False) -> None:
    """Print the counts for a step of the rules, or for one simulation of a search.

    Args:
        names: Count only the paths whose names hold one of these words.
        check: Count only those that have limits, and show that a planted loop is found.
    """
    h100.prepare()
    print(f"{GAMES:,} games, compiled for an H100 by JAX {jax.__version__}. These are no speeds.\n")
    columns = "Kernels", "Loops of unknown length", "Bytes copied", "Bytes written a game"
    print_row("Path", *columns, is_header=True)
    chosen = [path for path in PATHS if any(name in path.name for name in names or [""])]
    faults = [path.name for path in chosen if (path.limit or not check) and _is_over(path)]
    if faults:
        sys.exit(f"error: over the limit: {'; '.join(faults)}")
    if check and not _is_over(PLANTED):
        sys.exit("error: the planted loop was not found, so the counts cannot be trusted")


def _is_over(path: Path) -> bool:
    count = path.count()
    print_row(path.name, *(f"{number:,}" for number in (*count[:-1], count.written_bytes // GAMES)))
    return any(number > most for number, most in zip(count, path.limit or count, strict=True))


if __name__ == "__main__":
    cyclopts.run(main)
