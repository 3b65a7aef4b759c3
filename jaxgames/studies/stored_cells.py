"""Finds the folder in which a sweep already has a cell, under whatever name it was given."""

import collections
import contextlib
import itertools
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from jaxgames.base.errors import UsageError
from jaxgames.base.files import PARTIAL
from jaxgames.runs.config import LIMITS, by_content, folder_name
from jaxgames.runs.stored import code_history, stored_values
from jaxgames.storage import migrations
from jaxgames.studies.trials import Trial


class StoredCells:
    """A trained cell is known by its run's whole config, and any other by a hash of its player."""

    def __init__(self, sweep: Path) -> None:
        self._values: dict[Path, dict[str, Any]] = {}
        self._by_content: dict[Path, dict[str, Any]] = {}
        for run in sorted(sweep.glob("runs/*")):
            with contextlib.suppress(UsageError):  # it was stopped before it had a config
                if run.suffix != PARTIAL:
                    self._values[run], history = stored_values(run), code_history(run)
                    digests = history[-1]["inputs"] if history else {}
                    self._by_content[run] = by_content(self._values[run], digests)
        self._indices: dict[Hashable, dict[Hashable, list[Path]]] = {}
        self._rated = {path.name[-10:]: path.name for path in sweep.glob("matches/*")}
        self._taken = {run.name for run in self._values}

    def name_of(self, cell: Trial) -> str:
        """Returns the name of the cell's folders: the one that they have, or a free one."""
        new = f"{folder_name(cell.label.replace(' ', '-'))}-{cell.identity}"
        if cell.config is None:
            if cell.identity in self._rated or not self._rated:
                return self._rated.get(cell.identity, new)
            return self._rated.get(
                migrations.signature(cell.game, cell.player, cell.terms.seed), new
            )
        for run in self.runs_like(cell):
            if all(self._values[run].get(key) == getattr(cell.config.plan, key) for key in LIMITS):
                return run.name
        names = itertools.chain([new], (f"{new}-{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in self._taken)

    def runs_like(self, cell: Trial) -> list[Path]:
        """Returns the runs that differ from a cell's at most in their limits and their logging."""
        if cell.config is None or not self._values:
            return []
        values, defaults = cell.config.deciding(), cell.config.default_values()
        named = self._find(self._values, values, defaults)
        held = self._find(self._by_content, by_content(values, cell.code.inputs), defaults)
        return list(dict.fromkeys(held + named))

    def _find(
        self, runs: dict[Path, dict[str, Any]], values: dict[str, Any], defaults: Mapping[str, Any]
    ) -> list[Path]:
        fallbacks = tuple((key, defaults.get(key)) for key in values)
        if (index := self._indices.get((id(runs), fallbacks))) is None:
            index = self._indices[id(runs), fallbacks] = collections.defaultdict(list)
            for run, stored in runs.items():
                index[tuple(_comparable(stored.get(*each)) for each in fallbacks)].append(run)
        return index[tuple(values.values())]


def _comparable(value: Any) -> Hashable:
    return value if isinstance(value, Hashable) else str(value)
