"""The calls that made the samples `work-*.zip`, each with its own release. Today's must go on.

To add a release's sample, import this module and call `store_all` in an empty folder. Take that
folder's path out of orbax's commit_success.txt, and renew the file's checksum.
"""

import contextlib
import importlib
import sys
from pathlib import Path
from unittest import mock

import jaxgames

matches = importlib.import_module("jaxgames.arena.match")
SMALL = {
    "iterations": 2,
    "network.channels": 2,
    "network.blocks": 0,
    "search.simulations": 3,
    "selfplay.games": 4,
    "selfplay.moves": 7,
    "selfplay.replay": 16,
    "optimizer.batch_size": 8,
    "optimizer.updates": 1,
    "evaluation.agent": "puct:simulations=3",
    "evaluation.opponent": "random",
    "evaluation.every": 0,
    "evaluation.final_games": 0,
    "logging.tensorboard": False,
}
OWN = """
from jaxgames import training

def targets(game, trajectory):
    return training.examples(trajectory, td_lambda=0.5)
"""
QUIET = {"progress": False}
TICTACTOE = SMALL | {"game": "tictactoe"}


def preset(more=None):
    overrides = SMALL | {"game": "nogo:size=3"} | (more or {})
    return jaxgames.train("nogo", overrides, out="preset", **QUIET)


def brackets(iterations=1):
    overrides = {"iterations": iterations, "play.games": 4, "evaluation.opponent": "none"}
    return jaxgames.train("td-tictactoe", overrides, out="lr[3e-4]", **QUIET)


def own_code(iterations=1):
    sys.path.insert(0, "")
    importlib.invalidate_caches()
    own = importlib.reload(importlib.import_module("stored_own"))
    sys.path.remove("")
    parts = {"targets": own.targets, "loss": lambda out, batch: (out.value.sum() ** 2, {})}
    return jaxgames.train(TICTACTOE, parts | {"iterations": iterations}, out="own", **QUIET)


def training_sweep(seeds=(0, 1), **terms):
    grid = {"search.kind": "puct", "seed": list(seeds)}
    return jaxgames.sweep(TICTACTOE, grid, out="trained", games=8, **QUIET, **terms)


def match_sweep(seeds=(0,), **terms):
    config = {"game": "nogo", "agent": "puct:model=nogo9-v2,simulations=2", "games": 4}
    config["opponents"] = ["policy:model=nogo9"]
    return jaxgames.sweep(config, {"seed": list(seeds)}, out="played", **QUIET, **terms)


def tournament():
    players = {
        name: jaxgames.agent(name, model="preset@0") for name in ("puct:simulations=3", "policy")
    }
    return jaxgames.tournament(jaxgames.make("nogo:size=3"), players, 4, out="round", **QUIET)


def cached_match():
    players = jaxgames.agent("policy", model="nogo9-paper"), jaxgames.agent("random")
    return jaxgames.cached_match(jaxgames.make("nogo"), *players, 2, folder="cached", **QUIET)


def short_match(**terms):
    players = [jaxgames.agent("random")] * 2
    return jaxgames.match(jaxgames.make("tictactoe"), *players, 4, **QUIET, **terms)


def stopped_match():
    play_games = matches.play_games

    def stop_at_the_second_batch(*arguments):
        matches.play_games = mock.Mock(side_effect=KeyboardInterrupt)
        return play_games(*arguments)

    patched = mock.patch.object(matches, "play_games", stop_at_the_second_batch)
    with patched, contextlib.suppress(KeyboardInterrupt):
        short_match(out="stopped")


def store_all():
    Path("stored_own.py").write_text(OWN)
    for work in preset, brackets, own_code, training_sweep, match_sweep, tournament, cached_match:
        work()
    stopped_match()
    jaxgames.export("preset", out="examples.npz")
    jaxgames.report("round", **QUIET)
