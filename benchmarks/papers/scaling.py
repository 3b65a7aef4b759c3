"""Elo against training compute in Hex: Jones, "Scaling scaling laws with board games" (2021)."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array

import jaxgames
from benchmarks.papers.request import Request, Trained
from benchmarks.papers.table import Row, Table
from experiments.study import mean_interval


class FullyConnected(jaxgames.networks.Network):
    """The paper's kind of network: dense residual layers, each of which starts as the identity.

    It sees only the stones, and White's board transposed, so the mover always joins top and bottom.
    """

    @nn.compact
    def __call__(self, planes: Array) -> tuple[Array, Array]:
        def as_for_black(boards: Array) -> Array:
            return jnp.where(planes[..., 3:4] > 0, boards, boards.swapaxes(1, 2))

        stones = as_for_black(planes[..., :2])
        features = self.dense(self.channels)(stones.reshape(len(planes), -1))
        for block in range(self.blocks):
            gate = self.param(f"gate_{block}", nn.initializers.zeros, (), jnp.float32)
            features += gate * self.dense(self.channels)(nn.relu(features))
        logits, value = (self.dense(n, gain=0.01)(features) for n in (self.num_actions, 1))
        logits = as_for_black(logits.reshape(*planes.shape[:3], 1)).reshape(logits.shape)
        return logits, jnp.tanh(value[:, 0])


# The rate is constant, so that a snapshot stands for a run that ended there.
_COMMON = {
    "network.kind": "benchmarks.papers.scaling.FullyConnected",
    "optimizer.final_fraction": 1.0,
    "logging": {"checkpoint_every": 16, "snapshot_every": 4, "tensorboard": False},
}
_PAPER = {
    "game": "hex:size=9",
    "iterations": 4096,
    "network.blocks": 4,
    "search": {"kind": "puct", "simulations": 64},
    "selfplay": {"games": 32768, "moves": 8, "replay": 2**21},
    "optimizer": {"batch_size": 32768, "updates": 8, "learning_rate": 0.001},
    "evaluation.agent": "puct:simulations=64",
}
_FULL = {
    "game": "hex:size=7",
    "iterations": 256,
    "search": {"simulations": 8, "candidates": 8, "q_transform": "raw", "value_scale": 0.15},
    "selfplay": {"games": 256, "moves": 16, "replay": 32768},
    # Without these, a small network keeps to a few lines, and learns nothing of the others.
    "selfplay.opening_plies": 8,
    "selfplay.opening_temperature": 4.0,
    "targets": {"kind": "lambda", "td_lambda": 0.9},
    "optimizer.learning_rate": 0.007,
    "evaluation.agent": "gumbel:simulations=16",
}
_QUICK = _FULL | {"game": "hex:size=4", "iterations": 16}
_SMALLEST = _QUICK | {"optimizer.updates": 1, "selfplay": {"games": 8, "moves": 4}}


def settings(request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
    """The config, and the sweep's grid without its seeds."""
    if request.size == "paper":
        return _COMMON | _PAPER, {"network.channels": [16, 64, 256, 1024]}
    widths = request.pick([16, 64, 256], [16], [16])
    return _COMMON | request.pick(_FULL, _QUICK, _SMALLEST), {"network.channels": widths}


def compute_frontier(request: Request) -> Table:
    """Networks of several widths train, and each seed's snapshots play a round robin."""
    seeds, games = request.sweep(*settings(request)), request.pick(40, 8, 2)
    frontiers = [frontier(*_rate(request, runs, games)) for runs in seeds]
    runs, config = seeds[0], seeds[0][0].config
    slopes = [np.polyfit(*each, 1)[0] if len(each[0]) > 1 else 0 for each in frontiers]
    measure = "Elo for each tenfold of training compute"
    rows = [Row(measure, "About 500", *mean_interval(slopes), style=".0f")]
    least, most = max(x[0] for x, _ in frontiers), min(x[-1] for x, _ in frontiers)
    for power in range(int(np.ceil(least)), int(most) + 1):
        elos = mean_interval([np.interp(power, *each) for each in frontiers])
        rows.append(Row(f"Elo above `random` at 1e{power} FLOPs", "", *elos, style="+.0f"))
    widths = ", ".join(str(run.config["network"]["channels"]) for run in runs)
    search, snapshots = config["search"], ", ".join(map(str, _iterations(runs[0])))
    notes = [
        f"Fully connected networks of widths {widths} learn `{config['game']}` by "
        f"`{search['kind']}` at {search['simulations']} simulations. Snapshots at iterations "
        f"{snapshots} play a round robin of {games} games a match, as "
        f"`{config['evaluation']['agent']}`.",
        "The frontier is the snapshots that are stronger than all cheaper ones, and the slope is "
        "that of a line through it. Intervals are Student's, over three seeds.",
        "The paper has boards of 3x3 to 9x9, PUCT at 64 simulations, and Elo relative to perfect "
        "play. Its slope holds until play is nearly perfect.",
    ]
    return Table("Hex: Elo against training compute", rows, notes)


def frontier(flops: np.ndarray, elos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log10 of the compute, and the Elo, of the players that are above all cheaper ones."""
    order = np.argsort(flops)
    kept = order[elos[order] == np.maximum.accumulate(elos[order])]
    return np.log10(flops[kept]), elos[kept]


def _iterations(run: Trained) -> list[int]:
    return [4**power for power in range(1, 10) if 4**power <= run.config["iterations"]]


def _rate(request: Request, runs: list[Trained], games: int) -> tuple[np.ndarray, np.ndarray]:
    """The compute and the Elo of each snapshot of one seed's runs."""
    config, players, flops = runs[0].config, {"random": jaxgames.agent("random")}, {}
    for run in runs:
        for iteration in _iterations(run):
            name = f"width {run.config['network']['channels']}, iteration {iteration}"
            model = jaxgames.load(f"{run.folder}@{iteration}", network=FullyConnected)
            players[name] = jaxgames.agent(config["evaluation"]["agent"], model=model)
            flops[name] = run.metrics[iteration - 1]["flops"]
    elos = request.round_robin(runs[0], players, games)
    return np.array([*flops.values()], float), np.array([elos[name][0] for name in flops])
