"""A run's self-play examples as plain arrays, for other programs."""

import contextlib
import io
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.base.devices import one_device
from jaxgames.base.errors import UsageError
from jaxgames.base.files import require_replaceable, write_atomically
from jaxgames.base.frozen import take
from jaxgames.core.position import Position
from jaxgames.games.placement.state import State
from jaxgames.games.registry import spec_of
from jaxgames.learners.alphazero import AlphaZero
from jaxgames.runs.checkpoints import Checkpoints
from jaxgames.runs.config import read_config
from jaxgames.runs.stored import saved_values, stored_defaults
from jaxgames.training import Examples, sparse

FORMAT, VERSION = "jaxgames-examples", 2

_CHUNK = 4096


def export(
    run: str | os.PathLike[str], *, out: str | os.PathLike[str] | None = None, trust: bool = False
) -> dict[str, np.ndarray]:
    """Unpacks the replay buffer of an AlphaZero run's newest checkpoint, for other programs.

    Args:
        run: The run's folder.
        out: An .npz file to write the arrays to. Only an earlier export is replaced.
        trust: Whether to import the code of your own that the run's config names.

    Returns:
        NumPy arrays by name, game by game and oldest first. The manual's Formats lists them.
    """
    folder = Path(run).expanduser()
    if out is not None and (Path(out).suffix != ".npz" or Path(out).parent.name == "snapshots"):
        raise UsageError(f"the examples need an .npz file outside snapshots/, not {os.fspath(out)}")
    if out is not None:
        require_replaceable(Path(out).expanduser(), _holds_examples, "an export")
    config = read_config(saved_values(folder, trust), defaults=stored_defaults(folder))
    if not isinstance(learner := config.learner, AlphaZero):
        raise UsageError(f"only alphazero keeps self-play examples, not {config.plan.learner}")
    game = learner.network.adapt(config.game)
    checkpoints = Checkpoints(folder, config.plan.logging.keep_checkpoints)
    with one_device():
        like = {"replay": jax.eval_shape(learner.init, game, jax.random.key(0)).replay}
    if not (newest := checkpoints.newest_intact()):
        raise UsageError(f"{folder} has no intact checkpoint with self-play in it")
    replay = checkpoints.read(newest, like, is_whole=False)[0]["replay"]
    places = np.arange(max(0, replay.written - replay.length), replay.written) % replay.length
    rows = jax.tree.map(lambda ring: np.concatenate(ring[:, places]), replay.rows)

    @jax.jit
    def unpack(examples: Examples) -> dict[str, jax.Array]:
        policy = sparse.unpacked(game, examples).policy
        return jax.vmap(describe)(examples.states) | {"policy": policy}

    def describe(state: Position) -> dict[str, jax.Array]:
        planes = learner.network.planes(game, state).astype(np.float16)
        stones = (
            zip(("black", "white"), state.by_colour(), strict=True)
            if isinstance(state, State)
            else ()
        )
        return {"planes": planes, "legal": game.legal(state)} | {n: x.to_grid() for n, x in stones}

    count = len(rows.value)
    chunks = [
        jax.device_get(unpack(take(rows, np.arange(start, start + _CHUNK) % count)))
        for start in range(0, count, _CHUNK)
    ]
    arrays: dict[str, Any] = {
        name: np.concatenate([chunk[name] for chunk in chunks])[:count] for name in chunks[0]
    }
    policy = arrays["policy"].astype(np.float32)
    arrays |= {
        "policy": policy / np.maximum(policy.sum(axis=1, keepdims=True), 1e-6),
        "has_policy": policy.any(axis=1),
        "value": rows.value.astype(np.float32),
        "has_value": rows.has_value,
        "turn": rows.states.turn,
        "ply": rows.states.ply,
        "game": np.array(spec_of(game)),
        "format": np.array(FORMAT),
        "version": np.array(VERSION),
    }
    if out is not None:
        np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **arrays)
        write_atomically(Path(out).expanduser(), file.getvalue())
    return arrays


def _holds_examples(path: Path) -> bool:
    with contextlib.suppress(Exception), np.load(path) as file:  # a stranger's fails in many ways
        return bool(file["format"] == FORMAT)
    return False
