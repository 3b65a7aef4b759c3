"""`env.step` without 64-bit types, which is JAX's default, beside the same with them."""

import statistics
import time

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import print_row, repeat
from jaxgames import env

_BATCHES = {"othello": 4096, "connect_four": 4096, "hex": 4096, "backgammon": 4096}
_BATCHES |= {"go_9x9": 1024, "go_19x19": 256, "chess": 1024, "gardner_chess": 1024}
_PLIES = 6  # in which no game of these ends


def main(only: str) -> None:
    """Prints the moves a second at both widths, over the first moves of random games."""
    print_row("Environment", "Games", "64 bits", "32 bits", "Slower by", is_header=True)
    for name, batch in _BATCHES.items():
        if only in name:
            wide, narrow = (_rate(name, batch, is_wide) for is_wide in (True, False))
            print_row(name, batch, f"{wide:.3g}M", f"{narrow:.3g}M", f"{1 - narrow / wide:.0%}")


def _rate(name: str, batch: int, is_wide: bool) -> float:
    with jax.enable_x64(is_wide):
        environment, random = env.make(name), np.random.default_rng(0)
        keys = jax.random.split(jax.random.key(0), batch)
        step = jax.jit(jax.vmap(environment.step), donate_argnums=0)
        start, seconds = repeat(environment.init(keys[0]), batch), []
        for _ in range(5):
            states = jax.tree.map(jnp.copy, start)
            for _ in range(_PLIES):
                mask = np.array(states.legal_action_mask)
                actions = jnp.int32((random.random(mask.shape, np.float32) * mask).argmax(axis=1))
                began = time.perf_counter()
                states = jax.block_until_ready(step(states, actions, keys))
                seconds.append(time.perf_counter() - began)
    return batch / statistics.median(seconds) / 1e6
