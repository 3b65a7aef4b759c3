"""The commands that examine positions and records. Their docstrings are the help."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import jaxgames
from jaxgames.base.progress import note
from jaxgames.base.text import printable
from jaxgames.cli.options import Browser, Json, Port

_Rules = Annotated[
    str | None, Parameter(help="The game, for files that do not say or say wrongly, such as nogo.")
]
_Encoding = Annotated[
    str | None,
    Parameter(help="That of the files, such as latin-1, in place of their own or a guess."),
]


def solve(
    game: str,
    /,
    *,
    board: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    turn: Literal["x", "o", "X", "O"] | None = None,
    moves: str = "",
    max_nodes: int | None = None,
    as_json: Json = False,
) -> None:
    """Find a position's exact result, and every move that achieves it.

    Args:
        game: A game, such as othello or nogo:size=4x5.
        board: A position as the game writes it. Stones go row by row: X, O, and . or - for
            empty. By default, the start.
        turn: Who is to move on that board. By default, x.
        moves: Moves to play first, such as "f5 d6".
        max_nodes: Give up, with exit status 1, after this many nodes.
    """
    from jaxgames.core.play import starts_by_chance

    rules = jaxgames.make(game)
    if turn and not rules.places_stones:
        raise jaxgames.UsageError(f"in {rules.name}, --board says who is to move")
    if (rules.has_chance and moves) or (board is None and starts_by_chance(rules)):
        raise jaxgames.UsageError(f"{rules.name} has chance, so give the position by --board")
    start = rules.init() if board is None else rules.parse_position(board)
    if turn and isinstance(rules, jaxgames.Game):
        start = rules.give_turn(start, int(turn in "oO"))
    state = rules.replay(moves, start)
    try:
        solution = jaxgames.solve(rules, state, max_nodes=max_nodes)
    except jaxgames.NodeLimitError:
        if as_json:
            print(json.dumps({"value": None, "score": None, "best_moves": [], "nodes": max_nodes}))
        raise
    if as_json:
        print(json.dumps(dataclasses.asdict(solution)))
        return
    side, margin = rules.sides[state.turn], f" by {abs(solution.score):g}" if solution.score else ""
    verdict = {1: "wins", 0: "draws", -1: "loses"}.get(solution.value)
    is_plain = verdict and not rules.has_chance
    print(rules.picture(state))
    print(f"{side} {verdict}{margin}." if is_plain else f"{side} can expect {solution.value:+g}.")
    print(f"Best moves: {' '.join(solution.best_moves) or 'none'} ({solution.nodes:,} nodes)")


def records(
    path: Path,
    /,
    *paths: Path,
    game: _Rules = None,
    encoding: _Encoding = None,
    as_json: Json = False,
) -> int:
    """Check and list game records. The exit status is 1 if any is bad.

    Args:
        path: An SGF, WTHOR, GGF, PGN or transcript file, a folder, or a tar or zip archive.
        paths: More of them.
    """
    count = bad = 0
    for record in jaxgames.records(
        path, *paths, game=jaxgames.make(game) if game else None, encoding=encoding
    ):
        print(json.dumps(record.summary()) if as_json else _listing(record))
        count, bad = count + 1, bad + bool(record.error)
        if count % 10_000 == 0:
            note(f"{count:,} records so far")
    if not count:
        raise jaxgames.UsageError("found no .sgf, .wtb, .ggf, .pgn, .epd or transcript file there")
    note(f"{count:,} records: {count - bad:,} good, {bad:,} bad")
    return int(bad > 0)


def analyze(
    file: Path,
    agent: str,
    /,
    *,
    move: int | None = None,
    out: Path | None = None,
    game: _Rules = None,
    encoding: _Encoding = None,
    number: int = 1,
    browser: Browser = False,
    port: Port = 0,
) -> None:
    """Draw an agent's view of one position of a record, or of the whole game.

    Args:
        file: A game record.
        agent: An agent, such as puct:model=runs/go,simulations=400.
        move: The position after this many moves. Without it, the whole game.
        out: A .png or .svg file. By default, a PNG named after the record.
        number: Which game of a file that holds several.
    """
    from jaxgames.analysis.views import GameView
    from jaxgames.formats.history import GameHistory

    player = jaxgames.agent(agent)
    rules = jaxgames.make(game) if game else None
    record = dict(enumerate(jaxgames.records(file, game=rules, encoding=encoding), 1)).get(number)
    if record is None:
        raise jaxgames.UsageError(f"{file} has no game number {number}")
    if browser and out:
        raise jaxgames.UsageError("--browser draws no picture; leave out --out")
    if browser:
        jaxgames.serve_analysis(record, player, move, port=port)
        return
    out = out or Path(f"{file.stem}-{'analysis' if move is None else f'move-{move}'}.png")
    view = jaxgames.analyze(record, player, move, out=out)
    if isinstance(view, GameView):
        for mistake in view.mistakes:
            print(mistake)
    elif record.game:
        state, names = GameHistory.from_record(record.game, record, move).state, []
        for action in view.variation:
            names.append(record.game.move_name(action, state))
            state = record.game.apply(state, action)
        print(f"Value {view.value:+.2f} for the mover:", *names)
    print(f"Picture: {printable(str(out))}")


def _listing(record: Any) -> str:
    parts = []
    if record.game:
        board = " {}x{}".format(*record.game.shape) if hasattr(record.game, "size") else ""
        parts.append(record.game.name + board)
        parts += [f"komi {record.komi:g}"] if record.komi is not None else []
        parts += [f"{len(record.moves)} moves", printable(record.result or "no result", 40)]
    if record.black or record.white:
        parts.append(" against ".join(printable(name, 40) for name in record.players))
    if record.error:
        parts.append(f"BAD: {record.error}")
    return printable(f"{record.file}: {', '.join(parts)}")
