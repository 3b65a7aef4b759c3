"""One cell's work, wherever it runs: train if there is a config, and then meet each opponent."""

import contextlib
import dataclasses
import hashlib
import json
import shutil
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxgames.arena.cached import kept_match
from jaxgames.arena.code import code_of
from jaxgames.arena.players import Player, untied
from jaxgames.arena.saving import MATCH, describe_player, read_match, stored_under
from jaxgames.base import inputs
from jaxgames.base.errors import UsageError
from jaxgames.base.files import PARTIAL, set_aside, write_atomically
from jaxgames.base.memory import release_programs_if_crowded
from jaxgames.games.registry import spec_of
from jaxgames.runs.iterations import iterate
from jaxgames.runs.loop import plot_run
from jaxgames.runs.metrics import read_metrics
from jaxgames.runs.prepared import PreparedRun
from jaxgames.runs.stored import MARKER, code_history
from jaxgames.runs.writer import RunWriter
from jaxgames.solver.truth import SOLVER, SolvedConfig
from jaxgames.storage.provenance import History, Provenance
from jaxgames.storage.traces import Tracer
from jaxgames.studies.cells import Entry, player_name, read_cell
from jaxgames.studies.trials import Design, Trial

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
    match_codes: list[Provenance]  # found here, since a cluster's job does not see the script
    working_folder: Path | None

    @classmethod
    def of(cls, sweep: Path, name: str, cell: Trial, design: Design, tracer: Tracer) -> "Job":
        """Makes the job of a cell whose folders have this `name`."""
        folder, opponents = sweep / "matches" / name, design.opponents.values()
        places = (stored_under(folder, opponent, cell.terms) for opponent in opponents)
        matches, marks = [f"matches/{name}/{place.name}" for place in places], None
        if cell.solved.solved:
            with inputs.reading(design.working_folder):
                place = stored_under(folder, cell.solved, _content(cell.solved), suffix=".json")
            marks = f"matches/{name}/{place.name}"
        own = dataclasses.replace(cell.code, inputs={})  # a match knows a model by its weights
        codes = [own | code_of(cell.game, [each], tracer, "opponent") for each in opponents]
        return cls(
            sweep, name, cell, design.opponents, matches, marks, codes, design.working_folder
        )

    @property
    def label(self) -> str:
        """The cell's."""
        return self.cell.label

    @property
    def run(self) -> str | None:
        """The folder of its training."""
        return f"runs/{self.name}" if self.cell.config else None

    def entry(self) -> Entry:
        """Returns what sweep.json says of the job."""
        return {
            "label": self.cell.label,
            "setting": {key: value for key, value in self.cell.values.items() if key != "seed"},
            "game": spec_of(self.cell.game),
            "run": self.run,
            "matches": self.matches,
            "error": None,
        } | ({"marks": self.marks} if self.marks else {})

    def outdated(self) -> dict[str, list[str]]:
        """Returns its files and folders that other code or inputs made, with what has changed."""
        found = {path: code.changes(history) for path, _, code, history in self._versions()}
        if changes := found.get(str(self.run)):  # its ratings go with it
            paths = (path for path in [*self.matches, self.marks] if path)
            found |= {path: changes for path in paths if (self.sweep / path).exists()}
        return {path: changes for path, changes in found.items() if changes}

    def catch_up(self) -> None:
        """Records today's traces beside finished work, so that the next edit shows."""
        for path, file, code, history in self._versions():
            with contextlib.suppress(FileNotFoundError, ValueError):  # which the job makes again
                code.catch_up(self.sweep / path / file, history)

    def _versions(self) -> Iterator[tuple[str, str, Provenance, History]]:
        """Yields each part's path, the file there that has its history, and both versions."""
        codes = {
            path: (MATCH, code) for path, code in zip(self.matches, self.match_codes, strict=True)
        }
        codes |= {str(self.marks): ("", self.cell.code), str(self.run): (MARKER, self.cell.code)}
        if any(code.sources or code.inputs for _, code in codes.values()):
            for path, history in read_cell(self.sweep, self.entry()).histories(self.sweep).items():
                yield path, *codes[path], history

    def take_over_shorter_run(self, siblings: Sequence[Path]) -> None:
        """Starts from a copy of the same training with lower limits, which saves doing it again."""
        config, folder = self.cell.config, self.sweep / str(self.run)
        if config is None or folder.exists():
            return
        rows = {
            run: read_metrics(run)
            for run in siblings
            if run.exists() and not self.cell.code.changes(code_history(run))
        }
        shorter = [run for run in rows if not any(map(config.plan.stops_after, rows[run][:-1]))]
        if shorter:
            partial = folder.with_name(folder.name + PARTIAL)
            shutil.rmtree(partial, ignore_errors=True)
            longest = max(shorter, key=lambda run: len(rows[run]))
            shutil.copytree(longest, partial, ignore=shutil.ignore_patterns("code"))
            partial.rename(folder)

    def work(self, should_stop: Callable[[], bool], tell: Callable[[str], None]) -> str | None:
        """Returns why it failed, if it did."""

        release_programs_if_crowded()
        try:
            name, player = self.label, self.cell.player
            with contextlib.ExitStack() as held, self.cell.code.running():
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
                    player = prepared.config.player(prepared.plan.evaluation.agent, model)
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
        """Opens its run. The sweep has already asked the user about any change of code."""
        assert self.cell.config
        prepared, folder = PreparedRun(self.cell.config, progress=False), self.sweep / str(self.run)
        code, now = self.cell.code, prepared.inputs.digests
        if changed := [name for name in now if code.inputs.get(name, now[name]) != now[name]]:
            raise UsageError(f"{', '.join(changed)} changed while the sweep was running")
        return prepared, RunWriter(prepared, folder, held, code, "continue")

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
        with inputs.reading(self.working_folder):
            solved = cell.solved.positions(player.adapt(cell.game), progress=False)
        if solved:
            marks = solved._accuracy(untied(player))._asdict()  # type: ignore[arg-type]
            content = {"player": described, "code": cell.code.added_to([])}
            content |= {key: each.round(6).tolist() for key, each in marks.items()}
            write_atomically(self.sweep / str(self.marks), json.dumps(content))


def _who(player: dict[str, Any]) -> tuple[str, str]:
    """Identifies a player by its weights too, since a run trained anew may have the old name."""
    return player["name"], player["evaluator"]


def _content(solved: SolvedConfig) -> str | None:
    is_file = solved.solved != SOLVER
    return hashlib.sha256(inputs.find(solved.solved).read_bytes()).hexdigest() if is_file else None
