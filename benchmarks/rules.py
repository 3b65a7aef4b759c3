"""Moves a second beside pgx and OpenSpiel, against the number of games in a batch.

Only moves of unfinished games count. Our playouts run whole games, and so pay for those that
finish early. pgx gets its best case: the first moves of games, none of which is over.
"""

import csv
import functools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cyclopts
import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pyspiel
from jax import Array, lax
from matplotlib.figure import Figure

import jaxgames
from benchmarks.timing import Timing, measure, print_row, repeat
from jaxgames import Position, Rules, env
from jaxgames.core.play import random_moves

KEY = jax.random.key(0)


Moves = tuple[Array, Array]  # actions, and keys for any dice


class Case(NamedTuple):
    """A game as each library names it, and the batch that its row of the table uses."""

    title: str
    ours: str
    pgx: str | None
    open_spiel: str | None
    batch: int
    env: bool = False  # whether it has the row that does all that pgx's step does


CASES = (
    Case("Othello", "othello", "othello", "othello", 4096, env=True),
    Case("Go 9x9, simple ko", "go:ko=simple", "go_9x9", "go(board_size=9)", 4096),
    Case("Go 9x9, superko", "go", "go_9x9", None, 4096, env=True),
    Case("Go 19x19, simple ko", "go:size=19,ko=simple", "go_19x19", "go(board_size=19)", 1024),
    Case("NoGo 9x9", "nogo", None, None, 4096),
    Case("Connect Four", "connect4", "connect_four", "connect_four", 4096),
    Case("Hex 11x11", "hex:swap=true", "hex", "hex(swap=true)", 4096),
    Case("Chess", "chess", "chess", "chess", 1024, env=True),
    Case("Gardner chess", "gardner", "gardner_chess", None, 1024, env=True),
    Case("Backgammon", "backgammon", "backgammon", "backgammon", 4096, env=True),
)


class Row(NamedTuple):
    """One measurement."""

    game: str
    task: str
    library: str
    batch: int
    moves_per_second: int
    compile_seconds: float


def our_playouts(game: Rules, batch: int) -> tuple[int, Timing]:
    """Whole random games."""
    timing = measure(
        jax.vmap(game.playout), jax.random.split(KEY, batch), repeat(game.init(KEY), batch)
    )
    return int(timing.result.ply.sum()), timing


def our_steps(game: Rules, batch: int) -> tuple[int, Timing]:
    """`step` and `legal` along whole recorded games, for as long as nine in ten are going."""
    start = repeat(game.init(KEY), batch)
    actions, moves_made = _recorded_games(game, game.step, start)

    def replay(states: Position, moves: Moves) -> Any:
        def move(carry: tuple[Position, Array], moves: Moves) -> tuple[Any, None]:
            states = jax.vmap(game.step)(carry[0], *moves)
            # Every mask goes into the result, so that the compiler can skip none.
            return (states, carry[1] ^ jax.vmap(game.legal)(states)), None

        return lax.scan(move, (states, jax.vmap(game.legal)(states)), moves)[0]

    return moves_made, measure(replay, start, _with_keys(actions))


def our_packed_steps(game: Rules, batch: int) -> tuple[int, Timing]:
    """`step` alone, in a game whose position holds its legal moves as bitboards."""
    start = repeat(game.init(KEY), batch)
    actions, moves_made = _recorded_games(game, game.step, start)
    return moves_made, _replayed(game, start, actions)


def our_env_steps(name: str, batch: int) -> tuple[int, Timing]:
    """`env.step`, with pgx's own observations, along whole recorded games as above."""
    ours = env.make(name)
    start = repeat(ours.init(KEY), batch)
    actions, moves_made = _recorded_games(ours.game, ours.game._step, start.position)
    return moves_made, _each_step(ours, start, actions)


def pgx_playouts(name: str, batch: int) -> tuple[int, Timing]:
    """Random moves."""
    _, _, actions, timing = pgx_games(name, batch)
    return actions.size, timing


def pgx_steps(name: str, batch: int) -> tuple[int, Timing]:
    """`step` alone, on those moves. Its state holds the legal mask."""
    peer, start, actions, _ = pgx_games(name, batch)
    return actions.size, _replayed(peer, start, actions)


def pgx_env_steps(name: str, batch: int) -> tuple[int, Timing]:
    """The same, with every step's outputs read."""
    peer, start, actions, _ = pgx_games(name, batch)
    return actions.size, _each_step(peer, start, actions)


@functools.cache
def pgx_games(name: str, batch: int) -> tuple[Any, Any, Array, Timing]:
    """The environment, its start, the actions of random games, and the time that they took."""
    peer = pgx.make(name)
    # Connect Four has no pass to leave out, and can be over after seven moves.
    most, moves = (6, 7) if name == "connect_four" else (8, peer.num_actions - 1)
    plies = max(1, min(most, 2_000_000 // (batch * peer.num_actions)))
    keys = _ply_keys(plies)
    start = repeat(peer.init(KEY), batch)

    def move(states: Any, key: Array) -> tuple[Any, Array]:
        # The cheapest uniform choice that we found, and never the pass, which could end a game.
        lots = jax.random.bits(key, (batch, moves), jnp.uint16) | 1
        actions = lax.argmax(lots * states.legal_action_mask[:, :moves], 1, jnp.int32)
        return jax.vmap(peer.step)(states, actions, _dice(key, batch)), actions

    random = measure(lambda states: lax.scan(move, states, keys), start)
    final, actions = random.result
    assert not final.terminated.any()
    return peer, start, actions, random._replace(result=None)


_PGX_TASKS = {
    "playouts": pgx_playouts,
    "step": pgx_steps,
    "step and legal": pgx_steps,
    "env.step": pgx_env_steps,
}


def open_spiel_rate(name: str) -> int:
    """Whole random games, played inside its C++ engine, one at a time on one core."""
    game = pyspiel.load_game(name)
    bots = [pyspiel.make_uniform_random_bot(player, player) for player in (0, 1)]
    moves, began = 0, time.perf_counter()
    while time.perf_counter() - began < 1:
        state = game.new_initial_state()
        pyspiel.evaluate_bots(state, bots, moves)
        moves += state.move_number()
    return round(moves / (time.perf_counter() - began))


def run(case: Case, batches: list[int]) -> Iterator[Row]:
    """Every measurement of one game."""
    game = jaxgames.make(case.ours)
    tasks = {"playouts": our_playouts, "step and legal": our_steps}
    if getattr(game, "ko", None) == "positional":
        del tasks["playouts"]  # they use simple ko
    if not game.places_stones:
        tasks["step"] = our_packed_steps
    if case.env:
        tasks["env.step"] = lambda game, batch: our_env_steps(case.pgx, batch)
    for task, ours in tasks.items():
        for batch in batches:
            measured = {"jaxgames": ours(game, batch)}
            # On 19x19, pgx asks for 26 GB at 16,384 games.
            if case.pgx and batch * game.num_points**2 < 2e8:
                with jax.enable_x64(False):  # as its users run it
                    measured["pgx"] = _PGX_TASKS[task](case.pgx, batch)
            for library, (moves, timing) in measured.items():
                rate, compiling = round(moves / timing.seconds), round(timing.compile_seconds, 1)
                yield Row(case.title, task, library, batch, rate, compiling)
        if task == "playouts" and case.open_spiel:
            yield Row(case.title, task, "OpenSpiel", 1, open_spiel_rate(case.open_spiel), 0)


def plot(rows: list[Row], path: Path) -> None:
    """A panel for each game."""
    figure = Figure(figsize=(1.4 * len(CASES), 7), layout="constrained")
    colours = {"jaxgames": "C0", "pgx": "C1"}
    for panel, case in zip(
        figure.subplots(2, len(CASES) // 2, sharey=True).flat, CASES, strict=True
    ):
        own = [row for row in rows if row.game == case.title]
        for library, task in dict.fromkeys((row.library, row.task) for row in own):
            points = [
                (r.batch, r.moves_per_second) for r in own if (r.library, r.task) == (library, task)
            ]
            label = f"{library}, {task}"
            if library == "OpenSpiel":
                panel.axhline(points[0][1], color="C2", linestyle=":", label=label)
            else:
                style = {"playouts": "o-", "step and legal": "s--", "env.step": "^:"}.get(
                    task, "x-."
                )
                panel.plot(
                    *zip(*points, strict=True), style, ms=4, color=colours[library], label=label
                )
        panel.set(title=case.title, xscale="log", yscale="log", xlabel="games in a batch")
        panel.grid(alpha=0.25)
    figure.axes[0].set_ylabel("moves a second")
    figure.legend(*figure.axes[-1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle(jaxgames.machine(), fontsize=10)
    figure.savefig(path, dpi=100)


def main(
    *names: str, out: Path = Path("benchmarks/results"), quick: bool = False, games: int = 0
) -> None:
    """Print the table, and write rules.csv and rules.png.

    Args:
        names: Measure only the games whose titles hold one of these words, and write nothing.
        out: The folder for the files.
        quick: Measure only the table's batches, and write nothing.
        games: The batch for the table. By default, each game has its own.
    """
    print(f"{jaxgames.machine()}, pgx {pgx.__version__}\n")
    header = (
        "Game",
        "Task",
        "Games",
        "jaxgames",
        "pgx",
        "Ratio",
        "OpenSpiel",
        "Compiling, ours / pgx",
    )
    print_row(*header, is_header=True)
    rows: list[Row] = []
    chosen = (each for each in CASES if any(name in each.title for name in names or [""]))
    for case in (each._replace(batch=games or each.batch) for each in chosen):
        rows += (
            own := list(
                run(case, sorted({case.batch, *(() if quick else (1, 16, 256, 4096, 16384))}))
            )
        )
        for task in dict.fromkeys(row.task for row in own):
            found = {
                r.library: r
                for r in own
                if r.task == task and (r.batch == case.batch or r.library == "OpenSpiel")
            }
            ours, peer = found["jaxgames"], found.get("pgx")
            rates = {name: f"{row.moves_per_second / 1e6:.3g}M" for name, row in found.items()}
            ratio = f"{ours.moves_per_second / peer.moves_per_second:.0f}" if peer else ""
            compiling = " / ".join(f"{row.compile_seconds} s" for row in (ours, peer) if row)
            cells = rates["jaxgames"], rates.get("pgx", ""), ratio, rates.get("OpenSpiel", "")
            print_row(case.title, task, case.batch, *cells, compiling)
    if not (quick or names):
        out.mkdir(parents=True, exist_ok=True)
        with (out / "rules.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([Row._fields, *rows])
        plot(rows, out / "rules.png")


def _replayed(environment: Any, start: Any, actions: Array) -> Timing:
    def replay(states: Any, moves: Moves) -> Any:
        return lax.scan(lambda s, m: (jax.vmap(environment.step)(s, *m), None), states, moves)

    return measure(replay, start, _with_keys(actions))


def _each_step(environment: Any, start: Any, actions: Array) -> Timing:
    """The same, but every step's outputs go into the result, so that the compiler can skip none."""

    def outputs(states: Any) -> list[Array]:
        return [states.observation.astype(bool), states.legal_action_mask, states.rewards > 0]

    def move(carry: tuple[Any, list[Array]], moves: Moves) -> tuple[Any, None]:
        states = jax.vmap(environment.step)(carry[0], *moves)
        return (states, jax.tree.map(jnp.logical_xor, carry[1], outputs(states))), None

    return measure(lambda s, a: lax.scan(move, (s, outputs(s)), a)[0], start, _with_keys(actions))


def _recorded_games(game: Rules, step: Any, states: Position) -> tuple[Array, int]:
    """The actions of random games [plies, B] while nine in ten are going, and how many count."""
    step, actions, count = jax.jit(jax.vmap(step)), list[Array](), 0
    while (is_going := ~states.over).mean() >= 0.9:
        key = jax.random.fold_in(KEY, len(actions))
        actions.append(random_moves(game, key, states))
        states, count = step(states, actions[-1], _dice(key, len(is_going))), count + is_going.sum()
    return jnp.asarray(np.array(actions)), int(count)


def _ply_keys(plies: int) -> Array:
    return jax.vmap(jax.random.fold_in, (None, 0))(KEY, jnp.arange(plies))


def _dice(ply_key: Array, batch: int) -> Array:
    return jax.random.split(jax.random.fold_in(ply_key, 2**30), batch)


def _with_keys(actions: Array) -> Moves:
    """Adds the keys that the games were recorded with."""
    return actions, jax.vmap(_dice, (0, None))(_ply_keys(len(actions)), actions.shape[1])


if __name__ == "__main__":
    cyclopts.run(main)
