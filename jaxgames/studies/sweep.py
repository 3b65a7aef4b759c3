"""A sweep: every cell of a grid is run and rated, in a folder that remembers what is done."""

import collections
import dataclasses
import itertools
import json
import os
import re
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.errors import UsageError
from jaxgames.base.files import check_folder, own_folder, set_aside, write_atomically
from jaxgames.base.progress import note, progress_bar
from jaxgames.base.provenance import OnChange, require_choice
from jaxgames.base.settings import values_of
from jaxgames.base.text import printable
from jaxgames.runs.config import Source, folder_name
from jaxgames.runs.loop import announce_code
from jaxgames.studies.bundle import Bundle, bundles
from jaxgames.studies.cells import FORMAT, MARKER, VERSION, read_cell
from jaxgames.studies.grid import expand
from jaxgames.studies.job import OLD, Job
from jaxgames.studies.launch import Launcher
from jaxgames.studies.standings import Baseline, find_baseline, sweep_standings
from jaxgames.studies.table import Table
from jaxgames.studies.trials import Opponents, design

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
) -> SweepResult:
    """Runs a config with each combination of some keys' values, and rates them all.

    The same call again resumes, and a wider grid runs only its new cells.

    Args:
        config: A training config, as `train` takes it, or a match config.
        grid: The values to try, by key. Those of `seed` are pooled in the results.
        out: The sweep's folder. By default it is under runs/, named after the config.
        opponents: The agents to rate the cells against. By default, the config's. `none` leaves
            the rating to solved positions.
        games: An even number, against each of them. By default, the config's.
        cluster: `slurm`, or `local` as a trial, to send the cells through submitit.
        resources: submitit's parameters, such as `slurm_partition`.
        jobs: The cells to run at once. By default one to a device, and on Slurm no limit.
        dry_run: Whether to check and list the cells, and start none.
        progress: Whether to show progress on standard error.
        baseline: The values that pick one setting, as a mapping or as `key=value` words. Each other
            row then has its lead over that one.
        changed_code: If you have edited code that cells have run: `continue` keeps their work, and
            `restart` sets it aside and does it again.
        side_by_side: How many cells of AlphaZero or KLENT may train as one batch on a device. They
            must differ only in their seeds and real-valued settings.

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
    announce_code(config, grid)
    stem = "config" if isinstance(config, Mapping) else Path(config).stem
    folder = Path("runs", folder_name(f"sweep-{stem}")) if out is None else Path(out).expanduser()
    check_folder(folder, MARKER, FORMAT, VERSION)
    use_compilation_cache()
    with progress_bar("sweep", None, progress) as report, launcher.planning():
        cells, named = design(config, expand(grid), opponents, games, report)
    runs = sorted(folder.absolute().glob("runs/*"))
    names = {_identity(path): path.name for path in [*sorted(folder.glob("matches/*")), *runs]}
    work = [Job.of(folder.absolute(), cell, named, names.get(cell.identity)) for cell in cells]
    plan: dict[str, Any] = {"format": FORMAT, "version": VERSION, "opponents": list(named)}
    plan["cells"] = [job.entry() for job in work]
    plan |= {"baseline": find_baseline(plan["cells"], baseline)} if baseline else {}
    plan |= {"solved": values_of(cells[0].solved)} if cells[0].solved.solved else {}
    if dry_run:
        if files := _outdated(work)[1]:
            warnings.warn(
                f"{', '.join(files)} changed since cells of {folder} ran it", stacklevel=2
            )
        return _result(folder, plan)
    with own_folder(folder, MARKER, FORMAT, VERSION):
        paths, files = _outdated(work)
        require_choice(changed_code, files, f"cells of {folder}")
        for path in paths if changed_code == "restart" else ():
            set_aside(folder / path, folder / OLD / Path(path).parent)
        left = [job for job in work if read_cell(folder, job.entry()).status != "finished"]
        try:
            _run(folder, plan, bundles(left, side_by_side), runs, launcher, progress)
        except (KeyboardInterrupt, SystemExit):
            note(f"Stopped. The same command resumes {folder}.")
            raise
    result = _result(folder, plan)
    for warning in result._table.warnings:
        warnings.warn(warning, stacklevel=2)
    return result


def _identity(folder: Path) -> str:
    """The end of the name of a cell's folder, as `Trial.identity` has it."""
    found = re.search(r"-([0-9a-f]{10}(-[0-9a-f]{6})?)$", folder.name)
    return found[1] if found else ""


def _outdated(work: list[Job]) -> tuple[list[str], list[str]]:
    """What older code has made, and the files that have changed."""
    found = {path: files for job in work for path, files in job.outdated().items()}
    return list(found), sorted({*itertools.chain(*found.values())})


def _run(
    folder: Path,
    plan: dict[str, Any],
    left: list[Bundle],
    runs: list[Path],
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
        write_atomically(folder / MARKER, json.dumps(plan, indent=2) + "\n")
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
    siblings = collections.defaultdict(list)  # runs that differ only in their limits
    for run in runs:
        siblings[_identity(run).partition("-")[0]].append(run)
    for job in jobs:
        job.take_over_shorter_run(siblings[job.cell.identity.partition("-")[0]])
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
