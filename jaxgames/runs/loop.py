"""The one training loop, which gives every learner resume, metrics, evaluation and a plot."""

import contextlib
import dataclasses
import math
import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.arena.result import MatchResult
from jaxgames.base import hosts
from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import Report, note, progress_bar
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.trained import Trained, describe_game
from jaxgames.learners import contract
from jaxgames.runs.config import Source, default_folder, read_config
from jaxgames.runs.curve import plot_learning_curve
from jaxgames.runs.interrupts import deferred_interrupts
from jaxgames.runs.metrics import Row
from jaxgames.runs.prepared import PreparedRun
from jaxgames.runs.writer import RunWriter

_TOTALS = ("games", "positions", "evaluations", "seconds")
_PLOT = "learning-curve.png"

Callback = Callable[[int, Row, Evaluator], Any]


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished run. It can stand wherever its folder's path can.

    Attributes:
        folder: Where it is stored.
        config: Every key, dotted, with its value.
        metrics: A dict for each iteration.
        model: What was learnt, as an evaluator.
        result: That of the closing match, if there was one.
        plot: The learning curve's file.
    """

    folder: Path
    config: dict[str, Any] = dataclasses.field(repr=False)
    metrics: list[Row] = dataclasses.field(repr=False)
    model: Any = dataclasses.field(repr=False)
    result: MatchResult | None
    plot: Path

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    config: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    callbacks: Sequence[Callback] = (),
) -> Run:
    """Trains a model, with checkpoints, snapshots, metrics and a closing match.

    The same call again resumes. Under `jax.distributed`, every process makes this call, and only
    the first runs the callbacks and gets a `result`.

    Args:
        config: A preset's name, a TOML file, or a mapping of keys.
        overrides: More keys, dotted or nested. A value may be an object: a game, a learner, an
            agent, a Flax module, a function or an optax optimiser.
        out: The run's folder. By default it is under runs/, named after the config and overrides.
        progress: Whether to show progress on standard error.
        callbacks: Each is called as `f(iteration, metrics, model)` after every iteration. If one
            returns True, the run is saved and ends as if it had reached its limit.

    Returns:
        The run.

    Example:
        ```python
        run = jaxgames.train("nogo", {"seed": 1, "network": MyModule(width=64)})
        print(run.result)
        ```
    """
    if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
        raise UsageError("callbacks should be a list of functions of (iteration, metrics, model)")
    checked = read_config(config, overrides)
    folder = default_folder(config, overrides) if out is None else Path(out).expanduser()
    use_compilation_cache()
    prepared = PreparedRun(checked, progress and hosts.is_leader())
    if prepared.iterations < (final := prepared.learner.final_iteration or 0):
        warnings.warn(
            f"iterations={prepared.iterations} stops this run before its last stage ends, "
            f"at {final}",
            stacklevel=2,
        )
    with contextlib.ExitStack() as held:
        writer = RunWriter(prepared, folder, held)
        with deferred_interrupts() as is_interrupted:
            with progress_bar("train", prepared.iterations, prepared.progress) as report:
                model = iterate(prepared, writer, is_interrupted, report, callbacks)
            is_stopped = hosts.anyone(is_interrupted())
            if is_stopped and hosts.is_leader():
                last = len(writer.rows)
                note(f"Stopped after iteration {last}. The same command resumes {folder}.")
        if is_stopped:  # by a signal to another process
            raise KeyboardInterrupt
        games = prepared.plan.evaluation.final_games if hosts.is_leader() else 0
        result = prepared.play(model, games, prepared.progress) if games else None
        hosts.by_leader(lambda: plot_run(prepared, folder, writer.rows, result))
    return Run(folder, checked.values(), writer.rows, model, result, folder / _PLOT)


def iterate(
    prepared: PreparedRun,
    writer: RunWriter,
    should_stop: Callable[[], bool],
    report: Report,
    callbacks: Sequence[Callback] = (),
) -> Evaluator:
    """Trains until a limit, `should_stop` or a callback ends it, and returns the model."""
    state, rows = writer.start(), writer.rows

    def is_over() -> bool:
        # Each host has its own clock, so the leader's decides.
        is_finished = len(rows) >= prepared.iterations or any(
            map(prepared.plan.stops_after, rows[-1:])
        )
        return hosts.anyone(should_stop() or (hosts.is_leader() and is_finished))

    def is_called_off(row: Row) -> bool:
        model = _model(prepared, state)
        listeners = callbacks if hosts.is_leader() else ()
        answers = [callback(len(rows), dict(row), model) for callback in listeners]
        # Only True counts, so that a callback may return whatever its logger does.
        return hosts.anyone(any(_is_true(a) for a in answers))

    is_last, layout = is_over(), contract.layout_of(prepared.learner, state)
    while not is_last:
        state, row = _step(prepared, state, rows)
        if not rows and (change := contract.change_in(prepared.learner, layout, state)):
            warnings.warn(change, stacklevel=1)
        writer.append(row)
        is_last = is_over()
        writer.save(state, is_last)
        report(len(rows), _status(rows, prepared.iterations))
        if callbacks and is_called_off(row):
            if not writer.is_saved:
                writer.save(state, is_due=True)
            break
        is_last = is_last or (writer.is_saved and is_over())
    return _model(prepared, state)


def plot_run(
    prepared: PreparedRun, folder: Path, rows: list[Row], result: MatchResult | None
) -> None:
    """Writes the learning curve."""
    evaluation = prepared.plan.evaluation
    plot_learning_curve(
        folder / _PLOT, rows, f"{evaluation.agent} against {evaluation.opponent}", result
    )


def _step(prepared: PreparedRun, state: Any, rows: list[Row]) -> tuple[Any, Row]:
    iteration, began = len(rows) + 1, time.perf_counter()
    returned = prepared.learner.step(prepared.game, prepared.key(iteration), state)
    state, metrics = contract.checked_step(prepared.learner, returned)
    model = _model(prepared, state)
    are_finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(model))
    reals = (value for value in metrics.values() if isinstance(value, float))
    if not (are_finite and all(map(math.isfinite, reals))):
        section = f"{metrics['stage']}." if "stage" in metrics else ""
        raise UsageError(
            f"the loss or the weights turned NaN or infinite in iteration {iteration}, which "
            f"was not saved; start a new run with a lower {section}optimizer.learning_rate"
        )
    own = {"iteration": iteration, "seconds": time.perf_counter() - began}
    row: Row = {"iteration": iteration} | metrics | own  # no metric may pass for the loop's own
    for name in _TOTALS:
        row[name] = row.get(name, 0) + (rows[-1][name] if rows else 0)

    def scores() -> Row:
        result = prepared.play(model, prepared.plan.evaluation.games)
        return {name: getattr(result, name) for name in ("score", "score_low", "score_high")}

    every = prepared.plan.evaluation.every
    return state, row | (hosts.by_leader(scores) if every and iteration % every == 0 else {})


def _model(prepared: PreparedRun, state: Any) -> Evaluator:
    """On this host's default device, where matches are played."""
    model = contract.checked_model(prepared.learner, state)
    if isinstance(model, Trained):
        model = model.replace(trained_on=describe_game(prepared.game))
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


def _is_true(answer: Any) -> bool:
    is_flag = isinstance(answer, bool | np.bool | jax.Array) and np.asarray(answer).dtype == bool
    return is_flag and bool(answer)
