"""Chess games in Portable Game Notation, and positions in Extended Position Description."""

import dataclasses
import functools
import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator

import jax
import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import select, stack, take
from jaxgames.base.text import printable
from jaxgames.core.rules import Rules
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import MAX_MOVES, Move, Problem, Record
from jaxgames.games.chess import san
from jaxgames.games.chess.board import Board
from jaxgames.games.chess.rules import Chess, Gardner

_BATCHES = (16, 512)  # only these sizes are compiled
_TAG = r'\[\s*+(?P<name>\w++)\s*+["“”](?P<value>.{0,1000}?)["“”]\s*+\]'
# A comment whose brace is never closed ends where the next game's tags begin.
_TOKEN = re.compile(
    rf"{_TAG}|(?P<comment>\{{(?>[^}}\n]|\n(?!\[\w+ \"))*+\}}|;.*+|^%.*+)|(?P<bracket>[()])"
    r"|(?P<result>(?:1[-\u2013:]0|0[-\u2013:]1|(?:1/2|½)[-\u2013](?:1/2|½))(?![-\w])|\*)"
    r"|[0-9]++\s*+[.…]++|[.…]++|\$[0-9]++|e\.p\.|(?P<move>--(?!\S)|\{|[\w♔-♟][^\s(){};$,]*+)",
    re.MULTILINE,
)
_VARIANTS = dict.fromkeys(("", "standard", "chess", "normal", "from position"), Chess) | {
    "gardner": Gardner
}
_RESULTS = {"W": "1-0", "B": "0-1", "0": "1/2-1/2"}
_ENDINGS = {"T": "time forfeit", "F": "rules infraction"}

Unread = tuple[Record, list[str]]  # a record without its moves, and their names


def looks_like_chess(start: str) -> bool:
    """Tells a PGN file of chess from one of Othello, which has no pieces and four first moves."""
    if fen := re.search(r'\[FEN "(\S*)', start):
        return "k" in fen[1].lower()
    signs = r"\b[NBRQK][a-h1-8]?x?[a-h][1-8]\b|\[(ECO|Variant) "
    first_move = r"(\]\s*(1\.)?|\A\s*1\.)\s*((?!d3|c4)[a-h][2-4]|[bg]1[acfh]3)"
    return bool(re.search(f"{signs}|{first_move}", start))


def read_pgn(text: str, file: str, game: Rules | None) -> Iterator[Record]:
    """Yields the main line of each game. Without tags and numbers, each line of text is a game."""
    text = "\n".join(text.splitlines())
    if not re.search(r'\[\s*\w+\s*["“]|\b[0-9]+\.', text):
        text = re.sub(r"(?m)(?<=[^\s*])(?<![01]-[01])(?<!1/2)[ \t\r]*$", " *", text)
    games = [_unread(file, game, *parts) for parts in _split_games(text)]
    yield from _replayed(games) if games else [Record(file, error=Problem(None, "no game found"))]


def read_epd(text: str, file: str, game: Rules | None) -> Iterator[Record]:
    """Yields a record with no moves for each line. Its comment holds the line's operations."""
    lines = [line.split() for line in text.splitlines() if line.strip() and line[0] not in "#%"]
    unread = []
    for words in lines:
        fields = 4 + len([*itertools.takewhile(str.isdigit, words[4:6])])
        record, _ = _unread(file, game, {"fen": " ".join(words[:fields])}, [], None)
        unread.append((dataclasses.replace(record, comment=" ".join(words[fields:])), list[str]()))
    yield from (
        _replayed(unread) if lines else [Record(file, error=Problem(None, "no position found"))]
    )


def to_pgn(record: Record) -> bytes:
    """Writes one game in the standard's export format."""
    game, written = record.game, record.result or "*"
    assert isinstance(game, Chess)
    states, result = GameHistory.from_record(game, record).states, _RESULTS.get(written[0], "*")
    tags = {"Event": "?", "Site": "?", "Date": "????.??.??", "Round": "?"}
    tags |= {"White": record.white or "?", "Black": record.black or "?", "Result": result}
    if record.position or isinstance(game, Gardner):
        tags |= {"SetUp": "1", "FEN": game.position_text(states[0])}
    tags |= {
        "Variant": "Gardner" * isinstance(game, Gardner),
        "Termination": _ENDINGS.get(written[2:3], ""),
    }
    words: list[str] = []
    for state, move in zip(states, record.moves, strict=False):
        if not (move.colour and words):
            words.append(f"{state.move_number}{'...' if move.colour else '.'}")
        words.append(game.san(move.action, state))
    comment = "{" + printable(record.comment).replace("}", ")") + "}"
    escaped = {name: re.sub(r'["\\]', r"\\\g<0>", printable(value)) for name, value in tags.items()}
    head = "".join(f'[{name} "{value}"]\n' for name, value in escaped.items() if value)
    moves = " ".join([*words, *[comment] * bool(record.comment), result])
    return f"{head}\n{textwrap.fill(moves, 79, break_on_hyphens=False)}\n\n".encode()


def _split_games(text: str) -> Iterator[tuple[dict[str, str], list[str], str | None]]:
    """Yields each game's tags by their names in lower case, its main line, and its result."""
    tags: dict[str, str] = {}
    names: list[str] = []
    depth = 0
    for token in _TOKEN.finditer(text):
        name, ends = (token["name"] or "").lower(), token["result"] if depth <= 0 else None
        if ends or (name and (names or name in tags)):
            yield tags, names + ["("] * (depth > 0), ends
            tags, names, depth = {}, [], 0
        if name:
            tags[name] = re.sub(r"\\(.)", r"\1", token["value"]).strip()
        elif token["bracket"] == "(" or (token["bracket"] and depth):
            depth += 1 if token["bracket"] == "(" else -1
        elif not depth and (move := token["move"] or token["bracket"]):
            names.append(move)
    if tags or names:
        yield tags, names + ["("] * (depth > 0), None


def _unread(
    file: str, given: Rules | None, tags: dict[str, str], names: list[str], ending: str | None
) -> Unread:
    white, black = (tags.get(colour, "?") for colour in ("white", "black"))
    record = Record(
        file,
        white=white * (white != "?"),
        black=black * (black != "?"),
        position=tags.get("fen", ""),
    )
    if (variant := tags.get("variant", "")).lower() not in _VARIANTS:
        return dataclasses.replace(
            record, error=Problem(None, f"the variant {variant[:40]!r} is not supported")
        ), []
    written = ending if ending not in (None, "*") else tags.get("result", "*")
    result = "0" if written.startswith(("1/2", "½")) else {"1": "W+", "0": "B+"}.get(written[:1])
    if result and result != "0":
        result += next(
            (k for k, v in _ENDINGS.items() if v == tags.get("termination", "").lower()), ""
        )
    return dataclasses.replace(record, game=_game(given, variant.lower()), result=result), names


@functools.lru_cache(maxsize=16)
def _game(given: Rules | None, variant: str) -> Chess:
    game = _VARIANTS[variant]()
    if isinstance(given, Chess) and (not variant or given.shape == game.shape):
        game = given
    return game.replace(**game._for_records)


def _replayed(games: Iterable[Unread]) -> Iterator[Record]:
    for game, group in itertools.groupby(games, lambda each: type(each[0].game)):
        while batch := list(itertools.islice(group, _BATCHES[-1])):
            yield from _replay(batch) if issubclass(game, Chess) else (each for each, _ in batch)


def _replay(batch: list[Unread]) -> Iterator[Record]:
    """Reads the moves of many games in step, since one call then finds a move in each."""
    assert isinstance(batch[0][0].game, Chess)
    game, width = batch[0][0].game.replace(boards=1), next(n for n in _BATCHES if n >= len(batch))
    errors: list[Problem | None] = [None] * len(batch)
    starts = [jax.device_get(game.init())] * width
    for place, (record, names) in enumerate(batch):
        try:
            if len(names) > MAX_MOVES:
                raise UsageError(f"the game is longer than {MAX_MOVES:,} moves")
            if record.position:
                starts[place] = jax.device_get(game.parse_position(record.position))
        except UsageError as fault:
            errors[place] = Problem(None, str(fault))
    states, lines = stack(starts), [list[int]() for _ in batch]
    for ply in itertools.count():
        going = [n for n, (_, names) in enumerate(batch) if ply < len(names) and not errors[n]]
        if not going:
            break
        written, actions = (
            np.full((width, len(san.Written._fields)), -1, np.int32),
            np.full(width, -1, np.int32),
        )
        written[going] = [(*san.readings(batch[n][1][ply]), san.NOTHING)[0] for n in going]
        actions[going] = np.asarray(_find(game, states, written))[going]
        for place in (n for n in going if actions[n] < 0):
            try:
                actions[place] = _one_move(game, batch[place][1][ply], take(states, place))
            except UsageError as fault:
                errors[place] = Problem(ply + 1, str(fault))
        for place in np.flatnonzero(actions >= 0).tolist():
            lines[place].append(int(actions[place]))
        states = _step(game, states, actions)
    is_over, outcomes = jax.device_get((states.over, jax.vmap(game.outcome)(states)))
    for place, ((record, _), error) in enumerate(zip(batch, errors, strict=True)):
        turn = int(starts[place].turn)
        moves = tuple(Move((turn + ply) % 2, action) for ply, action in enumerate(lines[place]))
        score = float(outcomes[place]) + 0.0 if is_over[place] and not error else None
        yield dataclasses.replace(record, moves=moves, turn=turn, score=score, error=error)


def _one_move(game: Chess, name: str, state: Board) -> int:
    """Reads a move that is unusually written, or says what is wrong with it."""
    if name in ("(", ")", "{"):
        raise UsageError(f"a {name} has no partner")
    if name in ("--", "Z0"):
        raise UsageError(f"{name} is a null move, which the rules do not have")
    return game.parse_move(name[:40], state)


@jax.jit
def _find(game: Chess, states: Board, written: Array) -> Array:
    """Gives the action that each game's move names, or -1 unless there is just one."""
    actions = jax.vmap(san.fitting, (None, 0, 0))(game, states, san.Written(*written.T))
    return jax.numpy.where((actions >= 0).sum(axis=1) == 1, actions.max(axis=1), -1)


@jax.jit
def _step(game: Chess, states: Board, actions: Array) -> Board:
    return select(actions >= 0, jax.vmap(game.step)(states, actions), states)
