"""The framing of the Go Text Protocol, version 2, on the engine's side."""

import contextlib
import re
import sys
from collections.abc import Iterable
from typing import TextIO

from jaxgames.agents.base import Agent
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import note
from jaxgames.base.text import printable
from jaxgames.core.game import Game
from jaxgames.gtp.commands import Commands, GtpError

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]")


def serve_gtp(
    game: Game,
    agent: Agent,
    commands: Iterable[str] | None = None,
    responses: TextIO | None = None,
    *,
    seed: int = 0,
) -> None:
    """Answers a GUI or a referee by the Go Text Protocol, until `quit` or the end of the input.

    Args:
        game: The rules. The controller can change the size and the komi.
        agent: The one that chooses the moves.
        commands: The controller's lines. By default, standard input.
        responses: Where the answers go. By default, standard output.
        seed: Decides the agent's chance.
    """
    if not isinstance(agent, Agent):
        raise UsageError("only our own agents can be served; connect to an outside engine directly")
    engine, responses = Commands(game, agent, seed), responses or sys.stdout
    if commands is None:
        commands = (line.decode(errors="replace") for line in sys.stdin.buffer)
    for line in commands:
        words = _CONTROL_CHARACTERS.sub("", line).partition("#")[0].split()
        if not words:
            continue
        number = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
        try:
            with contextlib.redirect_stdout(sys.stderr):  # a user's agent may print
                status, text = "=", engine.run(*words or [""])
        except GtpError as error:
            status, text = "?", str(error)
            if error.__cause__:
                note(f"{error}: {printable(str(error.__cause__), 300)}")
        except Exception as error:  # no line may end the process
            status, text = "?", printable(f"internal error: {error!r}", 300)
        responses.write(f"{status}{number} {text}\n\n")
        responses.flush()
        if words[:1] == ["quit"] and status == "=":
            return
