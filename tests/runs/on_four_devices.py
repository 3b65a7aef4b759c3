"""Prints, as JSON, what test_devices.py asks about. JAX fixes its devices once for a process."""

import json
import re
import sys
import threading
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import optax

import jaxgames
from jaxgames import networks, search, training
from jaxgames.base.devices import Devices, one_device
from jaxgames.runs.config import read_config
from jaxgames.studies import job
from jaxgames.training import episodes
from tests.learners.test_alphago import SMALL
from tests.own_parts import Normed
from tests.support import KEY, STEADY, TINY

COLLECTIVES = r"all-reduce|all-gather|all-to-all|collective-permute|reduce-scatter"
RESIDUAL = TINY["network"] | {"kind": "residual"}
_COMMON = {
    "game": "tictactoe",
    "iterations": 3,
    "optimizer": TINY["optimizer"],
    "evaluation": {"every": 0, "final_games": 0},
}
OTHER_LEARNERS = {
    "klent": _COMMON | {"learner": "klent", "network": RESIDUAL, "selfplay": TINY["selfplay"]},
    "muzero": _COMMON
    | {"learner": "muzero", "unroll": 2, "reanalysis.moves": 1, "search": TINY["search"]}
    | {"network": TINY["network"], "selfplay": TINY["selfplay"]}
    | {"opponents": {"agents": "random", "snapshots": 1}, "optimizer.learning_rate": 0.0003},
    "td-network": _COMMON | {"learner": "td-network", "play": {"games": 8, "moves": 4}},
    "alphago": SMALL | {"iterations": 12},
}


def step_by_step():
    config = read_config(STEADY)
    game, learner = config.game, config.learner
    state, _ = learner.step(game, KEY, learner.init(game, KEY))
    agent = learner.search.agent(learner.model(state))
    play = training.self_play.lower(game, agent, KEY, state.states, 7)
    waiting, chosen = episodes._start(game, 8, Devices.current()), np.arange(8, dtype=np.uint32)
    move = episodes._move.lower(game, search.Uct(simulations=2), KEY, waiting, chosen)
    arguments = game, KEY, np.uint32(0), state.train_state, state.replay
    update = type(learner)._update.lower(learner, *arguments).compile().as_text()
    on_one = learner._update(game, KEY, np.uint32(0), *jax.device_get(arguments[3:]))
    results = (
        (after.model.weights, after.opt_state, losses)
        for after, losses in (learner._update(*arguments), on_one)
    )
    return {
        "replay_shards": shards(state.replay.rows.value),
        "selfplay_collectives": re.findall(COLLECTIVES, play.compile().as_text()),
        "episode_collectives": re.findall(COLLECTIVES, move.compile().as_text()),
        "update_collectives": re.findall(COLLECTIVES, update),
        "update_batches": sorted({*map(int, re.findall(r"f32\[(4|16),3,3,4\]", update))}),
        "update_gap": gap(*results),
    }


def own_loop():
    """With batch statistics and dropout, which are those of the whole batch."""

    def loop():
        game = jaxgames.make("tictactoe")
        state = training.TrainState.create(networks.build(game, Normed, KEY), optax.sgd(0.1))
        states, replay = training.start(game, 8), None
        for key in jax.random.split(KEY, 2):
            agent = search.Gumbel(evaluator=state.model, simulations=2, gumbel_scale=1.0)
            states, trajectory = training.self_play(game, agent, key, states, moves=5)
            examples = training.examples(trajectory, td_lambda=0.8)
            replay = (replay or training.Replay.like(examples, capacity=64)).add(examples)
            batch = training.make_batch(game, state.model, key, replay.sample(key, 16))
            state, _ = training.gradient_step(state, key, batch)
        return state.model, [shards(x) for x in (states.ply, replay.rows.value, batch.planes)]

    spread, parts = loop()
    with one_device():
        alone, whole = loop()
    return {"own_loop_shards": [parts, whole], "own_loop_gap": gap(spread, alone)}


def other_learners(folder):
    """For each, the devices that share its batches, and how far it ends from one device's run."""
    found, make_batch = {}, training.make_batch
    for name, config in OTHER_LEARNERS.items():
        counts = set()

        def watched(game, model, key, examples, counts=counts, **terms):
            counts.add(Devices.of(examples).count)
            return make_batch(game, model, key, examples, **terms)

        with mock.patch.object(training, "make_batch", watched):
            for iterations in 1, config["iterations"]:
                spread = jaxgames.train(config, {"iterations": iterations}, out=folder / name)
        with one_device():
            alone = jaxgames.train(config, out=folder / f"{name}-alone", progress=False)
        losses = ([row["loss"] or 0 for row in run.metrics] for run in (spread, alone))
        found[name] = [sorted(counts), gap(*losses)]
    return found


def shards(array):
    return [shard.data.shape[0] for shard in array.addressable_shards]


def gap(first, second):
    pairs = zip(*(jax.tree.leaves(jax.device_get(tree)) for tree in (first, second)), strict=True)
    return max(float(np.abs(np.subtract(*pair)).max()) for pair in pairs)


def refusal(folder, overrides):
    try:
        jaxgames.train(STEADY, overrides, out=folder / "refused")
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
    failures = jaxgames.sweep(STEADY, grid, out=folder / "sweep").failures
    return failures or sorted(places)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if sys.argv[2:]:
        print(json.dumps(own_loop() if sys.argv[2] == "own_loop" else other_learners(folder)))
        sys.exit()
    jaxgames.train(STEADY, {"iterations": 4}, out=folder / "run", progress=False)
    refusals = [refusal(folder, {key: 6}) for key in ("selfplay.games", "optimizer.batch_size")]
    print(json.dumps(step_by_step() | {"refusals": refusals, "sweep": sweep_devices(folder)}))
