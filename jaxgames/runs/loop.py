"""The one training loop, which gives every learner resume, metrics, evaluation and a plot."""

import contextlib
import dataclasses
import math
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.agents.base import Agent
from jaxgames.arena.engine import Engine, Session
from jaxgames.arena.match import adapt, match
from jaxgames.arena.openings import draw_openings
from jaxgames.arena.result import MatchResult
from jaxgames.arena.seats import Player
from jaxgames.core import Game
from jaxgames.errors import UsageError
from jaxgames.evaluators import Evaluator, Uniform
from jaxgames.formats.checking import even_games, even_lines
from jaxgames.frozen import repeat
from jaxgames.learners.base import Loader, Recorded
from jaxgames.progress import note, progress_bar
from jaxgames.reports.curve import plot_learning_curve
from jaxgames.runs.cache import use_compilation_cache
from jaxgames.runs.catalogue import agent
from jaxgames.runs.checkpoints import Checkpoints
from jaxgames.runs.config import Config, Source, default_folder, read_config
from jaxgames.runs.folder import claim
from jaxgames.runs.interrupts import deferred_interrupts
from jaxgames.runs.metrics import METRICS, MetricsLog, Row
from jaxgames.runs.snapshots import load, save_snapshot, snapshots_of
from jaxgames.trained import Trained, describe

_TOTALS = ("games", "positions", "evaluations", "seconds")


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished run. It can stand wherever its folder's path can."""

    folder: Path
    config: dict[str, Any] = dataclasses.field(repr=False)  # by dotted key
    metrics: list[Row] = dataclasses.field(repr=False)
    model: Trained = dataclasses.field(repr=False)
    result: MatchResult | None  # of the final match, if there was one
    plot: Path

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    config: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Run:
    """Trains a preset, a TOML file or a mapping of keys. The same call again resumes."""
    checked = read_config(config, overrides)
    folder = default_folder(config, overrides) if out is None else Path(out).expanduser()
    use_compilation_cache()
    trainer = _Trainer(checked, folder, progress)
    with claim(folder, checked):
        model, rows = trainer.run()
        evaluation = checked.plan.evaluation
        result = (
            trainer.play(model, evaluation.final_games, progress)
            if evaluation.final_games
            else None
        )
        plot = folder / "learning-curve.png"
        plot_learning_curve(plot, rows, f"{evaluation.agent} against {evaluation.opponent}", result)
    return Run(folder, checked.values(), rows, model, result, plot)


class _Trainer:
    def __init__(self, config: Config, folder: Path, progress: bool) -> None:
        """Checks all that it can before the folder is touched."""
        self._learner, self._plan = config.learner, config.plan
        self._folder, self._progress = folder, progress
        self._game = config.learner.adapt(config.game)
        self._checkpoints = Checkpoints(folder, self._plan.logging.keep_checkpoints)
        self._key = jax.random.key(self._plan.seed)
        self._start_key = jax.random.fold_in(self._key, 0)
        self._opponent = self._find_player(self._plan.evaluation.opponent)
        loader = Loader(self._find_agent, even_lines, self._read_games, self._load, self._note)
        self._learner = self._learner.prepare(self._game, self._start_key, loader)
        self._game = self._learner.adapt(self._game)
        self._iterations = min(self._plan.iterations, self._learner.final_iteration or 2**31)
        self._resumed_at = 0
        self._check_evaluation()

    def run(self) -> tuple[Trained, list[Row]]:
        """Iterates until a limit is reached, and returns the model and the metrics."""
        with deferred_interrupts() as is_interrupted:
            state, rows = self._start()
            log = MetricsLog(self._folder, rows, self._plan.logging.tensorboard)
            bar = progress_bar("train", self._iterations, self._progress)
            with contextlib.closing(log), bar as report:
                is_last = self._is_finished(rows) or is_interrupted()
                while not is_last:
                    state, row = self._iterate(state, rows)
                    log.append(row)
                    is_last = self._is_finished(rows) or is_interrupted()
                    self._save(state, rows, is_last)
                    report(len(rows), _status(rows, self._iterations))
                    is_last = is_last or (is_interrupted() and self._is_saved(rows))
            if is_interrupted():
                note(
                    f"Stopped after iteration {len(rows)}. The same command resumes {self._folder}."
                )
        return self._learner.model(state).replace(trained_on=describe(self._game)), rows

    def play(self, model: Evaluator, games: int, progress: bool = False) -> MatchResult:
        """A match against the fixed opponent, from the same openings each time."""
        player = agent(self._plan.evaluation.agent, model=model)
        seed, plies = self._plan.seed, self._plan.evaluation.opening_plies
        return match(
            self._game,
            player,
            self._opponent,
            games,
            seed=seed,
            opening_plies=plies,
            progress=progress,
        )

    def _find_player(self, spec: str) -> Player:
        if spec != "untrained":
            return agent(spec)
        model = self._learner.model(self._learner.init(self._game, self._start_key))
        return agent(self._plan.evaluation.agent, model=model)

    def _find_agent(self, spec: str) -> Agent:
        player = self._find_player(spec)
        if isinstance(player, Engine):
            raise UsageError(
                f"training plays on the device, where {spec} cannot; "
                "an outside engine can be the evaluation.opponent"
            )
        return player

    def _read_games(self, path: str, game: Game) -> Iterator[Recorded]:
        with progress_bar("records", None, self._progress) as report:
            for number, recorded in enumerate(even_games(path, game), 1):
                report(number, f"{number:,} games read")
                yield recorded

    def _load(self, source: str) -> Trained:
        # The config names the run's own network, so the user has vouched for that import.
        network = getattr(self._learner, "network", None)
        return load(source, network=getattr(network, "kind", None))

    def _note(self, message: str) -> None:
        if self._progress:
            note(message)

    def _check_evaluation(self) -> None:
        """Finds now what would otherwise fail only after some training."""
        evaluation = self._plan.evaluation
        players = agent(evaluation.agent, model=Uniform()), self._opponent
        game = adapt(self._game, list(players))
        if evaluation.opening_plies is not None:
            draw_openings(game, self._key, 1, evaluation.opening_plies)
        pairs = max(evaluation.games, evaluation.final_games) // 2
        for player in players:
            if isinstance(player, Engine):
                Session(player, game).close()
            else:
                jax.eval_shape(lambda p: p.blank_memory(game, repeat(game.init(), pairs)), player)

    def _start(self) -> tuple[Any, list[Row]]:
        key = self._start_key
        if not self._checkpoints.iterations() and not (self._folder / METRICS).exists():
            state = self._learner.init(self._game, key)
            self._save(state, [], is_due=True)
            return state, []
        state, rows = self._checkpoints.restore(jax.eval_shape(self._learner.init, self._game, key))
        self._resumed_at = len(rows)
        self._note(f"Resuming {self._folder} after iteration {len(rows)}.")
        for iteration, path in snapshots_of(self._folder).items():
            if iteration > len(rows):
                path.unlink()
        save_snapshot(self._folder, len(rows), self._game, self._learner.model(state))
        return state, rows

    def _iterate(self, state: Any, rows: list[Row]) -> tuple[Any, Row]:
        iteration, began = len(rows) + 1, time.perf_counter()
        state, metrics = self._learner.step(
            self._game, jax.random.fold_in(self._key, iteration), state
        )
        metrics = {name: np.asarray(value).item() for name, value in metrics.items()}
        model = self._learner.model(state)
        are_finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(model))
        reals = (value for value in metrics.values() if isinstance(value, float))
        if not (are_finite and all(map(math.isfinite, reals))):
            raise UsageError(
                f"the loss or the weights turned NaN or infinite in iteration {iteration}, which "
                "was not saved; start a new run with a lower optimizer.learning_rate"
            )
        row: Row = {"iteration": iteration, **metrics, "seconds": time.perf_counter() - began}
        for name in _TOTALS:
            row[name] = row.get(name, 0) + (rows[-1][name] if rows else 0)
        evaluation = self._plan.evaluation
        if evaluation.every and iteration % evaluation.every == 0:
            result = self.play(model, evaluation.games)
            row |= {
                "score": result.score,
                "score_low": result.score_low,
                "score_high": result.score_high,
            }
        return state, row

    def _save(self, state: Any, rows: list[Row], is_due: bool) -> None:
        logging, iteration = self._plan.logging, len(rows)
        is_due = is_due or iteration % logging.checkpoint_every == 0
        if is_due or iteration % logging.snapshot_every == 0:
            save_snapshot(self._folder, iteration, self._game, self._learner.model(state))
        if is_due:
            kept = self._checkpoints.iterations()
            self._checkpoints.save(state, rows)
            # A snapshot that only went with a checkpoint goes when the checkpoint does.
            # The one that the run last stopped at may be in use, and stays.
            for dropped in set(kept) - {self._resumed_at, *self._checkpoints.iterations()}:
                if dropped % logging.snapshot_every and dropped in snapshots_of(self._folder):
                    snapshots_of(self._folder)[dropped].unlink()

    def _is_saved(self, rows: list[Row]) -> bool:
        return len(rows) in self._checkpoints.iterations()

    def _is_finished(self, rows: list[Row]) -> bool:
        plan = self._plan
        limits = {
            "iteration": self._iterations,
            "seconds": plan.max_seconds,
            "evaluations": plan.max_evaluations,
        }
        return bool(rows) and any(0 < limit <= rows[-1][name] for name, limit in limits.items())


def _status(rows: list[Row], iterations: int) -> str:
    last, scores = rows[-1], [row["score"] for row in rows if "score" in row]
    accuracy = last.get("held_out_accuracy")
    parts = [
        f"{len(rows)}/{iterations}",
        last.get("stage"),
        last["games"] and f"{last['games']:,} games",
        last["loss"] is not None and f"loss {last['loss']:.3f}",
        accuracy is not None and f"{accuracy:.1%} of held-out moves",
        scores and f"score {scores[-1]:.0%}",
    ]
    return ", ".join(part for part in parts if part)
