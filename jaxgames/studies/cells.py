"""A sweep's cells as its folder has them: what each has finished, and what that cost."""

import contextlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxgames.arena.saving import Saved, read_match
from jaxgames.base.files import check_folder
from jaxgames.runs.metrics import read_metrics
from jaxgames.runs.stored import code_history
from jaxgames.solver.truth import Accuracy
from jaxgames.storage import migrations

FORMAT, VERSION = "jaxgames-sweep", 2
MARKER = "sweep.json"

Entry = dict[str, Any]  # a cell, as sweep.json has it


class Cell(NamedTuple):
    """What is there so far. A rating is None until it is made, and if the run has changed since."""

    entry: Entry
    last_row: dict[str, Any] | None  # of its training
    matches: list[Saved | None]
    marked: dict[str, Any] | None  # on solved positions
    status: str  # finished, failed, started or waiting

    @property
    def seed(self) -> int | None:
        """None if the grid has none."""
        found = re.search(r"(?:^| )seed=([0-9]+)$", self.entry["label"])
        return int(found[1]) if found else None

    @property
    def played(self) -> list[Saved]:
        """The matches that are there."""
        return [saved for saved in self.matches if saved]

    @property
    def marks(self) -> Accuracy:
        """Those in `marked`."""
        assert self.marked
        return Accuracy(*(np.array(self.marked[name]) for name in Accuracy._fields))

    def histories(self, sweep: Path) -> dict[str, list[dict[str, Any]]]:
        """Returns the versions of code and inputs that made its run and its ratings, by path."""
        played = zip(self.entry["matches"], self.matches, strict=True)
        found = {path: saved.header["code"] for path, saved in played if saved}
        found |= {self.entry["marks"]: self.marked["code"]} if self.marked else {}
        return found | ({run: code_history(sweep / run)} if (run := self.entry["run"]) else {})


def read_plan(sweep: Path) -> dict[str, Any]:
    """Returns what sweep.json holds, which in a new folder is only its format."""
    return migrations.sweep(check_folder(sweep, MARKER, FORMAT, VERSION), sweep)


def read_cell(sweep: Path, entry: Entry) -> Cell:
    """Reads each of its files once."""
    rows = read_metrics(sweep / entry["run"]) if entry["run"] else []
    name = entry["run"] and player_name(entry["run"], len(rows))
    found = (read_match(sweep / match) for match in entry["matches"])
    matches = [saved if saved and name in (None, saved.player["name"]) else None for saved in found]
    marked = None
    with contextlib.suppress(KeyError, FileNotFoundError, ValueError):
        saved = json.loads((sweep / entry["marks"]).read_bytes())
        saved["code"] = migrations.history(saved.get("code"), sweep)
        marked = saved if name in (None, saved["player"]["name"]) else None
    if all(matches) and (marked or "marks" not in entry):
        status = "finished"
    else:
        has_begun = any(
            path and (sweep / path).exists() for path in [entry["run"], *entry["matches"]]
        )
        status = "failed" if entry["error"] else "started" if has_begun else "waiting"
    return Cell(entry, rows[-1] if rows else None, matches, marked, status)


def player_name(run: str, iterations: int) -> str:
    """Names a trained cell in its ratings, so that they lapse if it is trained further."""
    return f"{Path(run).name}@{iterations}"


def by_setting(cells: Sequence[Cell]) -> list[list[Cell]]:
    """Groups the cells that differ only in their seed, in the grid's order."""
    pools: dict[str, list[Cell]] = {}
    for cell in cells:
        pools.setdefault(json.dumps(cell.entry["setting"]), []).append(cell)
    return list(pools.values())


def label_of(values: Mapping[str, Any]) -> str:
    """Writes values as `key=value` words, without the keys that have none."""
    words = (f"{key}={value}" for key, value in values.items() if value is not None)
    return " ".join(words) or "the config as it is"
