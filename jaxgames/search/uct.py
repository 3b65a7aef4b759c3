"""UCT: Kocsis and Szepesvári, "Bandit based Monte-Carlo planning", ECML 2006."""

import jax.numpy as jnp
from jax import Array

from jaxgames.base.frozen import Count, NonNegative
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.rollout import Rollout
from jaxgames.search.node import Node
from jaxgames.search.puct import VisitSearch


class Uct(VisitSearch):
    """Tries each move once, and then selects by `Q + c_uct * sqrt(ln(node's N) / move's N)`.

    Attributes:
        evaluator: By default, one random playout. Its logits are not used.
        c_uct: How much to explore.
        sensible: Whether to search only `game.candidates`.
        simulations: New nodes for each move.
        temperature: Samples the move by `visits ** (1 / temperature)`; 0 takes the most visited.
        temperature_plies: If above 0, the ply from which `final_temperature` takes over.
        final_temperature: As above.
        reuse: Whether to keep the subtree from one move to the next, in `act`'s memory.
        virtual_loss: With `leaves` above 1, how a simulation counts until its leaf is evaluated:
            from 0, as a visit that changes no value, to 1, as a lost game.
    """

    evaluator: Evaluator = Rollout()
    simulations: Count = 1000
    sensible: bool = True
    c_uct: NonNegative = 1.0

    def select(self, node: Node) -> Array:
        bonus = jnp.sqrt(jnp.log(node.total_visits.astype(jnp.float32)) / node.visits)
        return node.best(jnp.where(node.visits > 0, node.q + self.c_uct * bonus, jnp.inf))
