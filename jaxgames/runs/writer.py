"""Keeps a run's folder in step with its training. Among several hosts, only the leader writes."""

import contextlib
from pathlib import Path
from typing import Any

import jax

from jaxgames.base import hosts
from jaxgames.base.errors import UsageError
from jaxgames.base.files import set_aside
from jaxgames.base.progress import note
from jaxgames.learners import contract
from jaxgames.models.loading import save_snapshot, snapshots_of
from jaxgames.runs import arrays
from jaxgames.runs.checkpoints import Checkpoints
from jaxgames.runs.folder import claim
from jaxgames.runs.metrics import METRICS, MetricsLog, Row, read_metrics
from jaxgames.runs.prepared import PreparedRun
from jaxgames.runs.times import Times
from jaxgames.storage.provenance import OnChange, Provenance


class RunWriter:
    """`rows` are the metrics so far. `held` releases the folder and its files."""

    def __init__(
        self,
        prepared: PreparedRun,
        folder: Path,
        held: contextlib.ExitStack,
        code: Provenance,
        on_change: OnChange,
    ) -> None:
        self._prepared, self._folder, self._held = prepared, folder, held
        self._logging = prepared.plan.logging
        self._checkpoints = Checkpoints(folder, self._logging.keep_checkpoints)
        self._log: MetricsLog  # the leader's alone, once it has started
        self._resumed_at = self._saved_at = 0
        self.rows: list[Row] = []
        hosts.by_leader(lambda: held.enter_context(claim(folder, prepared, code, on_change)))
        self.times = Times(folder, is_new=not read_metrics(folder))

    def start(self) -> Any:
        """Returns the learner's state: from the newest intact checkpoint, or else a new one."""
        learner, game, key = self._prepared.learner, self._prepared.game, self._prepared.key(0)
        newest = hosts.by_leader(self._find_checkpoint)
        with self.times.spending("compiling"):
            state = learner.init(game, key)
        contract.layout_of(learner, state)
        _require_all_hosts(state)
        if newest is None:
            hosts.by_leader(self._set_earlier_snapshots_aside)
            self.save(state, is_due=True)
        else:
            state = like = arrays.outline(state)
            state, self.rows = self._checkpoints.read(newest, like)
            state = arrays.placed(state, like)
            self._resumed_at = self._saved_at = newest
            self._prepared.note(f"Resuming {self._folder} after iteration {newest}.")
            model = self._prepared.described(contract.checked_model(learner, state))
            hosts.by_leader(lambda: self._rewind_snapshots(model))
        hosts.by_leader(self._open_log)
        self.save_times()
        return state

    def append(self, row: Row) -> None:
        """Adds one iteration's metrics."""
        self.rows.append(row)
        hosts.by_leader(lambda: self._log.append(row))

    def save(self, state: Any, is_due: bool) -> None:
        """Writes what the `[logging]` section asks for now, and everything if `is_due`."""
        with self.times.spending("saving"):
            self._save(state, is_due)
        if self.is_saved:
            self.save_times()

    def save_times(self) -> None:
        """Writes what has been spent besides training."""
        hosts.by_leader(self.times.save)

    def _save(self, state: Any, is_due: bool) -> None:
        iteration = len(self.rows)
        is_due = is_due or iteration % self._logging.checkpoint_every == 0
        if is_due or iteration % self._logging.snapshot_every == 0:
            model = self._prepared.described(contract.checked_model(self._prepared.learner, state))
            hosts.by_leader(
                lambda: save_snapshot(self._folder, iteration, self._prepared.game, model)
            )
        if is_due:
            whole = arrays.to_arrays(state)
            hosts.by_leader(lambda: self._save_checkpoint(whole))
            self._saved_at = iteration

    @property
    def is_saved(self) -> bool:
        """Whether stopping now would lose nothing."""
        return self._saved_at == len(self.rows)

    def _find_checkpoint(self) -> int | None:
        is_new = not self._checkpoints.iterations() and not (self._folder / METRICS).exists()
        return None if is_new else self._checkpoints.resume_point()

    def _set_earlier_snapshots_aside(self) -> None:
        if snapshots_of(self._folder).keys() - {0}:
            place = set_aside(self._folder / "snapshots", self._folder / "old")
            note(f"The snapshots of an earlier training are now in {place}.")

    def _rewind_snapshots(self, model: Any) -> None:
        for iteration, path in snapshots_of(self._folder).items():
            if iteration > len(self.rows):
                set_aside(path, self._folder / "old")
        save_snapshot(self._folder, len(self.rows), self._prepared.game, model)

    def _open_log(self) -> None:
        self._log = MetricsLog(self._folder, self.rows, self._logging.tensorboard)
        self._held.callback(self._log.close)

    def _save_checkpoint(self, state: Any) -> None:
        kept = self._checkpoints.iterations()
        self._checkpoints.save(state, self.rows)
        # A snapshot that only went with a checkpoint goes when the checkpoint does.
        # The one that the run last stopped at may be in use, and stays.
        for dropped in set(kept) - {self._resumed_at, *self._checkpoints.iterations()}:
            if dropped % self._logging.snapshot_every and dropped in snapshots_of(self._folder):
                snapshots_of(self._folder)[dropped].unlink()


def _require_all_hosts(state: Any) -> None:
    leaves = (leaf for leaf in jax.tree.leaves(state) if isinstance(leaf, jax.Array))
    if jax.process_count() > 1 and all(leaf.is_fully_addressable for leaf in leaves):
        raise UsageError(
            "this learner keeps all its state on one host, so several would each train alone; "
            "the learners of networks, and one whose games come from training.start, can share"
        )
