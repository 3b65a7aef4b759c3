"""The solver on published positions, beside BitBully and Zebra. All keep their tables."""

import importlib.util
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxgames
from benchmarks.timing import print_row

_PONS = "Test_L3_R1", "Test_L2_R1", "Test_L2_R2"
_FFO = "fforum-1-19.obf"


def main(only: str, zebra: Path | None) -> None:
    """Prints the seconds for each set, once all its answers have been found right."""
    data = Path(os.environ.get("JAXGAMES_DATA", "."))
    header = "Set", "Positions", "Ours, compiling", "Ours", "Peer", "Its time", "Times as long"
    print_row(*header, is_header=True)
    for name in (each for each in _PONS if only in each):
        _connect4(data / "connect-four" / name)
    if only in _FFO:
        _othello(data / "othello" / _FFO, zebra)


def _connect4(path: Path) -> None:
    """Ours finds who wins. BitBully, with no opening book, also finds how soon."""
    game = jaxgames.make("connect4")
    lines, scores = zip(*map(str.split, path.read_text().splitlines()), strict=True)
    states = _batch([game.replay(moves) for moves in lines])

    def bitbully() -> Any:
        from bitbully import bitbully_core

        solver, board, found = bitbully_core.BitBullyCore(), bitbully_core.BoardCore(), []
        for moves in lines:
            board.setBoard([int(column) - 1 for column in moves])
            found.append(solver.mtdf(board, 0))
        return np.sign(found)

    def ours() -> Any:
        return [each.value for each in jaxgames.solve(game, states, best_moves=False)]

    peer = bitbully if importlib.util.find_spec("bitbully") else None
    _compare(path.name, np.sign([*map(int, scores)]), ours, "BitBully", peer)


def _othello(path: Path, zebra: Path | None) -> None:
    """Both find the exact score. Zebra's time is that of its process, with one thread."""
    game, lines = (
        jaxgames.make("othello"),
        [line.split(";") for line in path.read_text().splitlines()],
    )
    boards, scores = zip(*((x[0], int(x[1].split(":")[1])) for x in lines if x[0]), strict=True)
    states = _batch([game.parse_position(board) for board in boards])

    def scrzebra() -> Any:
        assert zebra
        with tempfile.TemporaryDirectory() as folder:
            script, out = Path(folder, "in"), Path(folder, "out")
            script.write_text("".join(f"{board}\n" for board in boards))
            command = [zebra.resolve(), "-n", "1", "-e", "0", "-script", script, out]
            subprocess.run(command, cwd=zebra.parent, check=True, capture_output=True)
            leads = [-np.diff([*map(int, x.split("-"))])[0] for x in out.read_text().splitlines()]
        return np.where(states.turn, np.negative(leads), leads)

    def ours() -> Any:
        return [each.score for each in jaxgames.solve(game, states, best_moves=False)]

    _compare("FFO 1 to 19", scores, ours, "Zebra", scrzebra if zebra else None)


def _compare(
    title: str, truth: Any, ours: Callable[[], Any], name: str, peer: Callable[[], Any] | None
) -> None:
    def seconds(solve: Callable[[], Any]) -> float:
        began = time.perf_counter()
        np.testing.assert_array_equal(solve(), truth)
        return time.perf_counter() - began

    jax.clear_caches()
    first, again, beside = seconds(ours), seconds(ours), ("", "", "")
    if peer:
        theirs = min(seconds(peer), seconds(peer))
        beside = name, f"{theirs:.3g}", f"{again / theirs:.1f}"
    print_row(title, len(truth), f"{first:.3g}", f"{again:.3g}", *beside)


def _batch(states: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states)
