"""The command that trains. Its docstring is the help."""

from pathlib import Path

import jaxgames
from jaxgames.settings import parse_pairs


def train(config: str, /, *overrides: str, out: Path | None = None) -> None:
    """Train a model. The same command again resumes.

    Args:
        config: A TOML file, or a preset such as nogo or tictactoe.
        overrides: KEY=VALUE, such as seed=1 or search.simulations=32.
        out: The run's folder. By default it is under runs/, named after the config and overrides.
    """
    run = jaxgames.train(config, parse_pairs(overrides), out=out)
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
    print(f"Learning curve: {run.plot}")
