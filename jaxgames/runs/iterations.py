"""A run from one iteration to the next: its metrics and costs, its checks, and when it ends."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from jaxgames.base import hosts
from jaxgames.base.devices import describe_devices
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import Report
from jaxgames.evaluators.base import Evaluator
from jaxgames.learners import contract
from jaxgames.networks.flops import evaluation_flops, update_flops
from jaxgames.runs.metrics import Row
from jaxgames.runs.prepared import PreparedRun
from jaxgames.runs.times import Stopwatch
from jaxgames.runs.writer import RunWriter
from jaxgames.training.optimizer import Optimizer

_TOTALS = ("games", "positions", "evaluations", "seconds")
_MOST_DEAD, _DEAD_FOR = 0.2, 5  # a share of the units, and iterations
_CONSTANT_FOR = 2  # iterations

Callback = Callable[[int, Row, Evaluator], Any]


def iterate(
    prepared: PreparedRun,
    writer: RunWriter,
    should_stop: Callable[[], bool],
    report: Report,
    callbacks: Sequence[Callback] = (),
) -> Evaluator:
    """Trains until a limit, `should_stop` or a callback ends it, and returns the model."""
    training = Training(prepared, writer, should_stop, report, callbacks)
    while not training.is_over:
        with (watch := Stopwatch()).running():
            returned = prepared.learner.step(prepared.game, training.key, training.state)
            jax.block_until_ready(returned)
        training.advance(returned, watch.seconds, watch.compiling)
    return training.model


class Training:
    """Whoever takes the learner's steps hands each to `advance`, until `is_over`."""

    def __init__(
        self,
        prepared: PreparedRun,
        writer: RunWriter,
        should_stop: Callable[[], bool],
        report: Report,
        callbacks: Sequence[Callback] = (),
    ) -> None:
        self.prepared, self._writer = prepared, writer
        self._should_stop, self._report, self._callbacks = should_stop, report, callbacks
        self.state = writer.start()
        self._rows, self._layout = writer.rows, contract.layout_of(prepared.learner, self.state)
        prepared.note(f"Training on {describe_devices(self.state)}.")
        self.is_over = self._has_ended()

    @property
    def key(self) -> jax.Array:
        """That of the next iteration."""
        return self.prepared.key(len(self._rows) + 1)

    @property
    def model(self) -> Evaluator:
        """What has been learnt so far."""
        return _model(self.prepared, self.state)

    def advance(self, returned: Any, seconds: float, compiling: float) -> None:
        """Records, rates and saves what a step has returned, in so many seconds of each kind."""
        learner, writer, rows = self.prepared.learner, self._writer, self._rows
        self.state, metrics = contract.checked_step(learner, returned)
        writer.times.totals["compiling"] += compiling
        row = self._row(metrics, seconds)
        if not rows and (change := contract.change_in(learner, self._layout, self.state)):
            warnings.warn(change, stacklevel=1)
        _require_varied_outputs([*rows, row])
        writer.append(row)
        if _has_begun_to_die(rows):
            warnings.warn(
                f"{row['dead_units']:.0%} of the network's units no longer fire, so they learn "
                "nothing; lower the learning rate, or use network.kind=batchnorm",
                stacklevel=1,
            )
        is_last = self._has_ended()
        writer.save(self.state, is_last)
        self._report(len(rows), _status(rows, self.prepared.iterations))
        if self._callbacks and self._is_called_off(row):
            is_last = True
            if not writer.is_saved:
                writer.save(self.state, is_due=True)
        self.is_over = is_last or (writer.is_saved and self._has_ended())

    def _row(self, metrics: Row, seconds: float) -> Row:
        prepared, rows, model = self.prepared, self._rows, self.model
        iteration = len(rows) + 1
        are_finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(model))
        reals = (value for value in metrics.values() if isinstance(value, float))
        if not (are_finite and all(map(math.isfinite, reals))):
            section = f"{metrics['stage']}." if "stage" in metrics else ""
            raise UsageError(
                f"the loss or the weights turned NaN or infinite in iteration {iteration}, which "
                f"was not saved; start a new run with a lower {section}optimizer.learning_rate"
            )
        own = {"iteration": iteration, "seconds": seconds}
        row: Row = {"iteration": iteration} | metrics | own  # no metric may pass for the loop's own
        for name in _TOTALS:
            row[name] = row.get(name, 0) + (rows[-1][name] if rows else 0)
        with self._writer.times.spending("compiling"):
            flops = metrics.get("flops") or _flops(prepared, model, metrics)
        if flops is not None and (not rows or "flops" in rows[-1]):
            row["flops"] = flops + (rows[-1]["flops"] if rows else 0)
        if (every := prepared.plan.evaluation.every) and iteration % every == 0:
            with self._writer.times.spending("rating"):
                row |= hosts.by_leader(lambda: _ratings(prepared, model))
        return row

    def _has_ended(self) -> bool:
        # Each host has its own clock, so the leader's decides.
        prepared, rows = self.prepared, self._rows
        is_finished = len(rows) >= prepared.iterations or any(
            map(prepared.plan.stops_after, rows[-1:])
        )
        return hosts.anyone(self._should_stop() or (hosts.is_leader() and is_finished))

    def _is_called_off(self, row: Row) -> bool:
        model, listeners = self.model, self._callbacks if hosts.is_leader() else ()
        answers = [callback(len(self._rows), dict(row), model) for callback in listeners]
        # Only True counts, so that a callback may return whatever its logger does.
        return hosts.anyone(any(_is_true(a) for a in answers))


def _ratings(prepared: PreparedRun, model: Evaluator) -> Row:
    ratings = prepared.mark(model)
    if prepared.opponent:
        result = prepared.play(model, prepared.plan.evaluation.games)
        ratings |= {name: getattr(result, name) for name in ("score", "score_low", "score_high")}
    return ratings


def _flops(prepared: PreparedRun, model: Evaluator, metrics: Row) -> float | None:
    """Counts an iteration's operations, if the learner has one network and counts its examples."""
    learner, game = prepared.learner, prepared.game
    section, examples = getattr(learner, "optimizer", None), metrics.get("examples")
    if examples is None and isinstance(section, Optimizer):
        examples = section.updates * section.batch_size
    if examples is None or (backward := update_flops(game, model)) is None:
        return None
    forward = evaluation_flops(game, getattr(learner, "teacher", None) or model) or 0
    return float(metrics.get("evaluations", 0) * forward + examples * backward)


def _require_varied_outputs(rows: list[Row]) -> None:
    """Stops a run whose network no longer tells positions apart, as it never would again."""
    rows = [row for row in rows if row.get("stage") == rows[-1].get("stage")]
    earlier, last = rows[:-_CONSTANT_FOR], rows[-_CONSTANT_FOR:]
    heads = [h for h in ("policy", "value") if all(r.get(f"constant_{h}") == 1 for r in last)]
    # Some networks have only a policy or only a value, and the other head never varies.
    have_varied = any(row.get(f"constant_{head}", 1) < 1 for head in heads for row in earlier)
    if earlier and (have_varied or len(heads) == 2):
        dead = rows[-1].get("dead_units")
        cause = f"{dead:.0%} of its units no longer fire" if dead else "its units have saturated"
        raise UsageError(
            f"the network has given every position the same {' and '.join(heads)} since iteration "
            f"{last[0]['iteration']}, as {cause}\nStart a new run with a lower learning rate, "
            "or with network.kind=batchnorm."
        )


def _has_begun_to_die(rows: list[Row]) -> bool:
    """Tells whether the first few iterations in a row with many dead units have just ended."""

    def are_dead(rows: list[Row]) -> bool:
        return len(rows) == _DEAD_FOR and all((r.get("dead_units") or 0) > _MOST_DEAD for r in rows)

    earlier = (rows[start : start + _DEAD_FOR] for start in range(len(rows) - _DEAD_FOR))
    return are_dead(rows[-_DEAD_FOR:]) and not any(map(are_dead, earlier))


def _model(prepared: PreparedRun, state: Any) -> Evaluator:
    """Returns the model on this host's default device, where matches are played."""
    model = prepared.described(contract.checked_model(prepared.learner, state))
    arrays = (leaf for leaf in jax.tree.leaves(model) if isinstance(leaf, jax.Array))
    is_spread = any(len(array.devices()) > 1 for array in arrays)
    return jax.device_put(jax.device_get(model)) if is_spread else model


def _status(rows: list[Row], iterations: int) -> str:
    last, scores = rows[-1], [row["score"] for row in rows if "score" in row]
    marks = [row["best_moves"] for row in rows if "best_moves" in row]
    accuracy = last.get("held_out_accuracy")
    parts = [
        f"{len(rows)}/{iterations}",
        last.get("stage"),
        last["games"] and f"{last['games']:,} games",
        last["loss"] is not None and f"loss {last['loss']:.3f}",
        accuracy is not None and f"{accuracy:.1%} of held-out moves",
        scores and f"score {scores[-1]:.0%}",
        marks and f"{marks[-1]:.1%} best moves",
    ]
    return ", ".join(part for part in parts if part)


def _is_true(answer: Any) -> bool:
    is_flag = isinstance(answer, bool | np.bool | jax.Array) and np.asarray(answer).dtype == bool
    return is_flag and bool(answer)
