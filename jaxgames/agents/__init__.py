"""Agents that keep no tree, and the steps from which to write one. Tree search is in `search`."""

from jaxgames.agents.alphabeta import AlphaBeta, Minimax
from jaxgames.agents.base import decide_by_values
from jaxgames.agents.greedy import Greedy
from jaxgames.agents.monte_carlo import MonteCarlo
from jaxgames.agents.policy import Policy, Random
from jaxgames.agents.shortlist import Shortlist
from jaxgames.core.sampling import batch_keys, mask_logits

__all__ = [
    "AlphaBeta",
    "Greedy",
    "Minimax",
    "MonteCarlo",
    "Policy",
    "Random",
    "Shortlist",
    "batch_keys",
    "decide_by_values",
    "mask_logits",
]
