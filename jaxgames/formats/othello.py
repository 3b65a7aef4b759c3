"""Othello records: the WTHOR database's .wtb files, and moves as text. Neither writes passes."""

import re
from collections.abc import Iterable, Iterator

from jaxgames.base.errors import UsageError
from jaxgames.base.text import decode
from jaxgames.core.game import Game
from jaxgames.core.notation import parse_action, split_moves
from jaxgames.formats.record import MAX_MOVES, Move, Problem, Record, result_text
from jaxgames.games.registry import make

_HEADER_BYTES, _GAME_BYTES = 16, 68
_TAG = re.compile(r'\[(\w+)\s+"(.*)"\s*\]')
_SCORE = re.compile(r"(?<![\w.])([0-9]{1,2}) ?- ?([0-9]{1,2})\s*$")
_NOT_MOVES = re.compile(r"\{[^{}]*\}|(?<![A-Za-z0-9])[0-9]+\.+|(?<=\s)\*\s*$|;")
_OTHELLO = make("othello")


def read_wthor(data: bytes, file: str) -> Iterator[Record]:
    """A record for each game. The players' names are in another file of the database."""
    count = int.from_bytes(data[4:8], "little")
    if len(data) < _HEADER_BYTES or data[12] not in (0, 8) or data[0] not in (19, 20):
        yield Record(file, error=Problem(None, "this is not a WTHOR file of 8x8 games"))
        return
    whole, rest = divmod(len(data) - _HEADER_BYTES, _GAME_BYTES)
    for start in range(_HEADER_BYTES, len(data), _GAME_BYTES)[: min(count, whole)]:
        game = data[start : start + _GAME_BYTES]
        names = (
            f"{chr(ord('a') + code % 10 - 1)}{code // 10}" for code in game[8:].split(b"\0")[0]
        )
        yield _record(file, _OTHELLO, names, result=result_text(_OTHELLO, 2 * game[6] - 64))
    if (whole, rest) != (count, 0):
        reason = (
            f"the header promises {count:,} games, and the file holds {whole:,} and {rest} bytes"
        )
        yield Record(file, error=Problem(None, reason))


def looks_like_transcript(data: bytes) -> bool:
    """Whether some line near the start has three moves in a row, or a PGN tag."""
    text = decode(data[:4096])
    return bool(
        re.search(r"(?im)^\W*(([0-9]+\.\s*)?[a-h][1-8][\s,;]*){3}", text) or _TAG.search(text)
    )


def read_transcripts(data: bytes, file: str, game: Game | None = None) -> Iterator[Record]:
    """PGN with tags and numbered moves, or one game a line, as in f5d6c3."""
    games = list(_split_games(decode(data)))
    if not games:
        yield Record(file, error=Problem(None, "no game found"))
    for tags, moves in games:
        rules = game or _OTHELLO
        score = _SCORE.search(moves) or _SCORE.search(tags.get("Result", ""))
        margin = int(score[1]) - int(score[2]) if score else None
        if score and int(score[1]) + int(score[2]) == 1:  # 1-0 names only the winner
            result: str | None = "B+" if margin == 1 else "W+"
        else:
            result = None if margin is None else result_text(rules, margin)
        names = split_moves(_NOT_MOVES.sub(" ", _SCORE.sub("", moves)))
        yield _record(file, rules, names, result, tags.get("Black", ""), tags.get("White", ""))


def _split_games(text: str) -> Iterator[tuple[dict[str, str], str]]:
    """A game ends with its line, unless it has tags or its moves are numbered."""
    tags: dict[str, str] = {}
    lines: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line[0] in "#%":
            continue
        tag = _TAG.match(line)
        continues = not tag and not re.match(r"1\.", line) and (tags or re.match(r"[0-9]+\.", line))
        if lines and not continues:
            yield tags, " ".join(lines)
            tags, lines = {}, []
        if tag:
            tags[tag[1]] = tag[2]
        else:
            lines.append(line)
    if tags or lines:
        yield tags, " ".join(lines)


def _record(
    file: str,
    game: Game,
    names: Iterable[str],
    result: str | None,
    black: str = "",
    white: str = "",
) -> Record:
    moves: list[Move] = []
    error, shape = None, game.shape
    for name in names:
        try:
            if len(moves) == MAX_MOVES:
                raise UsageError(f"the game is longer than {MAX_MOVES:,} moves")
            is_pass = name.lower() in ("--", "pa", "ps")
            action = parse_action(game.notation, shape, "pass" if is_pass else name[:20])
            moves.append(Move(None, action))
        except UsageError as fault:
            error = Problem(len(moves) + 1, str(fault))
            break
    return Record(file, game, tuple(moves), result=result, black=black, white=white, error=error)
