"""The one training loop, which gives every learner resume, metrics, evaluation and a plot."""

import contextlib
import dataclasses
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxgames.arena.result import MatchResult
from jaxgames.base import hosts
from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.devices import warn_of_an_idle_gpu
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import note, progress_bar
from jaxgames.runs.config import Source, default_folder, dotted, read_config, refuse_in_vain
from jaxgames.runs.curve import plot_learning_curve
from jaxgames.runs.interrupts import deferred_interrupts
from jaxgames.runs.iterations import Callback, iterate
from jaxgames.runs.metrics import Row
from jaxgames.runs.prepared import PreparedRun
from jaxgames.runs.resuming import beginnings, check_code, note_kept
from jaxgames.runs.stored import read_marker
from jaxgames.runs.writer import RunWriter
from jaxgames.storage.provenance import OnChange
from jaxgames.storage.traces import Tracer

_PLOT = "learning-curve.png"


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
        exact: With `evaluation.solved`, the model's `best_moves` and `value_error`.
    """

    folder: Path
    config: dict[str, Any] = dataclasses.field(repr=False)
    metrics: list[Row] = dataclasses.field(repr=False)
    model: Any = dataclasses.field(repr=False)
    result: MatchResult | None
    plot: Path
    exact: dict[str, float] | None = None

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    config: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    callbacks: Sequence[Callback] = (),
    changed_code: OnChange = "refuse",
    trust: bool = False,
) -> Run:
    """Trains a model, with checkpoints, snapshots, metrics and a closing match.

    The same call again resumes, with the defaults that the run began with. Under
    `jax.distributed`, every process makes this call, and only the first runs the callbacks and
    gets a `result`.

    Args:
        config: A preset's name, a TOML file, or a mapping of keys.
        overrides: More keys, dotted or nested. A value may be an object: a game, a learner, an
            agent, a Flax module, a function or an optax optimiser.
        out: The run's folder. By default it is under runs/, named after the config and overrides.
        progress: Whether to show progress on standard error.
        callbacks: Each is called as `f(iteration, metrics, model)` after every iteration. If one
            returns True, the run is saved and ends as if it had reached its limit.
        changed_code: If code, a model or records that the run has used have changed: `continue`
            goes on with the new ones, and `restart` sets the earlier work aside.
        trust: Whether the config.toml of a run, given as `config`, may import code and start
            programs.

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
    overrides = overrides or {}
    check_code(config, dotted(overrides), trust)
    folder = default_folder(config, overrides) if out is None else Path(out).expanduser()
    marker = read_marker(folder)
    checked = read_config(config, overrides, *beginnings(config, folder, marker))
    progress = progress and hosts.is_leader()
    if "defaults" not in marker:
        refuse_in_vain(checked.in_vain(overrides))
    elif hosts.is_leader():
        note_kept(checked, config, overrides, folder)
    use_compilation_cache()
    warn_of_an_idle_gpu()
    prepared = PreparedRun(checked, progress)
    if prepared.iterations < (final := prepared.learner.final_iteration or 0):
        warnings.warn(
            f"iterations={prepared.iterations} stops this run before its last stage ends, "
            f"at {final}",
            stacklevel=2,
        )
    with contextlib.ExitStack() as held:
        held.enter_context((code := prepared.code(Tracer())).running())
        writer = RunWriter(prepared, folder, held, code, changed_code)
        with deferred_interrupts() as is_interrupted:
            with progress_bar("train", prepared.iterations, prepared.progress) as report:
                model = iterate(prepared, writer, is_interrupted, report, callbacks)
            is_stopped = hosts.anyone(is_interrupted())
            if is_stopped and hosts.is_leader():
                last = len(writer.rows)
                note(f"Stopped after iteration {last}. The same command resumes {folder}.")
        if is_stopped:  # by a signal to another process
            raise KeyboardInterrupt
        games = (
            prepared.plan.evaluation.final_games if hosts.is_leader() and prepared.opponent else 0
        )
        with writer.times.spending("rating"):
            result = prepared.play(model, games, prepared.progress) if games else None
            exact = prepared.mark(model) if hosts.is_leader() else {}
        writer.save_times()
        hosts.by_leader(lambda: plot_run(prepared, folder, writer.rows, result))
    return Run(folder, checked.values(), writer.rows, model, result, folder / _PLOT, exact or None)


def plot_run(
    prepared: PreparedRun, folder: Path, rows: list[Row], result: MatchResult | None
) -> None:
    """Writes the learning curve."""
    evaluation = prepared.plan.evaluation
    plot_learning_curve(
        folder / _PLOT, rows, f"{evaluation.agent} against {evaluation.opponent}", result
    )
