"""The CPU time of whole processes, from their start to their first answer."""

import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import print_row


class Start(NamedTuple):
    """A process: the arguments of `jaxgames`, or a program in Python, and what it is sent."""

    title: str
    command: str
    lines: str = ""


_IMPORT = Start("The import", "import jax, flax.linen")
_GENMOVE = "boardsize {}\nclear_board\ngenmove b\n"
_RECORD = "(;GM[2]SZ[8];B[fe];W[df];B[cc];W[dc];B[cd];W[fd])"
_SEARCH = """\
import jax, jaxgames
game, agent = jaxgames.make("othello"), jaxgames.agent("othello8-v2", simulations=64)
print(agent.act(game, jax.random.key(0), jaxgames.training.start(game, {}))[0].action)"""
_STEP = """\
import jax, jaxgames
go = jaxgames.env.make("go_9x9")
print(go.step(go.init(jax.random.key(0)), 40).rewards)"""

STARTS = (
    Start("GTP: NoGo", "gtp nogo puct:model=nogo9-v2,simulations=64", _GENMOVE.format(9)),
    Start("GTP: Go", "gtp go alphago:model=go9,simulations=16", _GENMOVE.format(9)),
    Start("GTP: 19x19 Go, `uct`", "gtp go:size=19 uct:simulations=100", _GENMOVE.format(19)),
    Start("UCI", "uci chess-td:depth=2", "isready\nposition startpos moves d2d4\ngo\n"),
    Start("`play`", "play othello othello8-v2:simulations=64 --colour white", "resign\n"),
    Start("`match`, 16 games", "match connect4 uct:simulations=64 alphabeta:depth=2 --games 16"),
    Start("`analyze`", "analyze game.sgf othello8-v2:simulations=64"),
    Start("`solve`", "solve connect4 --moves '4 4 4 4 3 3 5 2 2 6 6 3 3 5 5 5 2 2 6 6'"),
    Start("`records`", "records game.sgf"),
    Start("`train`, one iteration", "train tictactoe iterations=1 evaluation.final_games=0"),
    Start(
        "`sweep --dry-run`, 16 cells",
        "sweep nogo-quick seed=0,1,2,3 search.simulations=4,8,16,32 --dry-run",
    ),
    Start("Python: a search in one game", _SEARCH.format(1)),
    Start("Python: in 256 games", _SEARCH.format(256)),
    Start("Python: `env.step`", _STEP),
)


def main(only: str) -> None:
    """Prints each start's multiple of the import, with an empty compile cache and a full one."""
    with tempfile.TemporaryDirectory() as cache:
        unit = statistics.median(_seconds(_IMPORT, cache) for _ in range(5))
    print(f"`{_IMPORT.command}` takes {unit:.2f} CPU seconds.\n")
    print_row("Start", "Empty cache", "Full cache", is_header=True)
    for start in (each for each in STARTS if only in each.title):
        with tempfile.TemporaryDirectory() as cache:
            print_row(start.title, *(f"{_seconds(start, cache) / unit:.1f}" for _ in range(2)))


def _seconds(start: Start, cache: str) -> float:
    environment = {k: v for k, v in os.environ.items() if k != "JAX_ENABLE_X64"}
    environment |= {"XDG_CACHE_HOME": cache}
    words = ["-m", "jaxgames", *shlex.split(start.command)]
    if start.command.startswith("import"):  # a program has a cache only if it asks JAX for one
        words = ["-c", start.command]
        environment |= {"JAX_COMPILATION_CACHE_DIR": cache}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "game.sgf").write_text(_RECORD)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        ended = subprocess.run(
            [sys.executable, *words],
            input=start.lines,
            cwd=folder,
            env=environment,
            text=True,
            capture_output=True,
            check=False,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if ended.returncode or "\n?" in ended.stdout or "bestmove 0000" in ended.stdout:
        raise RuntimeError(f"{start.title} failed:\n{ended.stdout}{ended.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
