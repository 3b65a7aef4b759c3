"""The one training loop, which gives every learner resume, metrics, evaluation and a plot."""

import contextlib
import dataclasses
import math
import os
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.arena.result import MatchResult
from jaxgames.base import hosts
from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.devices import Devices
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import Report, note, progress_bar
from jaxgames.evaluators.trained import Trained, describe
from jaxgames.runs.config import Source, default_folder, read_config
from jaxgames.runs.curve import plot_learning_curve
from jaxgames.runs.interrupts import deferred_interrupts
from jaxgames.runs.metrics import Row
from jaxgames.runs.prepared import PreparedRun
from jaxgames.runs.writer import RunWriter

_TOTALS = ("games", "positions", "evaluations", "seconds")
_PLOT = "learning-curve.png"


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
    """Trains a preset, a TOML file or a mapping of keys. The same call again resumes.

    Under `jax.distributed`, every process makes this call, and only the first gets a `result`.
    """
    checked = read_config(config, overrides)
    folder = default_folder(config, overrides) if out is None else Path(out).expanduser()
    use_compilation_cache()
    setup = PreparedRun(checked, Devices.all(), progress and hosts.is_leader())
    if setup.iterations < (final := setup.learner.final_iteration or 0):
        warnings.warn(
            f"iterations={setup.iterations} stops this run before its last stage ends, at {final}",
            stacklevel=2,
        )
    with contextlib.ExitStack() as held:
        writer = RunWriter(setup, folder, held)
        with deferred_interrupts() as is_interrupted:
            with progress_bar("train", setup.iterations, setup.progress) as report:
                model = iterate(setup, writer, is_interrupted, report)
            is_stopped = hosts.anyone(is_interrupted())
            if is_stopped and hosts.is_leader():
                last = len(writer.rows)
                note(f"Stopped after iteration {last}. The same command resumes {folder}.")
        if is_stopped:  # by a signal to another process
            raise KeyboardInterrupt
        games = setup.plan.evaluation.final_games if hosts.is_leader() else 0
        result = setup.play(model, games, setup.progress) if games else None
        hosts.by_leader(lambda: plot_run(setup, folder, writer.rows, result))
    return Run(folder, checked.values(), writer.rows, model, result, folder / _PLOT)


def iterate(
    setup: PreparedRun, writer: RunWriter, should_stop: Callable[[], bool], report: Report
) -> Trained:
    """Trains until a limit is reached or `should_stop` says so, and returns the model."""
    state, rows = writer.start(), writer.rows

    def is_over() -> bool:
        # Each host has its own clock, so the leader's decides.
        is_finished = len(rows) >= setup.iterations or any(map(setup.plan.stops_after, rows[-1:]))
        return hosts.anyone(should_stop() or (hosts.is_leader() and is_finished))

    is_last = is_over()
    while not is_last:
        state, row = _step(setup, state, rows)
        writer.append(row)
        is_last = is_over()
        writer.save(state, is_last)
        report(len(rows), _status(rows, setup.iterations))
        is_last = is_last or (writer.is_saved and is_over())
    return _model(setup, state).replace(trained_on=describe(setup.game))


def plot_run(setup: PreparedRun, folder: Path, rows: list[Row], result: MatchResult | None) -> None:
    """Writes the learning curve."""
    evaluation = setup.plan.evaluation
    plot_learning_curve(
        folder / _PLOT, rows, f"{evaluation.agent} against {evaluation.opponent}", result
    )


def _step(setup: PreparedRun, state: Any, rows: list[Row]) -> tuple[Any, Row]:
    iteration, began = len(rows) + 1, time.perf_counter()
    state, metrics = setup.learner.step(setup.game, setup.key(iteration), state)
    metrics = {name: np.asarray(value).item() for name, value in metrics.items()}
    model = _model(setup, state)
    are_finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(model))
    reals = (value for value in metrics.values() if isinstance(value, float))
    if not (are_finite and all(map(math.isfinite, reals))):
        section = f"{metrics['stage']}." if "stage" in metrics else ""
        raise UsageError(
            f"the loss or the weights turned NaN or infinite in iteration {iteration}, which "
            f"was not saved; start a new run with a lower {section}optimizer.learning_rate"
        )
    row: Row = {"iteration": iteration, **metrics, "seconds": time.perf_counter() - began}
    for name in _TOTALS:
        row[name] = row.get(name, 0) + (rows[-1][name] if rows else 0)

    def scores() -> Row:
        result = setup.play(model, setup.plan.evaluation.games)
        return {name: getattr(result, name) for name in ("score", "score_low", "score_high")}

    every = setup.plan.evaluation.every
    return state, row | (hosts.by_leader(scores) if every and iteration % every == 0 else {})


def _model(setup: PreparedRun, state: Any) -> Trained:
    """On this host's default device, where matches are played."""
    model = setup.learner.model(state)
    arrays = (leaf for leaf in jax.tree.leaves(model) if isinstance(leaf, jax.Array))
    is_spread = any(len(array.devices()) > 1 for array in arrays)
    return jax.device_put(jax.device_get(model)) if is_spread else model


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
