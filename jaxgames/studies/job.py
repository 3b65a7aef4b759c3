"""One cell's work, wherever it runs: train if there is a config, and then meet each opponent."""

import contextlib
import dataclasses
import shutil
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import submitit

from jaxgames.arena.cached import kept_match, signature
from jaxgames.arena.players import Player, agent
from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.errors import UsageError
from jaxgames.base.files import PARTIAL, write_atomically
from jaxgames.base.memory import release_programs_if_crowded
from jaxgames.base.progress import progress_bar
from jaxgames.games.registry import spec_of
from jaxgames.runs.config import Config, folder_name
from jaxgames.runs.loop import iterate, plot_run
from jaxgames.runs.metrics import read_metrics
from jaxgames.runs.prepared import PreparedRun
from jaxgames.runs.writer import RunWriter
from jaxgames.studies.standings import Entry, matches_of, player_name
from jaxgames.studies.trials import Trial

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

    @classmethod
    def of(cls, sweep: Path, cell: Trial, opponents: dict[str, Player]) -> "Job":
        """The cell keeps the name that an earlier grid, with other keys, may have given it."""
        earlier = (path.name for path in sorted(sweep.glob(f"*/*-{cell.identity}")))
        name = next(earlier, f"{folder_name(cell.label.replace(' ', '-'))}-{cell.identity}")
        matches = [
            f"matches/{name}/{signature(opponent, cell.terms)}" for opponent in opponents.values()
        ]
        return cls(sweep, name, cell, opponents, matches)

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
        }

    def take_over_shorter_run(self) -> None:
        """Starts from a copy of the same training with lower limits, which saves doing it again."""
        config, folder = self.cell.config, self.sweep / str(self.run)
        if config is None or folder.exists():
            return
        siblings = self.sweep.glob(f"runs/*-{self.cell.identity.partition('-')[0]}-{'?' * 6}")
        rows = {sibling: read_metrics(sibling) for sibling in sorted(siblings)}
        shorter = [run for run in rows if not any(map(config.plan.stops_after, rows[run][:-1]))]
        if shorter:
            partial = folder.with_name(folder.name + PARTIAL)
            shutil.rmtree(partial, ignore_errors=True)
            shutil.copytree(max(shorter, key=lambda run: len(rows[run])), partial)
            partial.rename(folder)

    def work(
        self,
        should_stop: Callable[[], bool] = lambda: False,
        tell: Callable[[str], None] = lambda remark: None,
    ) -> str | None:
        """Returns why it failed, if it did."""

        def report_games(done: float, remark: str) -> None:
            if should_stop() and done < self.cell.terms.games:
                raise StoppedError
            tell(remark)

        release_programs_if_crowded()
        try:
            name, player = self.cell.label, self.cell.player
            if self.cell.config and self.run:
                player = self._train(self.cell.config, should_stop, tell)
                name = player_name(self.sweep, self.run)
            assert player is not None
            played = matches_of(self.sweep, self.entry())
            for match, opponent, saved in zip(
                self.matches, self.opponents.items(), played, strict=True
            ):
                if not saved:
                    shutil.rmtree(self.sweep / match, ignore_errors=True)
                players = (name, player), opponent
                kept_match(
                    self.sweep / match, self.cell.game, players, self.cell.terms, report_games
                )
        except StoppedError:
            raise
        except UsageError as error:
            return str(error)
        except Exception as error:  # such as a fault in a user's own network
            log = self.sweep / "errors" / f"{self.name}.txt"
            write_atomically(log, traceback.format_exc())
            return f"{type(error).__name__}: {str(error).partition(chr(10))[0]} (see {log})"
        return None

    def __call__(self) -> str | None:
        """As a job of a cluster, with all the devices that it was given."""
        use_compilation_cache()
        with progress_bar(self.cell.label, None) as report:
            return self.work(tell=lambda remark: report(0, remark))

    def checkpoint(self) -> Any:
        """What submitit queues again when the job is pre-empted or out of time: the same."""
        return submitit.helpers.DelayedSubmission(self)

    def _train(
        self,
        config: Config,
        should_stop: Callable[[], bool],
        tell: Callable[[str], None],
    ) -> Player:
        prepared, folder = PreparedRun(config, progress=False), self.sweep / str(self.run)
        with contextlib.ExitStack() as held:
            writer = RunWriter(prepared, folder, held)
            model = iterate(prepared, writer, should_stop, lambda done, remark: tell(remark))
            if should_stop():
                raise StoppedError
            with _DRAWING:
                plot_run(prepared, folder, writer.rows, None)
        player: Player = agent(config.plan.evaluation.agent, model=model)
        return player
