"""A sweep: every cell of a grid is run and rated, in a folder that remembers what is done."""

import dataclasses
import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax

from jaxgames.errors import UsageError
from jaxgames.files import check_folder, own_folder, write_atomically
from jaxgames.games import spec_of
from jaxgames.progress import note, progress_bar
from jaxgames.reports.table import Table
from jaxgames.runs.cache import use_compilation_cache
from jaxgames.runs.config import Source, folder_name
from jaxgames.studies.cells import Opponents, design
from jaxgames.studies.grid import expand
from jaxgames.studies.job import Job
from jaxgames.studies.launch import find_executor, run_here, run_on
from jaxgames.studies.standings import FORMAT, MARKER, VERSION, status_of, sweep_table
from jaxgames.text import printable


@dataclasses.dataclass(frozen=True)
class SweepResult:
    """It can stand wherever its folder's path can."""

    folder: Path
    cells: list[dict[str, Any]] = dataclasses.field(repr=False)  # with `label` and `status`
    _table: Table = dataclasses.field(repr=False)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Those of results.csv."""
        return self._table.rows

    @property
    def failures(self) -> dict[str, str]:
        """Why each failed cell did, by its label."""
        return {cell["label"]: cell["error"] for cell in self.cells if cell["status"] == "failed"}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        failures = (printable(f"Failed: {label}: {why}") for label, why in self.failures.items())
        return "\n".join([self._table.text(), *failures])


def sweep(
    config: Source,
    grid: Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    opponents: Opponents | None = None,
    games: int | None = None,
    cluster: str | None = None,
    resources: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    dry_run: bool = False,
    progress: bool = True,
) -> SweepResult:
    """Runs a training or match config with each combination of the grid's values.

    The same call again resumes, and a wider grid runs only its new cells.
    """
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs should be 1 or more, not {jobs}")
    if resources and not cluster:
        raise UsageError("resources are for a cluster; add --cluster slurm")
    if jax.process_count() > 1:
        raise UsageError("a sweep starts from one process; send its cells out with --cluster slurm")
    stem = "config" if isinstance(config, Mapping) else Path(config).stem
    folder = Path("runs", folder_name(f"sweep-{stem}")) if out is None else Path(out).expanduser()
    check_folder(folder, MARKER, FORMAT, VERSION)
    executor = find_executor(cluster, folder / "jobs", resources or {}) if cluster else None
    use_compilation_cache()
    with progress_bar("sweep", None, progress) as report:
        cells, rivals = design(config, expand(grid), opponents, games, report)
    work = [Job.of(folder.absolute(), cell, rivals) for cell in cells]
    plan: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "opponents": list(rivals),
        "cells": [*map(_entry, work)],
    }
    if dry_run:
        return _result(folder, plan)

    def save() -> None:
        write_atomically(folder / MARKER, json.dumps(plan, indent=2) + "\n")
        write_atomically(folder / "results.csv", sweep_table(folder, plan).csv())

    left = [job for job in work if not job.is_finished]
    ended = len(work) - len(left)
    entries = {job.name: entry for job, entry in zip(work, plan["cells"], strict=True)}
    with (
        own_folder(folder, MARKER, FORMAT, VERSION),
        progress_bar("sweep", len(work), progress) as report,
    ):
        save()

        def tell(remark: str) -> None:
            report(ended, printable(f"{ended}/{len(work)} cells; {remark}"))

        def done(job: Job, failure: str | None) -> None:
            nonlocal ended
            ended, entries[job.name]["error"] = ended + 1, failure
            save()
            if failure and progress:
                note(printable(f"The cell {job.cell.label} failed: {failure}"))
            tell(f"{job.cell.label} ended")

        if executor:
            most = jobs or (len(left) if cluster == "slurm" else jax.local_device_count())
            run_on(executor, left, most, tell, done)
        else:
            run_here(left, jobs, tell, done)
    result = _result(folder, plan)
    if len(result.rows) > 1 and {row["score"] for row in result.rows} in ({0}, {1}):
        warnings.warn("every game went one way, so the cells tie; add an --opponent", stacklevel=2)
    return result


def _entry(job: Job) -> dict[str, Any]:
    return {
        "label": job.cell.label,
        "setting": {key: value for key, value in job.cell.values.items() if key != "seed"},
        "game": spec_of(job.cell.game),
        "run": job.run,
        "matches": job.matches,
        "error": None,
    }


def _result(folder: Path, plan: dict[str, Any]) -> SweepResult:
    cells = [cell | {"status": status_of(folder, cell)} for cell in plan["cells"]]
    return SweepResult(folder, cells, sweep_table(folder, plan))
