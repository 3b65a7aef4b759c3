"""A sweep: every cell of a grid is run and rated, in a folder that remembers what is done."""

import dataclasses
import itertools
import os
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.errors import UsageError
from jaxgames.base.files import own_folder, set_aside, write_atomically, write_json
from jaxgames.base.progress import note, progress_bar
from jaxgames.base.text import printable
from jaxgames.config.settings import values_of
from jaxgames.runs.config import TODAY, Source, folder_name
from jaxgames.runs.folder import relative_to
from jaxgames.runs.resuming import beginnings, check_code, note_kept
from jaxgames.storage.provenance import OnChange, require_choice
from jaxgames.storage.traces import Tracer
from jaxgames.studies.bundle import Bundle, bundles
from jaxgames.studies.cells import FORMAT, MARKER, VERSION, read_cell, read_plan
from jaxgames.studies.grid import expand
from jaxgames.studies.job import OLD, Job
from jaxgames.studies.launch import Launcher
from jaxgames.studies.standings import Baseline, find_baseline, sweep_standings
from jaxgames.studies.stored_cells import StoredCells
from jaxgames.studies.table import Table
from jaxgames.studies.trials import Design, Designer, Opponents

# A table reads every cell, so one after each cell would make the work grow with their square.
_SHARE_FOR_TABLES = 0.05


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
    baseline: Baseline | None = None,
    changed_code: OnChange = "refuse",
    side_by_side: int = 1,
    trust: bool = False,
) -> SweepResult:
    """Runs a config with each combination of some keys' values, and rates them all.

    The same call again resumes, and a wider grid runs only its new cells. All cells have the
    defaults that the sweep began with.

    Args:
        config: A training config, as `train` takes it, or a match config.
        grid: The values to try, by key. Those of `seed` are pooled in the results. Under `arm`, a
            mapping from names to settings gives arms, each of which meets every combination.
        out: The sweep's folder. By default it is under runs/, named after the config.
        opponents: The agents to rate the cells against. By default, the config's. `none` leaves
            the rating to solved positions.
        games: An even number, against each of them. By default, the config's.
        cluster: `slurm`, or `local` as a trial, to send the cells through submitit.
        resources: submitit's parameters, such as `slurm_partition`.
        jobs: The cells to run at once. By default one to a device, and on Slurm no limit.
        dry_run: Whether to check and list the cells, and start neither them nor any engine.
        progress: Whether to show progress on standard error.
        baseline: The values that pick one setting, as a mapping or as `key=value` words. Each other
            row then has its lead over that one.
        changed_code: If code, a model or records that cells have used have changed: `continue`
            keeps their work, and `restart` sets it aside and does it again.
        side_by_side: How many cells of AlphaZero or KLENT may train as one batch on a device. They
            must differ only in their seeds and real-valued settings.
        trust: Whether the config.toml of a run, given as `config`, may import code and start
            programs.

    Returns:
        The `folder`, the table's `rows`, the `cells`, and any `failures`.

    Example:
        ```python
        print(jaxgames.sweep("tictactoe", {"search.simulations": [4, 16], "seed": [0, 1, 2]}))
        ```
    """
    launcher = Launcher(cluster, resources or {}, jobs)
    if not isinstance(side_by_side, int) or side_by_side < 1:
        raise UsageError(f"side_by_side should be 1 or more, not {side_by_side!r}")
    check_code(config, grid, trust)
    stem = "config" if isinstance(config, Mapping) else Path(config).stem
    folder = Path("runs", folder_name(f"sweep-{stem}")) if out is None else Path(out).expanduser()
    earlier, tracer = read_plan(folder), Tracer()
    defaults, working_folder = beginnings(config, folder, earlier)
    is_new, combinations = "defaults" not in earlier, expand(grid, defaults)
    use_compilation_cache()
    with progress_bar("sweep", None, progress) as report, launcher.planning():
        designer = Designer(defaults, working_folder, games, is_new, not dry_run, tracer)
        design = designer.design(config, combinations, opponents, report)
        stored = StoredCells(whole := folder.absolute())
        work = [Job.of(whole, stored.name_of(cell), cell, design, tracer) for cell in design.cells]
    if len({job.name for job in work}) < len(work):
        raise UsageError("two cells name one model in different ways, and so are the same")
    if not is_new and (first := design.cells[0].config):
        note_kept(first, config, expand(grid, TODAY)[0].overrides, folder)
    plan = _plan(folder, design, work, baseline) | {"defaults": vars(defaults.completed())}
    if dry_run:
        if changes := _outdated(work)[1]:
            warnings.warn(
                f"{', '.join(changes)} changed since cells of {folder} ran it", stacklevel=2
            )
        return _result(folder, plan)
    with own_folder(folder, MARKER, FORMAT, VERSION):
        paths, changes = _outdated(work)
        require_choice(changed_code, changes, f"cells of {folder}")
        plan |= {"changed": changes} if changed_code == "continue" else {}
        for path in paths if changed_code == "restart" else ():
            set_aside(folder / path, folder / OLD / Path(path).parent)
        for job in work:
            job.catch_up()
        left = [job for job in work if read_cell(folder, job.entry()).status != "finished"]
        try:
            _run(folder, plan, bundles(left, side_by_side), stored, launcher, progress)
        except (KeyboardInterrupt, SystemExit):
            note(f"Stopped. The same command resumes {folder}.")
            raise
    result = _result(folder, plan)
    for warning in result._table.warnings:
        warnings.warn(warning, stacklevel=2)
    return result


def _plan(
    folder: Path, design: Design, work: list[Job], baseline: Baseline | None
) -> dict[str, Any]:
    """Returns what sweep.json says of a design."""
    cells, solved = [job.entry() for job in work], design.cells[0].solved
    plan = {
        "format": FORMAT,
        "version": VERSION,
        "opponents": list(design.opponents),
        "cells": cells,
    }
    plan |= {"baseline": find_baseline(cells, baseline)} if baseline else {}
    plan |= {"solved": values_of(solved)} if solved.solved else {}
    return plan | {"working_folder": relative_to(folder, design.working_folder)}


def _outdated(work: list[Job]) -> tuple[list[str], list[str]]:
    """Returns the paths that other code or inputs made, and the names of what has changed."""
    found = {path: files for job in work for path, files in job.outdated().items()}
    return list(found), sorted({*itertools.chain(*found.values())})


def _run(
    folder: Path,
    plan: dict[str, Any],
    left: list[Bundle],
    stored: StoredCells,
    launcher: Launcher,
    progress: bool,
) -> None:
    """Runs the jobs that are left, and keeps sweep.json and results.csv up to date."""
    entries = {entry["label"]: entry for entry in plan["cells"]}
    jobs, next_save = [job for bundle in left for job in bundle.jobs], 0.0
    ended = len(entries) - len(jobs)

    def save() -> None:
        nonlocal next_save
        began = time.monotonic()
        write_json(folder / MARKER, plan)
        write_atomically(folder / "results.csv", sweep_standings(folder, plan).table.csv())
        next_save = began + (time.monotonic() - began) / _SHARE_FOR_TABLES

    def tell(remark: str) -> None:
        report(ended, printable(f"{ended}/{len(entries)} cells; {remark}"))

    def done(bundle: Bundle, failures: list[str | None]) -> None:
        nonlocal ended
        for job, failure in zip(bundle.jobs, failures, strict=True):
            ended, entries[job.label]["error"] = ended + 1, failure
            if failure and progress:
                note(printable(f"The cell {job.label} failed: {failure}"))
        if time.monotonic() >= next_save:
            save()
        tell(f"{bundle.label} ended")

    save()
    for job in jobs:
        job.take_over_shorter_run(stored.runs_like(job.cell))
    try:
        with progress_bar("sweep", len(entries), progress) as report:
            launcher.run(left, folder / "jobs", tell, done)
    finally:
        save()


def _result(folder: Path, plan: dict[str, Any]) -> SweepResult:
    table, pools, _ = sweep_standings(folder, plan)
    statuses = {cell.entry["label"]: cell.status for pool in pools for cell in pool}
    cells = [entry | {"status": statuses[entry["label"]]} for entry in plan["cells"]]
    return SweepResult(folder, cells, table)
