"""The commands for one run. Their docstrings are the help."""

import contextlib
from pathlib import Path

import jaxgames
from jaxgames.cli.options import ChangedCode, Trust
from jaxgames.cli.spelling import check_keys
from jaxgames.config.specs import parse_pairs


def train(
    config: str,
    /,
    *overrides: str,
    out: Path | None = None,
    changed_code: ChangedCode = "refuse",
    trust: Trust = False,
    distributed: bool = False,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
) -> None:
    """Train a model. The same command again resumes.

    Args:
        config: A TOML file, or a preset such as nogo or tictactoe.
        overrides: KEY=VALUE, such as seed=1 or search.simulations=32.
        out: The run's folder. By default it is under runs/, named after the config and overrides.
        distributed: Join the other hosts of a Slurm or MPI job or a TPU pod, which JAX detects.
        coordinator: Elsewhere, HOST:PORT of the first process, the same for all.
        processes: With a coordinator, how many processes there are.
        process_id: With a coordinator, this one's number, from 0.
    """
    check_keys(config, values := parse_pairs(overrides))
    from jaxgames.base.hosts import is_leader
    from jaxgames.cli.cluster import joined

    terms = coordinator, processes, process_id
    is_alone = not distributed and terms == (None, None, None)
    with contextlib.nullcontext() if is_alone else joined(distributed, *terms):
        run = jaxgames.train(config, values, out=out, changed_code=changed_code, trust=trust)
        if not is_leader():
            return
    last = run.metrics[-1]
    work = f"{last['games']:,} games" if last["games"] else f"{last['positions']:,} positions"
    print(
        f"Trained {run.folder} for {last['iteration']} iterations: "
        f"{work} in {last['seconds']:,.0f} seconds."
    )
    for stage, row in {row.get("stage", "network"): row for row in run.metrics}.items():
        if row.get("held_out_accuracy") is not None:
            print(f"Held-out moves predicted ({stage}): {row['held_out_accuracy']:.1%}")
    if run.result:
        print(f"{run.config['evaluation.agent']} against {run.config['evaluation.opponent']}")
        print(run.result)
    if run.exact:
        print("Best moves: {best_moves:.1%}; error in value: {value_error:.3f}".format(**run.exact))
    print(f"Learning curve: {run.plot}")


def export(
    run: str, /, *, out: Path | None = None, game: str | None = None, trust: Trust = False
) -> None:
    """Write a model's network for other programs, or a run's self-play examples.

    Args:
        run: A run's folder. For a network, also a model's file or a shipped model's name.
        out: An .onnx or .stablehlo file for the network, or an .npz file for the examples. By
            default, examples.npz in the run's folder.
        game: The import path of a network's game, if that is your own.
    """
    out = out or Path(run, "examples.npz")
    if out.suffix != ".npz":
        rules = jaxgames.make(game) if game else None
        jaxgames.export_network(jaxgames.load(run, trust=trust), out, game=rules)
        print(f"Wrote the network to {out}")
        return
    examples = jaxgames.export(run, out=out, trust=trust)
    print(f"Wrote {len(examples['value']):,} examples to {out}")
