"""The commands that run a grid and tabulate results. Their docstrings are the help."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import jaxgames
from jaxgames.base.text import printable
from jaxgames.cli.options import ChangedCode, Trust
from jaxgames.cli.spelling import check_keys
from jaxgames.config.specs import literal, parse_grid, parse_pairs
from jaxgames.runs.presets import ARM, read_toml


def sweep(
    config: str,
    /,
    *axes: str,
    grid: Path | None = None,
    out: Path | None = None,
    dry_run: bool = False,
    opponents: Annotated[list[str] | None, Parameter(name="--opponent")] = None,
    games: int | None = None,
    cluster: Literal["slurm", "local"] | None = None,
    resources: Annotated[list[str] | None, Parameter(name="--resource")] = None,
    jobs: int | None = None,
    side_by_side: int = 1,
    baseline: str | None = None,
    changed_code: ChangedCode = "refuse",
    with_report: Annotated[bool, Parameter(name="--report")] = False,
    trust: Trust = False,
) -> int:
    """Run every cell of a grid, and rate them all. The same command again resumes.

    Args:
        config: A training config or a match config: a TOML file, or a preset such as nogo.
        axes: KEY=A,B,..., such as seed=0,1,2. Values that hold commas go in a TOML array.
        grid: A TOML file with an array of values for each key, and a table [arm.NAME] for any arm.
        out: The sweep's folder. By default it is under runs/, named after the config.
        dry_run: Check and list the cells, and start none.
        opponents: An agent to rate the cells against, in place of the config's. May be repeated.
        games: An even number, against each opponent. By default, the config's.
        cluster: Send the cells through submitit, to Slurm or, as a trial, to this machine's CPU.
        resources: KEY=VALUE for submitit, such as slurm_partition=gpu. May be repeated.
        jobs: Cells at once. By default one to a device, and on Slurm no limit.
        side_by_side: How many cells may train as one batch, if they differ only in seeds and reals.
        baseline: The setting to compare the others with, such as "search.kind=puct".
        with_report: Also do what `jaxgames report` does.
    """
    values = (read_toml(grid, whole=[ARM]) if grid else {}) | parse_grid(axes)
    if ARM not in values:  # an arm may have another learner, with other keys
        check_keys(config, values)
    wanted = {key: literal(value) for key, value in parse_pairs(resources or []).items()}
    if cluster:
        import jax

        # Not in the environment, which the jobs inherit.
        jax.config.update("jax_platforms", "cpu")
    result = jaxgames.sweep(
        config,
        values,
        out=out,
        opponents=opponents,
        games=games,
        cluster=cluster,
        resources=wanted,
        jobs=jobs,
        dry_run=dry_run,
        baseline=baseline,
        changed_code=changed_code,
        side_by_side=side_by_side,
        trust=trust,
    )
    if dry_run:
        for cell in result.cells:
            print(f"{cell['status']:9} {printable(cell['label'])}")
        return 0
    print(result)
    print(f"Results: {result.folder / 'results.csv'}")
    if with_report:
        print(f"Page: {jaxgames.report(result, trust=trust).page}")
    return 1 if result.failures else 0


def report(
    folder: Path,
    /,
    *,
    out: Path | None = None,
    games: int = 40,
    snapshots: int = 6,
    baseline: str | None = None,
    trust: Trust = False,
) -> None:
    """Write the table, the curves and an HTML page for a run, a tournament or a sweep.

    Args:
        folder: Its folder. It need not have finished.
        out: Where the files go. By default, report/ in that folder.
        games: An even number, for each match between snapshots. They are kept for the next report.
        snapshots: The most to rate of each run. 0 plays no games, and draws no run's curve.
        baseline: For a sweep, the setting to compare the others with. By default, the sweep's.
    """
    result = jaxgames.report(
        folder, out=out, games=games, snapshots=snapshots, trust=trust, baseline=baseline
    )
    print(result)
    print(f"Page: {result.page}")
