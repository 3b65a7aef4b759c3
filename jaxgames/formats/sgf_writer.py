"""Writes a record as SGF, version 4."""

from sgfmill import sgf_grammar

from jaxgames.base.text import printable
from jaxgames.formats.record import Record
from jaxgames.formats.sgf import GAME_NUMBERS
from jaxgames.games.go.rules import Go
from jaxgames.games.hex import Hex
from jaxgames.games.registry import spec_of


def to_sgf(record: Record) -> bytes:
    """Our own property JG names the game and its settings, which SGF has no other place for."""
    game = record.game
    assert game is not None
    rows, columns = game.shape

    def point(action: int) -> str:
        row, column = divmod(action, columns)
        if isinstance(game, Hex):
            return game.move_name(action)
        return chr(ord("a") + column) + chr(ord("a") + row)

    def move(action: int) -> str:
        if action == game.pass_action:
            return ""
        if action < game.num_points and game._actions.are_points:
            return point(action)
        return game.move_name(action) + "-pieces" * isinstance(game, Hex)

    single = {
        "FF": "4",
        "GM": GAME_NUMBERS.get(game.name, "1"),
        "CA": "UTF-8",
        "AP": "jaxgames:1",  # the version of this use of SGF
        "SZ": str(rows) if rows == columns else f"{columns}:{rows}",
        "KM": f"{float(game.komi):g}" if isinstance(game, Go) else "",
        "RU": {"go": "Chinese", "nogo": "NoGo"}.get(game.name, ""),
        "JG": spec_of(game),
        "PB": record.black,
        "PW": record.white,
        "RE": record.result,
        "C": record.comment,
        "PL": "W" if record.turn else "",
    }
    root = {name: [value] for name, value in single.items() if value}
    stones = {"AB": record.black_stones, "AW": record.white_stones}
    root |= {name: [*map(point, points)] for name, points in stones.items() if points}
    nodes = [root, *({"W" if colour else "B": [move(action)]} for colour, action in record.moves)]
    tree = sgf_grammar.Coarse_game_tree()
    tree.sequence = [
        {name: [*map(_escaped, values)] for name, values in node.items()} for node in nodes
    ]
    return bytes(sgf_grammar.serialise_game_tree(tree))


def _escaped(value: str) -> bytes:
    return bytes(sgf_grammar.escape_text(printable(value).encode()))
