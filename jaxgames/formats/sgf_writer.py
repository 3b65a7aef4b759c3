"""Writes a record as SGF, version 4."""

from sgfmill import sgf_grammar

from jaxgames.base.text import printable
from jaxgames.formats.record import Record, colours, komi_in
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.notation import action_names
from jaxgames.games.placement.turns import positions_along
from jaxgames.games.registry import spec_of


def to_sgf(record: Record) -> bytes:
    """Writes one game. Our own JG names its rules and settings, and JS the seed of its chance."""
    game = record.game
    assert game is not None
    single = {
        "FF": "4",
        "GM": "1",
        "CA": "UTF-8",
        "AP": "jaxgames:1",  # the version of this use of SGF
        **(_board(game) if isinstance(game, Game) else {}),
        "JG": spec_of(game),
        "JS": "" if record.seed is None else str(record.seed),
        "PB": record.black,
        "PW": record.white,
        "RE": record.result,
        "C": record.comment,
        "PL": "W" if record.turn else "",
    }
    root = {name: [value] for name, value in single.items() if value}
    actions = [move.action for move in record.moves]
    if isinstance(game, Game):
        stones = {"AB": record.black_stones, "AW": record.white_stones}
        root |= {n: [_point(game, p) for p in points] for n, points in stones.items() if points}
        names = [_move(game, action) for action in actions]
    else:
        names = [*map(game.move_name, actions, positions_along(game, actions, record.seed))]
    nodes = [
        root,
        *(
            {colours(game)[m.colour or 0]: [name]}
            for m, name in zip(record.moves, names, strict=True)
        ),
    ]
    tree = sgf_grammar.Coarse_game_tree()
    tree.sequence = [
        {name: [*map(_escaped, values)] for name, values in node.items()} for node in nodes
    ]
    return bytes(sgf_grammar.serialise_game_tree(tree))


def _board(game: Game) -> dict[str, str]:
    (rows, columns), komi = game.shape, komi_in(game)
    size = str(rows) if rows == columns else f"{columns}:{rows}"
    return {"SZ": size, "KM": "" if komi is None else f"{komi:g}", **game._sgf}


def _point(game: Game, point: int) -> str:
    if game.notation == "hex":
        return action_names("hex", game.shape)[point]
    row, column = divmod(point, game.shape[1])
    return chr(ord("a") + column) + chr(ord("a") + row)


def _move(game: Game, action: int) -> str:
    if action == game.pass_action:
        return ""
    if action < game.num_points and game._actions.are_points:
        return _point(game, action)
    return game.move_name(action) + "-pieces" * (game.move_name(action) == "swap")


def _escaped(value: str) -> bytes:
    return bytes(sgf_grammar.escape_text(printable(value).encode()))
