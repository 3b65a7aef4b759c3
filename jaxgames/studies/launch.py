"""Where a sweep's jobs run: on this process's devices, or through submitit."""

import contextlib
import queue
import shutil
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import jax
import submitit

from jaxgames.errors import UsageError, unknown
from jaxgames.runs.interrupts import deferred_interrupts
from jaxgames.studies.job import Job, StoppedError

Tell = Callable[[str], None]
Done = Callable[[Job, str | None], None]  # hears of a job's end, and why it failed if it did

_CLUSTERS = ("slurm", "local")
_MINUTES = 240  # for a job, unless the user says; submitit's own default is 5
_MOST_TIME_OUTS = 100
_SECONDS_BETWEEN_LOOKS = 1


def run_here(jobs: list[Job], most: int | None, tell: Tell, done: Done) -> None:
    """One job to a device at a time. They share a process, and so what it has compiled."""
    devices = jax.local_devices()[:most]
    free: queue.Queue[Any] = queue.Queue()
    for device in devices:
        free.put(device)

    def work(job: Job) -> str | None:
        if is_interrupted():
            raise StoppedError
        device = free.get()
        try:
            with jax.default_device(device) if len(devices) > 1 else contextlib.nullcontext():
                return job.work(is_interrupted, lambda remark: tell(f"{job.cell.label}: {remark}"))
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


def find_executor(cluster: str, folder: Path, resources: Mapping[str, Any]) -> submitit.Executor:
    """Refuses a cluster that is not there, and resources that submitit does not know."""
    if cluster not in _CLUSTERS:
        raise unknown("cluster", cluster, _CLUSTERS)
    if cluster == "slurm" and not shutil.which("sbatch"):
        raise UsageError("cannot send jobs to Slurm, as this machine has no sbatch")
    limits = {f"{each}_max_num_timeout": _MOST_TIME_OUTS for each in _CLUSTERS}
    executor = submitit.AutoExecutor(folder, cluster=cluster, **limits)
    try:
        executor.update_parameters(**{"name": "jaxgames", "timeout_min": _MINUTES, **resources})
    except (NameError, ValueError, AssertionError) as error:
        raise UsageError(
            f"submitit refuses the resources: {' '.join(str(error).split())}"
        ) from error
    return executor


def run_on(executor: submitit.Executor, jobs: list[Job], most: int, tell: Tell, done: Done) -> None:
    """Keeps up to `most` jobs submitted. If this is stopped, it cancels them."""
    waiting = list(jobs)
    submitted: list[tuple[Job, submitit.Job[str | None]]] = []
    try:
        while waiting or submitted:
            while waiting and len(submitted) < most:
                job = waiting.pop(0)
                submitted.append((job, _submit(executor, job)))
            tell(f"{len(submitted)} submitted, with logs in {executor.folder}")
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            for job, handle in [pair for pair in submitted if pair[1].done()]:
                submitted.remove((job, handle))
                done(job, _failure(handle))
    finally:
        for _, handle in submitted:
            handle.cancel(check=False)


def _submit(executor: submitit.Executor, job: Job) -> submitit.Job[str | None]:
    try:
        return executor.submit(job)
    except submitit.core.utils.FailedJobError as error:
        raise UsageError(f"the cluster refuses the job: {' '.join(str(error).split())}") from error


def _failure(handle: submitit.Job[str | None]) -> str | None:
    try:
        return handle.result()
    except submitit.core.utils.UncompletedJobError:
        return f"its job {handle.job_id} ended with no result (see {handle.paths.stderr})"
