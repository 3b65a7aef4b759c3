"""Prints, as JSON, what test_devices.py asks about. JAX fixes its devices once for a process."""

import json
import re
import sys
import threading
from pathlib import Path

import jax
import numpy as np

import jaxgames
from jaxgames.base.devices import Devices
from jaxgames.runs.config import read_config
from jaxgames.studies import job
from tests.support import KEY, TINY, comparable

COLLECTIVES = r"all-reduce|all-gather|all-to-all|collective-permute|reduce-scatter"


def step_by_step():
    config = read_config(TINY)
    game, alone = config.game, config.learner
    spread = alone._spread_over(devices := Devices.all())
    state, _ = spread.step(game, KEY, spread.init(game, KEY))
    agent = spread.search.agent(spread.model(state))
    play = type(spread.selfplay).play.lower(spread.selfplay, game, agent, KEY, state.lanes, devices)
    arguments = game, KEY, np.uint32(0), state.fit, state.lanes.replay
    update = type(spread).update.lower(spread, *arguments).compile().as_text()
    on_one = alone.update(game, KEY, np.uint32(0), *jax.device_get(arguments[3:]))
    results = (
        jax.tree.leaves((comparable(fit.weights), fit.moments, losses))
        for fit, losses in (spread.update(*arguments), on_one)
    )
    return {
        "replay_shards": [
            s.data.shape[0] for s in state.lanes.replay.rows.value.addressable_shards
        ],
        "selfplay_collectives": re.findall(COLLECTIVES, play.compile().as_text()),
        "update_collectives": re.findall(COLLECTIVES, update),
        "update_batches": sorted({*map(int, re.findall(r"f32\[(4|16),3,3,4\]", update))}),
        "update_gap": max(
            float(np.abs(np.subtract(*jax.device_get(p))).max()) for p in zip(*results, strict=True)
        ),
    }


def refusal(folder, overrides):
    try:
        jaxgames.train(TINY, overrides, out=folder / "refused")
    except jaxgames.UsageError as error:
        return str(error)


def sweep_devices(folder):
    """Where each of two cells had its weights. Neither goes on until both have started."""
    both, places, iterate = threading.Barrier(2, timeout=120), [], job.iterate

    def watched(*arguments):
        both.wait()
        model = iterate(*arguments)
        places.extend(device.id for device in jax.tree.leaves(model)[0].devices())
        return model

    job.iterate = watched
    grid = {"seed": [0, 1], "iterations": 1}
    failures = jaxgames.sweep(TINY, grid, out=folder / "sweep").failures
    return failures or sorted(places)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    jaxgames.train(TINY, {"iterations": 4}, out=folder / "run", progress=False)
    refusals = [refusal(folder, {key: 6}) for key in ("selfplay.games", "optimizer.batch_size")]
    print(json.dumps(step_by_step() | {"refusals": refusals, "sweep": sweep_devices(folder)}))
