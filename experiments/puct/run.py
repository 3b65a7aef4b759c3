"""Trains with several settings of PUCT on three games, and gives each one's lead over Gumbel."""

import sys
import tomllib
from pathlib import Path
from typing import Any

import jaxgames
from experiments.study import SEEDS, write_csv

HERE = Path(__file__).parent
GAMES: dict[str, dict[str, Any]] = {
    "go": {"game": "go:size=6,komi=3.5", "search.sensible": True},
    "nogo": {"game": "nogo", "network.features": "observation+mobility", "network.blocks": 1},
    "othello": {"game": "othello:size=6"},
}
KEYS = "unvisited_from_parent", "temperature_plies", "prior_temperature", "c_puct"
ARMS = [
    (False, 0, 1.0, 1.5),
    (False, 8, 1.0, 1.5),
    (True, 0, 1.0, 1.5),
    (True, 8, 1.0, 1.5),
    (True, 8, 1.3, 1.5),
    (True, 8, 1.3, 1.0),
]
GUMBEL = "gumbel:prior_temperature=1.0"


def leads(name: str) -> list[dict[str, Any]]:
    """Sweeps the arms on one game. All meet a model that Gumbel search taught with another seed."""
    config = tomllib.loads((HERE / "small.toml").read_text()) | GAMES[name]
    yardstick = jaxgames.train(config, {"search": GUMBEL, "seed": 9}, out=f"runs/puct/{name}")
    specs = ["puct:" + ",".join(map("{}={}".format, KEYS, arm)) for arm in ARMS]
    result = jaxgames.sweep(
        config,
        {"search": [GUMBEL, *specs], "seed": SEEDS},
        out=f"runs/puct/sweep-{name}",
        opponents=[f"{config['evaluation']['agent']},model={yardstick.folder}"],
        games=300,
        baseline={"search": GUMBEL},
    )
    print(result)
    return result.rows[1:]


if __name__ == "__main__":
    columns = "elo_lead", "elo_lead_low", "elo_lead_high"
    rows = [
        [name, *arm, *(row[column] for column in columns)]
        for name in sys.argv[1:] or GAMES
        for arm, row in zip(ARMS, leads(name), strict=True)
    ]
    write_csv(HERE / "results.csv", ["game", *KEYS, *columns], rows)
