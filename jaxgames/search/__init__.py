"""Monte Carlo tree search as agents, with a method to override for each step, and a way to mctx."""

from jaxgames.search.alphago import AlphaGo
from jaxgames.search.for_mctx import recurrent_fn, root
from jaxgames.search.gumbel import Gumbel
from jaxgames.search.mcts import TreeSearch
from jaxgames.search.node import Node
from jaxgames.search.puct import Puct
from jaxgames.search.uct import Uct

__all__ = ["AlphaGo", "Gumbel", "Node", "Puct", "TreeSearch", "Uct", "recurrent_fn", "root"]
