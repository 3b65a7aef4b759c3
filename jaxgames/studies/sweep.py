"""A sweep: every cell of a grid is run and rated, in a folder that remembers what is done."""

import dataclasses
import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.files import check_folder, own_folder, write_atomically
from jaxgames.base.progress import note, progress_bar
from jaxgames.base.text import printable
from jaxgames.runs.config import Source, folder_name
from jaxgames.studies.grid import expand
from jaxgames.studies.job import Job
from jaxgames.studies.launch import Launcher
from jaxgames.studies.standings import FORMAT, MARKER, VERSION, status_of, sweep_table
from jaxgames.studies.table import Table
from jaxgames.studies.trials import Opponents, design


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
    """Runs a config with each combination of some keys' values, and rates them all.

    The same call again resumes, and a wider grid runs only its new cells.

    Args:
        config: A training config, as `train` takes it, or a match config.
        grid: The values to try, by key. Those of `seed` are pooled in the results.
        out: The sweep's folder. By default it is under runs/, named after the config.
        opponents: The agents to rate the cells against. By default, the config's.
        games: An even number, against each of them. By default, the config's.
        cluster: `slurm`, or `local` as a trial, to send the cells through submitit.
        resources: submitit's parameters, such as `slurm_partition`.
        jobs: The cells to run at once. By default one to a device, and on Slurm no limit.
        dry_run: Whether to check and list the cells, and start none.
        progress: Whether to show progress on standard error.

    Returns:
        The `folder`, the table's `rows`, the `cells`, and any `failures`.

    Example:
        ```python
        print(jaxgames.sweep("tictactoe", {"search.simulations": [4, 16], "seed": [0, 1, 2]}))
        ```
    """
    launcher = Launcher(cluster, resources or {}, jobs)
    stem = "config" if isinstance(config, Mapping) else Path(config).stem
    folder = Path("runs", folder_name(f"sweep-{stem}")) if out is None else Path(out).expanduser()
    check_folder(folder, MARKER, FORMAT, VERSION)
    use_compilation_cache()
    with progress_bar("sweep", None, progress) as report:
        cells, named = design(config, expand(grid), opponents, games, report)
    work = [Job.of(folder.absolute(), cell, named) for cell in cells]
    entries = [job.entry() for job in work]
    plan = {"format": FORMAT, "version": VERSION, "opponents": list(named), "cells": entries}
    if dry_run:
        return _result(folder, plan)
    with own_folder(folder, MARKER, FORMAT, VERSION):
        try:
            _run(folder, plan, work, launcher, progress)
        except (KeyboardInterrupt, SystemExit):
            note(f"Stopped. The same command resumes {folder}.")
            raise
    result = _result(folder, plan)
    if len(result.rows) > 1 and {row["score"] for row in result.rows} in ({0}, {1}):
        warnings.warn("every game went one way, so the cells tie; add an --opponent", stacklevel=2)
    return result


def _run(
    folder: Path, plan: dict[str, Any], work: list[Job], launcher: Launcher, progress: bool
) -> None:
    """Runs the unfinished jobs, and brings sweep.json and results.csv up to date after each."""
    entries = {job.name: entry for job, entry in zip(work, plan["cells"], strict=True)}
    left = [job for job in work if status_of(folder, entries[job.name]) != "finished"]
    ended = len(work) - len(left)

    def save() -> None:
        write_atomically(folder / MARKER, json.dumps(plan, indent=2) + "\n")
        write_atomically(folder / "results.csv", sweep_table(folder, plan).csv())

    def tell(remark: str) -> None:
        report(ended, printable(f"{ended}/{len(work)} cells; {remark}"))

    def done(job: Job, failure: str | None) -> None:
        nonlocal ended
        ended, entries[job.name]["error"] = ended + 1, failure
        save()
        if failure and progress:
            note(printable(f"The cell {job.cell.label} failed: {failure}"))
        tell(f"{job.cell.label} ended")

    save()
    for job in left:
        job.take_over_shorter_run()
    with progress_bar("sweep", len(work), progress) as report:
        launcher.run(left, folder / "jobs", tell, done)


def _result(folder: Path, plan: dict[str, Any]) -> SweepResult:
    cells = [cell | {"status": status_of(folder, cell)} for cell in plan["cells"]]
    return SweepResult(folder, cells, sweep_table(folder, plan))
