"""The variants of AlphaGo's search, which the table `ablation` of benchmarks.papers rates."""

from pathlib import Path
from typing import Any

import jaxgames
from experiments.engines import GNUGO

GO = jaxgames.make("go", size=9, komi=7.5)
# A search's values outweigh its prior only once they differ by about c_puct / sqrt(simulations).
# One rollout is noisier than the value network. The paper's search makes about 40 for each value.
SEARCH = "alphago:c_puct=1.5,unvisited_from_parent=true,playouts=2,reuse=false"

# The paper's Extended Data Table 7: each variant's parts, and its Elo above GNU Go's 431.
PUBLISHED = {
    "GNU Go": 0,
    "policy": 1517 - 431,
    "rollouts": 1457 - 431,
    "rollouts+policy": 2416 - 431,
    "value": 1655 - 431,
    "value+policy": 2177 - 431,
    "rollouts+value": 2077 - 431,
    "rollouts+value+policy": 2890 - 431,
}


def round_robin(
    model: str, names: list[str], simulations: int, games: int, out: Path, seed: int = 0
) -> jaxgames.TournamentResult:
    """Among some of the players that PUBLISHED names."""
    bundle: Any = jaxgames.load(model)
    entrants = {name: _variant(bundle, name, simulations) for name in names}
    return jaxgames.tournament(GO, entrants, games, seed=seed, out=out)


def _variant(bundle: Any, name: str, simulations: int) -> Any:
    if name == "GNU Go":
        return jaxgames.agent(GNUGO)
    if name == "policy":
        return jaxgames.agent("policy:sensible=true", model=bundle.member("supervised"))
    uses = {part: part in name for part in ("policy", "value", "rollouts")}
    # With only the parts that it can use, a player stays the same while later stages are trained.
    roles = ["supervised", "rollout", *["value"] * uses["value"]]
    model = bundle.replace(members={role: bundle.members[role] for role in roles})
    return jaxgames.agent(SEARCH, model=model, simulations=simulations, **uses)
