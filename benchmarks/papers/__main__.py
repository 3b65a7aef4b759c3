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
    "nogo9-paper": nogo.with_nogo9_paper,
    "nogo9-paper-tuned": nogo.with_tuned_search,
    "nogo-paper": nogo.as_in_the_paper,
    "nogo9": nogo.with_nogo9,
    "nogo9-v2": nogo.nogo9_v2,
    "monte-carlo": monte_carlo.experiments,
    "alphago": alphago.stages,
    "ablation": alphago.ablation,
    "gumbel": gumbel.few_simulations,
    "scaling": scaling.compute_frontier,
    "tictactoe": lecture.tictactoe,
    "alphabeta": lecture.alphabeta,
    "othello8": models.othello8,
    "othello8-v2": models.othello8_v2,
    "othello8-patterns": models.othello8_patterns,
    "othello8-level5": models.othello8_level5,
    "go9": models.go9,
    "go9-engines": models.go9_engines,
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
    minutes: float = 120,
    simulations: int = 800,
    records: str = "",
    alphago: str = "go9",
    level5_games: Annotated[int, cyclopts.Parameter(name="--level5-games")] = 100,
    seed: int = 0,
    out: Path = Path("runs/papers"),
    record: bool = False,
) -> None:
    """Measure the papers' tables, and print the published figures beside ours.

    Args:
        tables: Any of nogo9-paper, nogo9-paper-tuned, nogo-paper, nogo9, nogo9-v2, monte-carlo,
            alphago, ablation, gumbel, scaling, tictactoe, alphabeta, othello8, othello8-v2,
            othello8-patterns, othello8-level5, go9 and go9-engines. By default, all.
        size: quick takes minutes, and smallest is for CI. Neither is a reproduction. paper is
            full, but with gumbel and scaling at their papers' sizes, for a GPU.
        opponents: At NoGo: an agent, or "gtp:COMMAND LINE". By default, uct. If repeated, the
            first stands in for the paper's.
        go_opponents: For go9-engines, in the same form. It may be repeated.
        minutes: Of training for the NoGo paper's network, at full size.
        simulations: A move, for the shipped networks, at full size.
        records: Games of 9x9 Go, for AlphaGo's accuracies and for monte-carlo's starts.
        alphago: The model of the tables alphago and ablation: a run of the preset alphago.
        level5_games: Against GRhino's level 5, at full size. Each takes minutes.
        seed: Decides training, openings and chance.
        out: Where runs, games and tables are kept. The same command resumes.
        record: Also store the tables in benchmarks/results, and in the manual.
    """
    for name in set(tables) - TABLES.keys():
        nearest = difflib.get_close_matches(name, TABLES, n=1, cutoff=0)[0]
        raise UsageError(f"unknown table {name!r}; did you mean {nearest!r}?")
    if record and size not in ("full", "paper"):
        raise UsageError(f"--size {size} is no reproduction, so it cannot be recorded")
    if min(minutes, simulations) <= 0 or seed < 0:
        raise UsageError("--minutes and --simulations should be above 0, and --seed at least 0")
    if level5_games < 2 or level5_games % 2:
        raise UsageError("--level5-games should be even and at least 2: games are played in pairs")
    if records and not Path(records).exists():
        raise UsageError(f"--records: there is no {records}")
    failed, opponents = [], opponents or ["uct"]
    for name in tables or TABLES:
        print(f"Measuring {name}.", file=sys.stderr)
        jax.clear_caches()  # a process can hold only so many compiled programs
        folder = out / f"{size}-seed={seed}" / name
        budgets = minutes, simulations, records, alphago, level5_games
        request = Request(folder, size, seed, opponents, *budgets, go_opponents or ["uct"])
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
