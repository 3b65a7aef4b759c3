"""Plays with the rules, every agent and the solver."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxgames

key, found = jax.random.key(0), {"default_dtype": jnp.zeros(1).dtype.name}

go = jaxgames.make("go", size=5, komi=0.5)
finals = jax.vmap(go.playout, (0, None))(jax.random.split(key, 4), go.replay("C3 B3"))
found["playouts"] = [finals.ply, jax.vmap(go.margin)(finals), jax.vmap(go.outcome)(finals)]

othello = jaxgames.make("othello:size=4")
state = othello.replay("b1 a1")
found["othello"] = [str(state), othello.legal(state), othello.observe(state).sum(axis=(0, 1))]
found["solved"] = vars(jaxgames.solve(othello, state, progress=False))

board = jaxgames.Bitboard.from_grid(np.eye(9, dtype=bool)).shift(0, 1)
found["bitboard"] = [board.count(), board.index(), (board.neighbours() - board).count()]


class Central(jaxgames.Evaluator):
    scale: float = 1.0

    def __call__(self, game, key, state):
        own = state.mover.to_grid().ravel() @ jnp.arange(9.0)
        return -self.scale * jnp.abs(jnp.arange(9) - 3.7), jnp.tanh(own / 20 - 0.1)


ttt = jaxgames.make("tictactoe")
states = jax.vmap(ttt.step, (None, 0))(ttt.replay("b2"), jnp.array([0, 1, 5]))
for spec in (
    "policy:temperature=1",
    "greedy",
    "alphabeta:depth=2",
    "shortlist:playouts=2",
    "gumbel:simulations=8,gumbel_scale=1",
    "puct:simulations=8,dirichlet_fraction=0.25,temperature=1,reuse=true",
    "alphago:simulations=8",
):
    decision, _ = jaxgames.agent(spec, model=Central(scale=0.5)).act(ttt, key, states)
    found[spec] = list(decision)
found["mc"] = list(jaxgames.agent("mc:budget=20").act(ttt, key, states)[0])
found["uct"] = jaxgames.agent("uct:simulations=12").search(ttt, key, states).children_visits[:, 0]
