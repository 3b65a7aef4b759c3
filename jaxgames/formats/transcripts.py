"""Moves as text: PGN, or one game a line, as in f5d6c3. Forced passes need not be written."""

import dataclasses
import re
from collections.abc import Iterable, Iterator

import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.core.rules import Rules
from jaxgames.formats.named_moves import read_lines
from jaxgames.formats.record import MAX_MOVES, Move, Problem, Record, result_text
from jaxgames.formats.spelling import standard_result
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.notation import parse_board
from jaxgames.games.registry import make

OTHELLO = make("othello")

_TAG = re.compile(r'\[\s*+(\w++)\s*+["“”](.{0,300}?)["“”]\s*+\]')
# Possessive groups are also atomic, or Python before 3.11.5 keeps what a failed try consumed.
_COMMENT = re.compile(rf"(?P<tag>{_TAG.pattern})|\{{(?>[^{{}}\n]|\n(?!\[\w+ \"))*+\}}")
_RESULT = re.compile(
    r"(?<![\w./])(?:(?P<black>[0-9]{1,3}) ?[-:\u2013] ?(?P<white>[0-9]{1,3})"
    r"|(?P<draw>(?:1/2|½|0\.5) ?[-\u2013] ?(?:1/2|½|0\.5))|\*)$"
)
_A_POINT = re.compile(r"(?i)(?<![a-z])[a-z][0-9]{1,2}(?![0-9])")
_ONLY_MOVES = re.compile(r"(?i)(?>[a-z][0-9]|pass|pa|ps|[-0-9\s.,;*/])*+")
_NOT_MOVES = re.compile(r"(?<![A-Za-z0-9])[0-9]++[.…]++|\$[0-9]+|[!?;]|\.\.\.")


def looks_like_transcript(start: str) -> bool:
    """Tells whether some line has three moves in a row, or a PGN tag."""
    moves = r"(?im)^[^\w\n]*+(([0-9]+\.\s*)?[a-h][1-8][\s,;!?]*+){3}"
    return bool(re.search(moves, start) or _TAG.search(start))


def has_a_line_of(game: Game, start: str) -> bool:
    """Tells whether some line has nothing but moves of a game, and perhaps numbers and a result."""
    names = set(map(str.lower, game._actions.names))
    lines = (_NOT_MOVES.sub(" ", _RESULT.sub("", _parts(x)[1])) for x in start.lower().splitlines())
    return any(moves and names.issuperset(moves) for moves in map(game._actions.split, lines))


def read_transcripts(text: str, file: str, game: Rules | None = None) -> Iterator[Record]:
    """Yields a record for each game."""
    if not isinstance(game, Game | None):
        yield from read_lines(text, file, game)
        return
    games = list(_split_games(text, _a_move(game or OTHELLO)))
    if not games:
        yield Record(file, error=Problem(None, "no game found"))
    for tags, moves in games:
        try:
            yield _record(file, game or OTHELLO, tags, moves)
        except UsageError as error:
            yield Record(file, error=Problem(None, str(error)))


def from_names(file: str, game: Game, names: Iterable[str], result: str | None) -> Record:
    """Returns the moves up to the first name that is none."""
    moves: list[Move] = []
    error, actions = None, game._actions
    for name in names:
        try:
            if len(moves) == MAX_MOVES:
                raise UsageError(f"the game is longer than {MAX_MOVES:,} moves")
            is_pass = name.lower() in ("--", "pa", "ps")
            action = actions.parse("pass" if is_pass else name[:20])
            moves.append(Move(None, action))
        except UsageError as fault:
            error = Problem(len(moves) + 1, str(fault))
            break
    return Record(file, game, tuple(moves), result=result, error=error)


def with_start(record: Record, black: np.ndarray, white: np.ndarray, turn: int) -> Record:
    """Returns the record with another starting position."""
    assert isinstance(record.game, Game)
    if (np.logical_or(*record.game.start()) & ~black & ~white).any():
        raise UsageError("the starting position has a hole in its centre")
    own, other = (tuple(np.flatnonzero(stones).tolist()) for stones in (black, white))
    return dataclasses.replace(record, black_stones=own, white_stones=other, turn=int(turn))


def _a_move(game: Game) -> re.Pattern[str]:
    """Returns the pattern that tells a line of moves from a title."""
    names = "|".join(map(re.escape, game._actions.names))
    return _A_POINT if game._actions.are_points else re.compile(rf"(?i)^[\W\d]*?(?:{names})")


def _split_games(text: str, a_move: re.Pattern[str]) -> Iterator[tuple[dict[str, str], str]]:
    """Yields games. One ends with its line, unless it has tags or numbers, and no result yet."""
    tags: dict[str, str] = {}
    lines: list[str] = []
    for whole in _COMMENT.sub(lambda found: found["tag"] or " ", text).splitlines():
        new_tags, line = _parts(whole.strip())
        is_result = _RESULT.fullmatch(line)
        line = line if is_result or a_move.search(line) or _is_filler(line) else ""  # a title
        if not (new_tags or line):
            continue
        is_open = lines and not _RESULT.search(lines[-1]) and not re.match(r"1\.(?!\.)", line)
        goes_on = is_open and (tags or is_result or re.match(r"\(?[0-9]+\.", line))
        if (lines and (new_tags or not goes_on)) or new_tags.keys() & tags.keys():
            yield tags, " ".join(lines)
            tags, lines = {}, []
        tags |= new_tags
        lines += [line] if line else []
    if tags or lines:
        yield tags, " ".join(lines)


def _parts(line: str) -> tuple[dict[str, str], str]:
    """Returns a line's tags by their names in lower case, and the rest of it without a comment."""
    if line.startswith(("#", "%")):
        return {}, ""
    tags = {name.lower(): re.sub(r"\\(.)", r"\1", value) for name, value in _TAG.findall(line)}
    line = _TAG.sub(" ", line)
    before, _, after = line.partition(";")
    return tags, (line if before and _ONLY_MOVES.fullmatch(after) else before).strip()


def _is_filler(line: str) -> bool:
    """Tells whether a line that names no point is part of a game, as an unreadable tag is."""
    return bool(re.fullmatch(r"(?i)(?>pass|pa|ps|swap|--|[0-9]++\.++|[\s()])++|\[.*", line))


def _record(file: str, game: Game, tags: dict[str, str], text: str) -> Record:
    written = [_result(game, each) for each in (text, tags.get("result", "").strip())]
    result = max(filter(None, written), key=lambda each: not each.endswith("+"), default=None)
    if result is None and tags.get("result", "").strip() not in ("", "*", "?"):
        result = standard_result(tags["result"].strip())
    moves = game._actions.split(_NOT_MOVES.sub(" ", _main_line(_RESULT.sub("", text))))
    record = from_names(file, game, moves, result)
    record = dataclasses.replace(record, black=tags.get("black", ""), white=tags.get("white", ""))
    return with_start(record, *_position(game, tags["fen"])) if "fen" in tags else record


def _result(game: Game, text: str) -> str | None:
    found = _RESULT.search(text)
    if not found or found[0] == "*":
        return None
    black, white = int(found["black"] or 0), int(found["white"] or 0)
    result = result_text(game, black - white)
    return result[:2] if black + white == 1 else result  # 1-0 names only the winner


def _main_line(text: str) -> str:
    depth, kept = 0, []
    for part in re.split(r"([()])", text):
        depth += (part == "(") - (part == ")")
        if depth < 0:
            break
        kept += [part] if depth == 0 and part != ")" else []
    if depth:
        raise UsageError("the parentheses of a variation do not pair up")
    return " ".join(kept)


def _position(game: Game, fen: str) -> tuple[np.ndarray, np.ndarray, int]:
    """Reads Edax's FEN: from the last row to the first, with p for Black and P for White."""
    found = re.fullmatch(r"\s*([pP1-9/]+)\s+([bwBW])(\s.*)?", fen)
    rows = re.sub("[1-9]", lambda gap: "." * int(gap[0]), found[1]).split("/") if found else []
    if not found or [len(row) for row in rows] != [game.shape[1]] * game.shape[0]:
        raise UsageError(f"the FEN {fen[:100]!r} is no position on a board of size {game.size}")
    if "p" not in found[1] or "P" not in found[1]:
        raise UsageError("the FEN should have p for Black and P for White, and has only one case")
    cells = "".join(reversed(rows)).replace("p", "X").replace("P", "O")
    return *parse_board(game.shape, cells), int(found[2] in "wW")
