"""Reads the main line of each game in an SGF file. sgfmill tokenises; the rest is leniency."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Iterator

from sgfmill import sgf_grammar

from jaxgames.base.errors import UsageError
from jaxgames.core.rules import Rules
from jaxgames.formats.named_moves import with_moves
from jaxgames.formats.record import MAX_MOVES, Move, Problem, Record, komi_in
from jaxgames.formats.sgf_hex import Node, is_little_golems, standardised
from jaxgames.formats.sgf_repair import repaired
from jaxgames.formats.spelling import komi_of, standard_result
from jaxgames.games.go.handicap import Compensation, compensation
from jaxgames.games.placement.actions import Actions
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.notation import Notation, parse_action
from jaxgames.games.registry import GAMES, PGX, make

MAX_GAME_BYTES = 4 * 2**20
MAX_NESTING = 20_000

DEFAULT_GAME = "go"
_NAMES = {"1": DEFAULT_GAME, "2": "othello", "4": "gomoku", "11": "hex"}
_START, _MOVE = re.compile(rb"\(\s*;"), re.compile(rb";\s*[BW]\s*\[")
_ROOT = re.compile(rb"\(\s*;(?:\s*[A-Za-z]+\s*\[[^\]]{0,500}\]){0,40}?\s*(?:GM|FF|SZ)\[[0-9:]+\]")
_WITHOUT_COMPENSATION = re.compile(r"(?i)tromp|nz|new.?zealand")


def read_sgf(text: str, file: str, game: Rules | None = None) -> Iterator[Record]:
    """Yields a record for each game. `game` says which rules apply, for files that do not."""
    data = repaired(text).encode(errors="replace")
    if not _START.search(data):
        yield Record(file, error=Problem(None, "no SGF game found: one starts with `(;`"))
    # Parted at each root, so that a game that was cut off does not swallow the next.
    line, bounds = 1, [0, *(root.start() for root in _ROOT.finditer(data)), len(data)]
    for start, end in itertools.pairwise(bounds):
        try:
            for nodes in _games(data[start:end], line):
                yield _record(file, nodes, game)
        except UsageError as error:
            yield Record(file, error=Problem(None, str(error)))
        line += data.count(b"\n", start, end)


def _games(data: bytes, first_line: int) -> Iterator[list[Node]]:
    """Yields each game's main line in a part of a file, where only bare roots make several."""
    found = _START.search(data)
    while found:
        limit = found.start() + MAX_GAME_BYTES
        tokens, end = sgf_grammar.tokenise(memoryview(data)[:limit], found.start())
        brackets = (token for kind, token in tokens if kind == "D" and token != b";")
        depths = list(itertools.accumulate(1 if token == b"(" else -1 for token in brackets))
        if max(depths) > MAX_NESTING:
            raise UsageError(f"variations nest deeper than {MAX_NESTING:,}")
        found = _START.search(data, end)
        if depths[-1] or _MOVE.search(data, end, found.start() if found else len(data)):
            line = first_line + data.count(b"\n", 0, end)
            reason = (
                f"the SGF breaks off at line {line}"
                if depths[-1]
                else f"moves follow the game's closing `)` at line {line}"
            )
            is_large = depths[-1] and len(data) > limit
            raise UsageError(
                reason + f", or a game is larger than {MAX_GAME_BYTES // 2**20} MB" * is_large
            )
        yield _main_line(tokens)


def _main_line(tokens: list[tuple[str, bytes]]) -> list[Node]:
    """Returns the nodes up to the first `)`, since a fork's first variation is the main one."""
    nodes: list[Node] = []
    values: list[bytes] | None = None
    for kind, token in tokens:
        if kind == "V":
            if values is None:
                raise UsageError("the SGF has a value without a property")
            values.append(token)
        elif kind == "I":
            if not token:
                raise UsageError("a property's name is in lower case, and SGF's are in upper case")
            if token in (b"B", b"W") and nodes[-1].keys() & {"B", "W"}:  # a semicolon is missing
                nodes.append({})
            values = nodes[-1].setdefault(token.decode(), [])
        elif token == b")":
            break
        elif token == b";":
            nodes.append({})
            values = None
    return nodes


def _record(file: str, nodes: list[Node], given: Rules | None) -> Record:
    first = _first_values(nodes)

    def text(name: str) -> str:
        return sgf_grammar.simpletext_value((first.get(name) or [b""])[0]).decode().strip()

    komi = komi_of(text("KM"), text("KO"), b" ".join(first.get("AP", [])).lower())
    is_golems = is_little_golems(file, first)
    game = _game(text("GM") or "11" * is_golems, text("SZ"), text("RU"), text("JG"), komi, given)
    if hasattr(game, "swap"):
        first = _first_values(nodes := standardised(nodes, is_golems))
    record = Record(
        file,
        game,
        komi=None if komi_in(game) is None else komi,
        result=standard_result(text("RE")) or None,
        black=text("PB"),
        white=text("PW"),
        comment=sgf_grammar.text_value(b"".join(nodes[0].get("C", ()))).decode().strip(),
    )
    if not isinstance(game, Game):
        seed = int(text("JS")) if re.fullmatch("[0-9]{1,10}", text("JS")) else 2**31
        written = (v for node in nodes for name in "BW" for v in node.get(name, ()))
        names = (sgf_grammar.simpletext_value(value).decode() for value in written)
        return with_moves(dataclasses.replace(record, seed=seed if seed < 2**31 else None), names)
    moves: list[Move] = []
    stones: dict[int, str] = {}
    turn, error, actions = None, None, game._actions
    action_of = _reader_of(actions)
    try:
        for node in nodes:
            for name in "AE", "AB", "AW":
                if name in node and (points := [p for v in node[name] for p in _points(game, v)]):
                    if moves:
                        raise UsageError("stones are added or removed in the middle of the game")
                    stones |= dict.fromkeys(points, name)
            if node.get("PL") and not moves:
                turn = int(node["PL"][0].strip().upper() in (b"W", b"2"))
            for name, values in node.items():
                for value in values if name in ("B", "W") else ():
                    moves.append(Move(int(name == "W"), action_of(value)))
            if len(moves) > MAX_MOVES:
                raise UsageError(f"the game is longer than {MAX_MOVES:,} moves")
    except UsageError as fault:
        error = Problem(min(len(moves), MAX_MOVES) + 1, str(fault))
    handicap = int(text("HA")) if re.fullmatch("[0-9]{1,3}", text("HA")) else 0
    placed = {a for colour, a in moves[:handicap] if not colour and a < game.num_points}
    if handicap > 1 and not stones and len(placed) == handicap:  # as Black's first moves
        stones, moves = dict.fromkeys(sorted(placed), "AB"), moves[handicap:]
        error = error and error._replace(move=len(moves) + 1)
    if handicap > 1 and not stones and moves and moves[0].colour == 1:
        error = Problem(
            None, f"the handicap is {handicap}, but the file does not say where its stones are"
        )
    handicap = handicap if stones and handicap > 1 else 0
    if handicap and (komi := komi_in(game)) is not None:
        game = game.replace(komi=komi + compensation(_handicap_rule(text("RU")), handicap))
    return dataclasses.replace(
        record,
        game=game,
        moves=tuple(moves[:MAX_MOVES]),
        black_stones=tuple(point for point in stones if stones[point] == "AB"),
        white_stones=tuple(point for point in stones if stones[point] == "AW"),
        turn=(moves[0].colour or 0) if moves else int(handicap > 1) if turn is None else turn,
        error=error,
        handicap=handicap,
    )


def _first_values(nodes: list[Node]) -> Node:
    return {name: values for node in reversed(nodes) for name, values in node.items()}


def _handicap_rule(rules: str) -> Compensation:
    if re.match("ko[A-Z]+score", rules):  # KataGo spells its rules out
        return "aga" if "whbN-1" in rules else "chinese" if "whbN" in rules else "none"
    if _WITHOUT_COMPENSATION.search(rules):
        return "none"
    return "aga" if rules.lower() in ("aga", "bga", "french") else "chinese"


@functools.lru_cache(maxsize=256)
def _game(
    number: str, size: str, rules: str, spec: str, komi: float | None, given: Rules | None
) -> Rules:
    if given is not None:
        game = given
    elif spec:
        if spec.partition(":")[0] not in (*GAMES, PGX):  # a file never causes an import
            raise UsageError(
                f"this is a game of {spec[:80]!r}; if you trust that code, name it with --game"
            )
        game = make(spec)
    elif number and number not in _NAMES:
        raise UsageError(f"GM[{number[:20]}] is none of Go, Othello, Gomoku and Hex")
    else:
        name = "nogo" if rules.lower().replace("-", "") == "nogo" else _NAMES[number or "1"]
        game = make(name, size=19) if name == DEFAULT_GAME else make(name)
    if not isinstance(game, Game):
        return game.replace(**getattr(game, "_for_records", {}))
    if size:
        game = game.replace(size="x".join(reversed(size.replace(" ", "").split(":"))))
    if hasattr(game, "swap") and not (given or spec):  # the file does not say, and may swap
        game = game.replace(swap=game.shape[0] == game.shape[1])
    if hasattr(game, "exact") and not (given or spec):
        game = game.replace(exact=_is_exactly_five(rules))
    settings = {} if None in (komi, komi_in(game)) else {"komi": komi}
    return game.replace(**settings, **game._for_records)


def _is_exactly_five(rules: str) -> bool:
    """Reads Gomoku's RU: a name, or Gomocup's code, in which 1 is this rule and 4 is Renju."""
    if re.fullmatch(r"(?i)0?|free.*|gomoku", rules):
        return False
    if re.fullmatch(r"(?i)1|(standard|exact).*", rules):
        return True
    raise UsageError(
        f"the rules {rules[:40]!r} are neither freestyle Gomoku nor exactly five; "
        "--game gomoku reads the moves all the same"
    )


@functools.lru_cache(maxsize=64)
def _reader_of(actions: Actions) -> Callable[[bytes], int]:
    """Makes a reader of moves. SGF has letters for points, and others go by their names."""
    by_point = [*actions.of_points, len(actions.names) - 1]

    @functools.lru_cache(maxsize=4096)
    def action_of(value: bytes) -> int:
        text = value.decode().strip().lower().removesuffix("-pieces")  # Hex's swap
        if text == "swap" and not actions.specials:
            raise UsageError("this game has no swap; Hex has one with swap=true")
        if text in actions.specials.values() or (text and not actions.are_points):
            return actions.parse(text[:20])
        return by_point[_action(actions.notation, actions.shape, value)]

    return action_of


def _action(notation: Notation, shape: tuple[int, int], value: bytes) -> int:
    text = value.decode().strip().lower()
    if text in ("", "tt", "pass") or (text == "pa" and shape[1] < 16):
        return shape[0] * shape[1]
    if re.fullmatch("[a-z][0-9]{1,2}", text) and (shape[0] <= 8 or notation == "hex"):  # as in d3
        return parse_action("a1", shape, text)
    column, row = (ord(letter) - ord("a") for letter in text[:2].ljust(2))
    if len(text) != 2 or not (0 <= row < shape[0] and 0 <= column < shape[1]):
        raise UsageError(f"[{text[:20]}] is not a point of the {shape[0]}x{shape[1]} board")
    return row * shape[1] + column


def _points(game: Game, value: bytes) -> list[int]:
    """Returns one point, or the rectangle between two."""
    corners = [_action(game.notation, game.shape, corner) for corner in value.split(b":", 1)]
    if game.num_points in corners:
        return []
    rows, columns = zip(*(divmod(corner, game.shape[1]) for corner in corners), strict=True)
    return [
        row * game.shape[1] + column
        for row in range(min(rows), max(rows) + 1)
        for column in range(min(columns), max(columns) + 1)
    ]
