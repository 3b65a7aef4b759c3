"""Othello's own formats: the WTHOR database's .wtb files, and the Generic Game Format."""

import dataclasses
import re
from collections.abc import Iterator

from jaxgames.base.errors import UsageError
from jaxgames.formats.record import Problem, Record, result_text
from jaxgames.formats.transcripts import OTHELLO, from_names, with_start
from jaxgames.games.placement.notation import parse_board

_HEADER_BYTES, _GAME_BYTES = 16, 68
_GGF_PROPERTY = re.compile(r"(?i)(?<![A-Z])([A-Z]{1,2})\[([^\]\[]*+)\]")


def read_wthor(data: bytes, file: str) -> Iterator[Record]:
    """Yields a record for each game. The players' names are in another file of the database."""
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
        yield from_names(file, OTHELLO, names, result=result_text(OTHELLO, 2 * game[6] - 64))
    if (whole, rest) != (count, 0):
        reason = (
            f"the header promises {count:,} games, and the file holds {whole:,} and {rest} bytes"
        )
        yield Record(file, error=Problem(None, reason))


def looks_like_ggf(start: str) -> bool:
    """Tells whether a text has SGF's brackets, but names its game in words."""
    return bool(re.search(r"(?i)\(;\s*GM\[(othello|reversi)\]", start))


def read_ggf(text: str, file: str) -> Iterator[Record]:
    """Yields a record for each game."""
    _, *games = re.split(r"(?i)\(;(?=\s*GM\[)", text)
    if not games:
        yield Record(file, error=Problem(None, "no GGF game found: one starts with `(;GM[`"))
    for text in games:
        try:
            yield _ggf_record(file, text)
        except UsageError as error:
            yield Record(file, error=Problem(None, str(error)))


def _ggf_record(file: str, text: str) -> Record:
    body, end, _ = text.rpartition(";)")
    properties = [(name.upper(), value.strip()) for name, value in _GGF_PROPERTY.findall(body)]
    tags = dict(properties)
    if not end or _GGF_PROPERTY.sub("", body).strip():
        raise UsageError("the GGF breaks off, or has text outside its properties")
    board = re.fullmatch(r"([0-9]{1,2})\s([-*O\s]*)([*O])", tags.get("BO", "").upper())
    if tags.get("GM", "").lower() not in ("othello", "reversi") or not board:
        raise UsageError("this GGF game is not Othello, or has no board in BO")
    if "a" in tags.get("TY", "").lower():
        raise UsageError("this is anti-Othello, in which the fewer discs win")
    game, result = OTHELLO.replace(size=int(board[1])), None
    if written := re.fullmatch(
        r"([+-]?[0-9]{1,3}(?:\.[0-9]*)?)(?::([a-z]))?", tags.get("RE", "").lower()
    ):
        result = result_text(game, float(written[1]))
        if written[2] in ("r", "t") and result != "0":  # by resignation or on time
            result = result[:2] + written[2].upper()
    elif tags.get("RE", "?") != "?":
        result = tags["RE"]
    moves = (value.partition("/")[0] for name, value in properties if name in ("B", "W"))
    record = from_names(file, game, moves, result)
    record = dataclasses.replace(record, black=tags.get("PB", ""), white=tags.get("PW", ""))
    return with_start(record, *parse_board(game.shape, board[2].replace("*", "X")), board[3] == "O")
