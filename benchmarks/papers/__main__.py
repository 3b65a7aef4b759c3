"""The command line: measures the tables that are asked for, prints them and stores them."""

import dataclasses
import difflib
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import cyclopts
import jax

from benchmarks.papers import alphago, gumbel, lecture, models, monte_carlo, nogo, results, scaling
from benchmarks.papers.request import Request, Size
from benchmarks.papers.table import Table
from jaxgames import UsageError

TABLES: dict[str, Callable[[Request], Table]] = {
    "nogo-paper": nogo.table_one,
    "monte-carlo": monte_carlo.experiments,
    "alphago": alphago.stages,
    "ablation": alphago.ablation,
    "gumbel": gumbel.few_simulations,
    "scaling": scaling.compute_frontier,
    "tictactoe": lecture.tictactoe,
    "alphabeta": lecture.alphabeta,
    "models": models.against_engines,
    "nogo": models.nogo,
    "othello": models.othello,
    "backgammon": models.backgammon,
    "chess": models.chess,
}
NO_REPRODUCTION = "**This is no reproduction**: the budgets are cut, only to show that it runs."

app = cyclopts.App(name="python -m benchmarks.papers", version_flags=())
app.default_parameter = cyclopts.Parameter(negative=())


@app.default
def main(
    *tables: str,
    size: Size = "full",
    opponents: Annotated[list[str] | None, cyclopts.Parameter(name="--opponent")] = None,
    go_opponents: Annotated[list[str] | None, cyclopts.Parameter(name="--go-opponent")] = None,
    othello_opponent: str = "",
    records: str = "",
    alphago: str = "go9",
    seed: int = 0,
    out: Path = Path("runs/papers"),
    record: bool = False,
) -> None:
    """Measure the papers' tables, and print the published figures beside ours.

    Args:
        tables: Any of nogo-paper, monte-carlo, alphago, ablation, gumbel, scaling, tictactoe,
            alphabeta, models, nogo, othello, backgammon and chess. By default, all.
        size: quick takes minutes, and smallest is for CI. Neither is a reproduction. paper is
            full, but with gumbel and scaling at their papers' sizes, for a GPU.
        opponents: At NoGo: an agent, or "gtp:COMMAND LINE". By default, uct. If repeated, the
            first stands in for the paper's.
        go_opponents: For go9 in the table models, besides GNU Go. It may be repeated.
        othello_opponent: For the table othello. By default, GRhino.
        records: Games of 9x9 Go, for AlphaGo's accuracies and for monte-carlo's starts.
        alphago: The model of the tables alphago and ablation: a run of the preset alphago.
        seed: Decides training, openings and chance.
        out: Where runs, games and tables are kept. The same command resumes.
        record: Also store the tables in benchmarks/results, and in the manual.
    """
    for name in set(tables) - TABLES.keys():
        nearest = difflib.get_close_matches(name, TABLES, n=1, cutoff=0)[0]
        raise UsageError(f"unknown table {name!r}; did you mean {nearest!r}?")
    if record and size not in ("full", "paper"):
        raise UsageError(f"--size {size} is no reproduction, so it cannot be recorded")
    if seed < 0:
        raise UsageError("--seed should be at least 0")
    if records and not Path(records).exists():
        raise UsageError(f"--records: there is no {records}")
    failed, opponents = [], opponents or ["uct"]
    for name in tables or TABLES:
        print(f"Measuring {name}.", file=sys.stderr)
        jax.clear_caches()  # a process can hold only so many compiled programs
        folder = out / f"{size}-seed={seed}" / name
        request = Request(
            folder, size, seed, opponents, go_opponents or [], records, alphago, othello_opponent
        )
        try:
            result = _measure(name, request)
        except UsageError as error:  # such as a missing engine: the other tables still stand
            failed.append(f"{name}: {error}")
            print(failed[-1], file=sys.stderr)
            continue
        print(result, end="\n\n", flush=True)
        result.save(folder.with_name(f"{name}.json"))
        if record:
            result.save(results.RECORDED / f"{name}.json")
            results.write(results.PAGE, results.page(list(TABLES)))
    if failed:
        raise UsageError("\n".join(["some tables could not be measured", *failed]))


def _measure(name: str, request: Request) -> results.Result:
    commits, machines = results.sign_in(request.folder)
    table = TABLES[name](request)
    caveats = [*request.faults, *request.pick([], [NO_REPRODUCTION], [NO_REPRODUCTION])]
    table = dataclasses.replace(table, notes=caveats + table.notes)
    command = f"{app.name[0]} {shlex.join(sys.argv[1:])}".strip()
    return results.Result(table, command, request.seed, commits, machines)


if __name__ == "__main__":
    try:
        app()
    except (UsageError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes.")
