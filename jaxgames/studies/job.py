"""One cell's work, wherever it runs: train if there is a config, and then meet each opponent."""

import contextlib
import dataclasses
import hashlib
import json
import shutil
import threading
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxgames.arena.cached import kept_match, untied
from jaxgames.arena.players import Player, agent
from jaxgames.arena.saving import describe_player, read_match, signature
from jaxgames.base.errors import UsageError
from jaxgames.base.files import PARTIAL, set_aside, write_atomically
from jaxgames.base.memory import release_programs_if_crowded
from jaxgames.base.provenance import Code
from jaxgames.games.registry import spec_of
from jaxgames.runs.config import folder_name
from jaxgames.runs.folder import changed_since
from jaxgames.runs.iterations import iterate
from jaxgames.runs.loop import plot_run
from jaxgames.runs.metrics import read_metrics
from jaxgames.runs.prepared import PreparedRun
from jaxgames.runs.writer import RunWriter
from jaxgames.solver.truth import SOLVER, SolvedConfig
from jaxgames.studies.cells import Entry, player_name, read_cell
from jaxgames.studies.trials import Trial

OLD = "old"  # the folder of what has been set aside

_DRAWING = threading.Lock()  # matplotlib's settings are global


class StoppedError(Exception):
    """The sweep was asked to stop. The cell has saved what it could."""


@dataclasses.dataclass(frozen=True)
class Job:
    """Running it again does only what is left. Paths in a sweep's folder are relative to it."""

    sweep: Path
    name: str
    cell: Trial
    opponents: dict[str, Player]
    matches: list[str]  # a folder for each opponent
    marks: str | None  # the file of its exact measures
    code: Code  # found here, since a cluster's job does not see the user's script
    match_codes: list[Code]

    @classmethod
    def of(cls, sweep: Path, cell: Trial, opponents: dict[str, Player], name: str | None) -> "Job":
        """`name` is what an earlier grid, with other keys, may have called the cell."""
        name = name or f"{folder_name(cell.label.replace(' ', '-'))}-{cell.identity}"
        matches = [
            f"matches/{name}/{signature(opponent, cell.terms)}" for opponent in opponents.values()
        ]
        marks = f"matches/{name}/{_signature_of(cell.solved)}.json" if cell.solved.solved else None
        codes = [cell.code(opponent) for opponent in opponents.values()]
        return cls(sweep, name, cell, opponents, matches, marks, cell.code(), codes)

    @property
    def label(self) -> str:
        """The cell's."""
        return self.cell.label

    @property
    def run(self) -> str | None:
        """The folder of its training."""
        return f"runs/{self.name}" if self.cell.config else None

    def entry(self) -> Entry:
        """What sweep.json says of it."""
        return {
            "label": self.cell.label,
            "setting": {key: value for key, value in self.cell.values.items() if key != "seed"},
            "game": spec_of(self.cell.game),
            "run": self.run,
            "matches": self.matches,
            "error": None,
        } | ({"marks": self.marks} if self.marks else {})

    def outdated(self) -> dict[str, list[str]]:
        """Its files and folders that older code has made, with the files that have changed."""
        cell = read_cell(self.sweep, self.entry())
        found = {str(self.marks): self.code.changes((cell.marked or {}).get("code"))}
        for match, saved, code in zip(self.matches, cell.matches, self.match_codes, strict=True):
            found[match] = code.changes(saved and saved.header.get("code"))
        if self.run:
            found[self.run] = changed_since(self.sweep / self.run, self.code)
        return {path: files for path, files in found.items() if files}

    def take_over_shorter_run(self, siblings: Sequence[Path]) -> None:
        """Starts from a copy of the same training with lower limits, which saves doing it again."""
        config, folder = self.cell.config, self.sweep / str(self.run)
        if config is None or folder.exists():
            return
        rows = {
            run: read_metrics(run)
            for run in siblings
            if run.exists() and not changed_since(run, self.code)
        }
        shorter = [run for run in rows if not any(map(config.plan.stops_after, rows[run][:-1]))]
        if shorter:
            partial = folder.with_name(folder.name + PARTIAL)
            shutil.rmtree(partial, ignore_errors=True)
            shutil.copytree(max(shorter, key=lambda run: len(rows[run])), partial)
            partial.rename(folder)

    def work(self, should_stop: Callable[[], bool], tell: Callable[[str], None]) -> str | None:
        """Returns why it failed, if it did."""

        release_programs_if_crowded()
        try:
            name, player = self.label, self.cell.player
            with contextlib.ExitStack() as held:
                if self.cell.config and self.run:
                    prepared, writer = self.open(held)
                    model = iterate(
                        prepared, writer, should_stop, lambda done, remark: tell(remark)
                    )
                    if should_stop():
                        raise StoppedError
                    with _DRAWING:
                        plot_run(prepared, self.sweep / self.run, writer.rows, None)
                    name = player_name(self.run, len(writer.rows))
                    player = agent(prepared.plan.evaluation.agent, model=model)
                    held.callback(writer.save_times)
                    held.enter_context(writer.times.spending("rating"))
                assert player is not None
                self._rate(name, player, should_stop, tell)
        except StoppedError:
            raise
        except UsageError as error:
            return str(error)
        except Exception as error:  # such as a fault in a user's own network
            log = self.sweep / "errors" / f"{self.name}.txt"
            write_atomically(log, traceback.format_exc())
            return f"{type(error).__name__}: {str(error).partition(chr(10))[0]} (see {log})"
        return None

    def open(self, held: contextlib.ExitStack) -> tuple[PreparedRun, RunWriter]:
        """Its run. The sweep has already asked the user about any change of code."""
        assert self.cell.config
        prepared, folder = PreparedRun(self.cell.config, progress=False), self.sweep / str(self.run)
        return prepared, RunWriter(prepared, folder, held, self.code, "continue")

    def _rate(
        self,
        name: str,
        player: Player,
        should_stop: Callable[[], bool],
        tell: Callable[[str], None],
    ) -> None:
        def report_games(done: float, remark: str) -> None:
            if should_stop() and done < cell.terms.games:
                raise StoppedError
            tell(remark)

        cell, described = self.cell, describe_player(name, player)
        for match, opponent, code in zip(
            self.matches, self.opponents.items(), self.match_codes, strict=True
        ):
            saved = read_match(folder := self.sweep / match)
            if saved and self.run and _who(saved.player) != _who(described):
                set_aside(folder, self.sweep / OLD / Path(match).parent)
            kept_match(
                folder, cell.game, ((name, player), opponent), cell.terms, report_games, code
            )
        if solved := cell.solved.positions(player.adapt(cell.game), progress=False):
            marks = solved._marks(untied(player))._asdict()  # type: ignore[arg-type]
            content = {"player": described, "code": self.code.record()}
            content |= {key: each.round(6).tolist() for key, each in marks.items()}
            write_atomically(self.sweep / str(self.marks), json.dumps(content))


def _who(player: dict[str, Any]) -> tuple[str, str]:
    """A run that was trained anew may have the old one's name, but not its weights."""
    return player["name"], player["evaluator"]


def _signature_of(solved: SolvedConfig) -> str:
    path = Path(solved.solved).expanduser()
    content = None if solved.solved == SOLVER else hashlib.sha256(path.read_bytes()).hexdigest()
    return signature(solved, content)
