"""An outside program as a player. Our rules referee, so it is only ever asked for moves."""

import os
import shlex
from collections.abc import Sequence
from typing import ClassVar

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Frozen, Positive, SettingError
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.protocols.process import PROCESSES, TIMEOUT, EngineError, Process


class Session:
    """One process of an engine, kept in step with one game at a time."""

    _process: Process

    def __init__(self, engine: "OutsideEngine") -> None:
        """Starts the engine. One that cannot even get ready is the user's to mend."""
        try:
            self._connect()
        except BaseException as error:
            self.close()
            if isinstance(error, EngineError):
                raise UsageError(f"the engine {engine.command!r} {error}") from error
            raise

    def begin(self, state: Position) -> None:
        """Hears that a new game starts from a position."""

    def choose(self, moves: Sequence[int], state: Position) -> int:
        """Returns its move in the `state` that `moves` led to, legal or not, or an EngineError."""
        raise NotImplementedError

    def dead_stones(self, moves: Sequence[int]) -> set[int] | None:
        """Returns the stones that the engine calls dead at the end, or None if it will not say."""
        return None

    def close(self) -> None:
        """Ends the process."""
        if hasattr(self, "_process"):
            self._process.close()

    def _connect(self) -> None:
        raise NotImplementedError


class OutsideEngine(Frozen):
    """What follows the colon in an engine's name. It is split as by a shell, and given to none."""

    command: str
    timeout: Positive = TIMEOUT  # seconds for each answer
    processes: Count = PROCESSES  # one for each game at once, so that an engine can keep its tree

    example: ClassVar[str]  # a whole name

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            if not self.words:
                raise ValueError("it is empty")
        except ValueError as error:
            raise SettingError(
                f"command should be a command line, as in {self.example}; {error}"
            ) from None

    @property
    def words(self) -> list[str]:
        """The program and its arguments."""
        return [os.path.expanduser(word) for word in shlex.split(self.command)]  # noqa: PTH111

    def adapt(self, game: Rules) -> Rules:
        """Refuses a game that the engine's protocol cannot describe."""
        raise NotImplementedError

    def start(self, game: Rules) -> Session:
        """Starts one process, for a game that `adapt` has accepted."""
        raise NotImplementedError
