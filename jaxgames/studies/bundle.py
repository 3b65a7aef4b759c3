"""What one device or one job of a cluster is given: a cell, or several that train side by side."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Hashable
from typing import Any

import jax

from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.devices import one_device, warn_of_an_idle_gpu
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import progress_bar
from jaxgames.learners.side_by_side import batch_key, step_all
from jaxgames.runs.iterations import Training
from jaxgames.runs.times import Stopwatch
from jaxgames.studies.job import Job, StoppedError


@dataclasses.dataclass(frozen=True)
class Bundle:
    """Training together only comes first. Each job then does whatever is left of it, alone."""

    jobs: list[Job]

    @property
    def label(self) -> str:
        """For showing progress."""
        others = len(self.jobs) - 1
        return self.jobs[0].label + f" and {others} more" * bool(others)

    def work(
        self, should_stop: Callable[[], bool], tell: Callable[[str], None]
    ) -> list[str | None]:
        """Returns why each job failed, if it did."""
        if len(self.jobs) > 1:
            try:
                with one_device(), self.jobs[0].cell.code.running(), contextlib.ExitStack() as held:
                    self._train(held, should_stop, tell)
            except Exception as error:  # such as a user's part that cannot be batched
                cause = str(error).partition("\n")[0]
                warnings.warn(f"{self.label} go on one by one, after: {cause}", stacklevel=1)
            if should_stop():
                raise StoppedError
        return [job.work(should_stop, tell) for job in self.jobs]

    def __call__(self) -> list[str | None]:
        """Runs the bundle as a job of a cluster, with all the devices that it was given."""
        use_compilation_cache()
        warn_of_an_idle_gpu()
        with progress_bar(self.label, None) as report:
            return self.work(lambda: False, lambda remark: report(0, remark))

    def checkpoint(self) -> Any:
        """Gives submitit the same bundle to queue again, when it is pre-empted or out of time."""
        import submitit  # a job has it already; elsewhere, launch.py must import it first

        return submitit.helpers.DelayedSubmission(self)

    def _train(
        self,
        held: contextlib.ExitStack,
        should_stop: Callable[[], bool],
        tell: Callable[[str], None],
    ) -> None:
        """Trains the runs side by side, and charges each an even share of the time."""
        runs = [
            Training(*job.open(held), should_stop, lambda _, text: tell(text)) for job in self.jobs
        ]
        while runs := [run for run in runs if not run.is_over]:
            steps = [(run.prepared.learner, run.prepared.game, run.key, run.state) for run in runs]
            with (watch := Stopwatch()).running():
                results = jax.block_until_ready(step_all(steps))
            for run, returned in zip(runs, results, strict=True):
                try:
                    run.advance(returned, watch.seconds / len(runs), watch.compiling / len(runs))
                except UsageError:  # it fails again alone, and is reported then
                    run.is_over = True


def bundles(jobs: list[Job], most: int) -> list[Bundle]:
    """Groups jobs into bundles of up to `most`, in the order of their first jobs."""
    filling: dict[Hashable, Bundle] = {}
    made = []
    for job in jobs:
        config = job.cell.config
        key = batch_key(config.learner, config.game) if config and most > 1 else None
        key = key and (key, job.cell.code.digest())
        if key is None or key not in filling or len(filling[key].jobs) == most:
            made.append(Bundle([]))
            filling[key] = made[-1]
        filling[key].jobs.append(job)
    return made
