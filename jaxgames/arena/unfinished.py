"""The games of a match that is under way, kept on disk so that a kill loses only one batch."""

import contextlib
import json
from pathlib import Path
from typing import Any

from jaxgames.arena.referee import Played
from jaxgames.arena.saving import played_from, signature
from jaxgames.base.errors import DamagedError
from jaxgames.base.files import read_versioned, write_atomically
from jaxgames.storage import migrations
from jaxgames.storage.provenance import Provenance

FORMAT, VERSION = "jaxgames-unfinished-match", 2
UNFINISHED = "unfinished.json"


class Unfinished:
    """`parts` are the settings that decide the games. Without a folder, nothing is kept."""

    def __init__(
        self, folder: Path | None = None, code: Provenance | None = None, *parts: Any
    ) -> None:
        self._path = folder and folder / UNFINISHED
        self.batches: list[list[Played]] = []
        self.costs: list[float] = [0, 0, 0, 0]  # each player's seconds, and then its moves
        self.is_of_another = False
        if not (self._path and code):
            return
        self._header = {"identity": signature(*parts), "code": code.added_to([])}
        with contextlib.suppress(FileNotFoundError, DamagedError):
            saved = read_versioned(self._path, FORMAT, VERSION)
            is_same = saved["identity"] in (signature(*parts), migrations.match_identity(*parts))
            if is_same and not code.changes(saved.get("code", [])):
                self.batches, self.costs = [*map(played_from, saved["batches"])], saved["costs"]
            else:
                self.is_of_another = bool(saved["batches"])

    def save(self) -> None:
        """Writes all that there is so far."""
        if self._path:
            batches = [[played._asdict() for played in batch] for batch in self.batches]
            content = self._header | {"costs": self.costs, "batches": batches}
            write_atomically(
                self._path, json.dumps({"format": FORMAT, "version": VERSION} | content)
            )

    def remove(self) -> None:
        """Deletes the file, once the whole match is saved."""
        if self._path:
            self._path.unlink(missing_ok=True)
