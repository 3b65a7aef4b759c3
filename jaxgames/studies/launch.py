"""Where a sweep's jobs run: on this process's devices, or through submitit."""

import contextlib
import dataclasses
import os
import queue
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any
from unittest import mock

import jax

from jaxgames.base.devices import on_cpu, one_device, warn_of_an_idle_gpu
from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.memory import for_another_machine
from jaxgames.runs.interrupts import deferred_interrupts, hangup_as_exit
from jaxgames.studies.bundle import Bundle
from jaxgames.studies.job import StoppedError

# Unless told not to, submitit's import configures logging, which closes the user's own handlers.
with mock.patch.dict(os.environ, {"SUBMITIT_LOG_LEVEL": "NOCONFIG", **os.environ}):
    import submitit

Tell = Callable[[str], None]
Failures = list[str | None]  # why each cell of a bundle failed, if it did
Done = Callable[[Bundle, Failures], None]

_CLUSTERS = ("slurm", "local")
_MINUTES = 240  # for a job, unless the user says; submitit's own default is 5
_MOST_TIME_OUTS = 100
_SECONDS_BETWEEN_LOOKS = 1


@dataclasses.dataclass(frozen=True)
class Launcher:
    """Refuses, when it is made, a cluster that is not there and resources that cannot work."""

    cluster: str | None
    resources: Mapping[str, Any]
    most: int | None  # jobs at once

    def __post_init__(self) -> None:
        if self.most is not None and self.most < 1:
            raise UsageError(f"jobs should be 1 or more, not {self.most}")
        if jax.process_count() > 1:
            raise UsageError("a sweep starts from one process, and sends cells out with --cluster")
        if self.cluster:
            with tempfile.TemporaryDirectory() as folder:  # an executor makes its folder at once
                _executor(self.cluster, Path(folder), self.resources)
        elif self.resources:
            raise UsageError("resources are for a cluster; add --cluster slurm")

    @contextlib.contextmanager
    def planning(self) -> Iterator[None]:
        """Makes a context for checking cells. It leaves a cluster's GPUs and memory to its jobs."""
        if not self.cluster:
            warn_of_an_idle_gpu()
        with contextlib.ExitStack() as stack:
            if self.cluster:
                stack.enter_context(on_cpu())
            if self.cluster == "slurm":
                stack.enter_context(for_another_machine())
            yield

    def run(self, jobs: list[Bundle], logs: Path, tell: Tell, done: Done) -> None:
        """Returns when every job has ended."""
        if not self.cluster:
            return _run_here(jobs, self.most, tell, done)
        most = self.most or (len(jobs) if self.cluster == "slurm" else 1)
        with hangup_as_exit():
            _run_on(_executor(self.cluster, logs, self.resources), jobs, most, tell, done)


def _run_here(jobs: list[Bundle], most: int | None, tell: Tell, done: Done) -> None:
    """Runs one job on each device at a time, in one process that shares what it has compiled."""
    devices = jax.local_devices()[:most]
    free: queue.Queue[Any] = queue.Queue()
    for device in devices:
        free.put(device)

    def work(job: Bundle) -> Failures:
        if is_interrupted():
            raise StoppedError
        device = free.get()
        try:
            with one_device(device):
                return job.work(is_interrupted, lambda remark: tell(f"{job.label}: {remark}"))
        finally:
            free.put(device)

    with deferred_interrupts() as is_interrupted, contextlib.suppress(StoppedError):
        if len(devices) == 1:  # in this thread, which a second Ctrl-C can stop at once
            for job in jobs:
                done(job, work(job))
            return
        with contextlib.ExitStack() as stack:
            threads = ThreadPoolExecutor(len(devices))
            stack.callback(threads.shutdown, cancel_futures=True)
            futures = {threads.submit(work, job): job for job in jobs}
            for future in as_completed(futures):
                done(futures[future], future.result())


def _executor(cluster: str, folder: Path, resources: Mapping[str, Any]) -> submitit.Executor:
    if cluster not in _CLUSTERS:
        raise unknown("cluster", cluster, _CLUSTERS)
    if cluster == "slurm" and not shutil.which("sbatch"):
        raise UsageError("cannot send jobs to Slurm, as this machine has no sbatch")
    wanted = {"name": "jaxgames", "timeout_min": _MINUTES, **resources}
    for key, value in wanted.items():
        if key.endswith(("nodes", "tasks_per_node")) and value != 1:
            raise UsageError(f"a cell is one process, so {key} should be 1")
        if key.endswith(("setup", "srun_args")) and isinstance(value, str):
            wanted[key] = [value]
    limits = {f"{each}_max_num_timeout": _MOST_TIME_OUTS for each in _CLUSTERS}
    executor = submitit.AutoExecutor(folder, cluster=cluster, **limits)
    try:
        executor.update_parameters(**wanted)
    except (NameError, ValueError, AssertionError) as error:
        raise UsageError(f"submitit refuses the resources: {_one_line(error)}") from error
    return executor


def _run_on(
    executor: submitit.Executor, jobs: list[Bundle], most: int, tell: Tell, done: Done
) -> None:
    """Keeps up to `most` jobs submitted. If this is stopped, it cancels them."""
    waiting = list(jobs)
    submitted: list[tuple[Bundle, submitit.Job[Failures]]] = []
    try:
        while waiting or submitted:
            try:
                while waiting and len(submitted) < most:
                    submitted.append((waiting[0], executor.submit(waiting[0])))
                    waiting.pop(0)
            except submitit.core.utils.FailedJobError as error:
                if not submitted:
                    raise UsageError(f"the cluster refuses the job: {_one_line(error)}") from error
                most = len(submitted)  # it took the others, so this is its limit for one user
            tell(f"{len(submitted)} submitted, with logs in {executor.folder}")
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            for job, handle in [pair for pair in submitted if pair[1].done()]:
                submitted.remove((job, handle))
                _forget(handle)
                done(job, _failures(job, handle))
    finally:
        for _, handle in submitted:
            handle.cancel(check=False)
            _forget(handle)


def _forget(handle: submitit.Job[Failures]) -> None:
    """Deletes the pickle that a job was sent as, which may hold a script's global variables."""
    handle.paths.submitted_pickle.unlink(missing_ok=True)


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


def _failures(job: Bundle, handle: submitit.Job[Failures]) -> Failures:
    try:
        return handle.result()
    except submitit.core.utils.UncompletedJobError:
        cause = f"its job {handle.job_id} ended with no result (see {handle.paths.stderr})"
        return [cause for _ in job.jobs]
