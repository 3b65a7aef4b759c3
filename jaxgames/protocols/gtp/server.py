"""The framing of the Go Text Protocol, version 2, on the engine's side."""

import contextlib
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import TextIO

from jaxgames.agents.base import Agent
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import note
from jaxgames.base.text import printable
from jaxgames.core.rules import Rules
from jaxgames.games.go.handicap import Compensation
from jaxgames.games.go.rules import Go
from jaxgames.games.hex import Hex
from jaxgames.games.placement.game import require_stones
from jaxgames.protocols.gtp.commands import Commands, Response
from jaxgames.protocols.gtp.go_commands import GoCommands
from jaxgames.protocols.gtp.hex_commands import HexCommands
from jaxgames.protocols.gtp.words import GtpError

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]")


def serve_gtp(
    game: Rules,
    agent: Agent,
    commands: Iterable[str] | None = None,
    responses: TextIO | None = None,
    *,
    seed: int = 0,
    handicap_compensation: Compensation = "chinese",
) -> None:
    """Answers a GUI or a referee by the Go Text Protocol, until `quit` or the end of the input.

    Args:
        game: The rules. The controller can change the size and the komi.
        agent: The one that chooses the moves.
        commands: The controller's lines. By default, standard input.
        responses: Where the answers go. By default, standard output.
        seed: Decides the agent's chance.
        handicap_compensation: White's points for N handicap stones in Go: N by `chinese` rules,
            N - 1 by `aga` rules, or `none`.
    """
    if not isinstance(agent, Agent):
        raise UsageError("only our own agents can be served; connect to an outside engine directly")
    if isinstance(game, Go):
        engine: Commands = GoCommands(game, agent, seed, handicap_compensation)
    elif isinstance(game, Hex):
        engine = HexCommands(game, agent, seed)
    else:
        engine = Commands(require_stones(game, "GTP"), agent, seed)
    if commands is None:
        commands = (line.decode(errors="replace") for line in sys.stdin.buffer)
    lines, responses = iter(commands), responses or sys.stdout
    line = next(lines, None)
    while line is not None:
        words = _CONTROL_CHARACTERS.sub("", line).partition("#")[0].split()
        number = words.pop(0) if words and re.fullmatch("[0-9]+", words[0]) else ""
        with contextlib.redirect_stdout(sys.stderr):  # a user's agent may print
            status, response = _answer(engine, words) if words or number else ("", "")
            if not isinstance(response, str):
                line = _stream(f"={number}", response, lines, responses)
                continue
        if status:
            print(f"{status}{number} {response}\n", file=responses, flush=True)
        line = None if words[:1] == ["quit"] and status == "=" else next(lines, None)


def _answer(engine: Commands, words: list[str]) -> tuple[str, Response]:
    try:
        return "=", engine.run(*words or [""])
    except GtpError as error:
        if error.__cause__:
            note(f"{error}: {printable(str(error.__cause__), 300)}")
        return "?", str(error)
    except Exception as error:  # no line may end the process
        return "?", _internal(error)


def _stream(head: str, steps: Iterator[str], lines: Iterator[str], responses: TextIO) -> str | None:
    """Writes a response as it comes, until the controller sends a line. Returns that line."""
    following: Future[str | None] = Future()

    def listen() -> None:
        try:
            following.set_result(next(lines, None))
        except BaseException as error:
            following.set_exception(error)

    print(head, file=responses, flush=True)
    threading.Thread(target=listen, daemon=True).start()
    try:
        for text in steps:
            if text:
                print(text, file=responses, flush=True)
            if following.done():
                break
    except Exception as error:
        note(_internal(error))
    line = following.result()
    print(file=responses, flush=True)
    return line


def _internal(error: Exception) -> str:
    return printable(f"internal error: {error!r}", 300)
