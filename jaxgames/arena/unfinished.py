"""The games of a match that is under way, kept on disk so that a kill loses only one batch."""

import contextlib
import json
from pathlib import Path

from jaxgames.arena.referee import Played
from jaxgames.arena.saving import played_from
from jaxgames.base.errors import DamagedError
from jaxgames.base.files import read_versioned, write_atomically

FORMAT, VERSION = "jaxgames-unfinished-match", 1
UNFINISHED = "unfinished.json"


class Unfinished:
    """`identity` stands for all that decides the games. Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None = None, identity: str = "") -> None:
        self._path, self._identity = folder and folder / UNFINISHED, identity
        self.batches: list[list[Played]] = []
        self.costs: list[float] = [0, 0, 0, 0]  # each player's seconds, and then its moves
        self.is_of_another = False
        if self._path and self._path.exists():
            with contextlib.suppress(DamagedError):
                saved = read_versioned(self._path, FORMAT, VERSION)
                self.is_of_another = saved["identity"] != identity and bool(saved["batches"])
                if saved["identity"] == identity:
                    self.batches, self.costs = [*map(played_from, saved["batches"])], saved["costs"]

    def save(self) -> None:
        """Writes all that there is so far."""
        if self._path:
            batches = [[played._asdict() for played in batch] for batch in self.batches]
            content = {"identity": self._identity, "costs": self.costs, "batches": batches}
            write_atomically(
                self._path, json.dumps({"format": FORMAT, "version": VERSION} | content)
            )

    def remove(self) -> None:
        """Once the whole match is saved."""
        if self._path:
            self._path.unlink(missing_ok=True)
