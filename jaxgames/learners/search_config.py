"""A tree search as a training config describes it."""

from typing import Literal

from jaxgames.base.frozen import Count, Fraction, Frozen, Natural, NonNegative, Positive, Real
from jaxgames.base.settings import build, values_of
from jaxgames.evaluators.base import Evaluator
from jaxgames.search.gumbel import Gumbel
from jaxgames.search.mcts import TreeSearch
from jaxgames.search.puct import Puct


class Search(Frozen):
    """The `[search]` section: both agents' settings, with the noise that self-play needs.

    Each kind ignores the other's keys, so that one config can be run with either.
    """

    kind: Literal["gumbel", "puct"] = "gumbel"
    simulations: Count = 16
    sensible: bool = False
    engine: Literal["jaxgames", "mctx"] = "jaxgames"
    q_transform: Literal["default", "raw", "rescaled"] = "default"

    candidates: Count = 16
    gumbel_scale: NonNegative = 1.0
    value_scale: NonNegative = 0.1

    c_puct: NonNegative = 1.5
    unvisited_value: Real = 0.0
    unvisited_from_parent: bool = False
    dirichlet_fraction: Fraction = 0.25
    dirichlet_alpha: Positive = 0.3
    temperature: NonNegative = 1.0
    temperature_plies: Natural = 0
    final_temperature: NonNegative = 0.0
    reuse: bool = False

    def agent(self, evaluator: Evaluator) -> TreeSearch:
        """The search around an evaluator."""
        values = values_of(self) | {"evaluator": evaluator}
        if self.q_transform == "default":
            del values["q_transform"]
        return build(Gumbel, values) if self.kind == "gumbel" else build(Puct, values)
