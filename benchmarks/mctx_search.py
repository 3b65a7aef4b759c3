"""mctx's own policies as an agent, to time beside our searches and to check them against."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import mctx

from jaxgames import Agent, Decision, Game, State, search

_MASKED = jnp.finfo(jnp.float32).min


class Mctx(Agent):
    """Has the settings of our search of that `kind`, with no noise."""

    kind: Literal["gumbel", "puct"] = "gumbel"
    simulations: int = 32
    candidates: int = 16
    is_rescaled: bool = True

    @jax.jit
    def act(self, game: Game, key: Any, states: State, memory: Any = None) -> tuple[Decision, None]:
        """Plays the move that mctx chooses."""
        output = self.output(game, key, states)
        return Decision(
            output.action, output.action_weights, output.search_tree.node_values[:, 0]
        ), None

    @jax.jit
    def output(self, game: Game, key: jax.Array, states: State) -> mctx.PolicyOutput:
        """Searches with mctx's loop."""
        inputs = (
            None,
            key,
            search.root(game, self.evaluator, key, states),
            search.recurrent_fn(game, self.evaluator),
            self.simulations,
            ~jax.vmap(game.legal)(states),
        )
        if self.kind == "gumbel":
            candidates = min(self.candidates, game.num_actions)
            return mctx.gumbel_muzero_policy(
                *inputs,
                qtransform=self._gumbel_q,
                max_num_considered_actions=candidates,
                gumbel_scale=0,
            )
        # So large a base removes MuZero's logarithmic term.
        constants = {"pb_c_init": search.Puct.c_puct, "pb_c_base": 1e30}
        return mctx.muzero_policy(
            *inputs, qtransform=self._puct_q, dirichlet_fraction=0.0, **constants
        )

    def _gumbel_q(self, tree: mctx.Tree, node: jax.Array) -> jax.Array:
        return mctx.qtransform_completed_by_mix_value(tree, node, rescale_values=self.is_rescaled)

    def _puct_q(self, tree: mctx.Tree, node: jax.Array) -> jax.Array:
        if self.is_rescaled:
            q = mctx.qtransform_by_parent_and_siblings(tree, node)
        else:
            q = jnp.where(
                tree.children_visits[node] > 0, tree.qvalues(node), tree.node_values[node]
            )
        # Below the root, mctx knows of illegal moves only by their priors.
        return jnp.where(tree.children_prior_logits[node] > _MASKED, q, -jnp.inf)
