"""A tree search as a training config describes it."""

from typing import Any, Literal

from jaxgames.agents.base import Agent
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import (
    Count,
    Fraction,
    Frozen,
    Natural,
    NonNegative,
    Positive,
    Real,
    field_types,
    origins,
)
from jaxgames.config.plugins import Pluggable
from jaxgames.config.settings import build, values_of
from jaxgames.config.specs import format_spec
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Evaluator, Uniform
from jaxgames.search.gumbel import Gumbel
from jaxgames.search.mcts import TreeSearch
from jaxgames.search.puct import Puct

_EXPLORATION = (
    "gumbel_scale",
    "dirichlet_fraction",
    "temperature",
    "temperature_plies",
    "prior_temperature",
)
# From experiments/puct. Stored work keeps it only by a step in migrations.py, should it change.
_PUCT_PRIOR_TEMPERATURE = 1.3
# The keys that suit a model's scale of values and its policy, and so serve play as well.
_CONSTANTS = (
    "q_transform",
    "value_scale",
    "c_puct",
    "unvisited_value",
    "unvisited_from_parent",
    "prior_temperature",
    "sensible",
)


class Search(Pluggable):
    """A config's `[search]` section: the tree searches' settings, with the noise of self-play.

    `simulations`, `sensible`, `safe_pass` and `leaves` are those of `search.TreeSearch`.
    `candidates`, `gumbel_scale` and `value_scale` are `search.Gumbel`'s.
    `c_puct`, `unvisited_value`, `unvisited_from_parent`, `dirichlet_fraction`, `dirichlet_alpha`,
    `temperature`, `temperature_plies`, `final_temperature`, `reuse` and `virtual_loss` are
    `search.Puct`'s. Each kind ignores the keys that it does not have, so that one config file can
    be run with either.

    Attributes:
        kind: `gumbel`, `puct`, or the import path of any `Agent`. That takes those of these keys
            that it has fields for, and its other fields are further keys.
        prior_temperature: Divides the logits. By default it is 1.3 for PUCT, and otherwise 1.
        q_transform: `default` leaves it to the kind.
    """

    kind: str = "gumbel"
    simulations: Count = 16
    sensible: bool = False
    safe_pass: bool = False
    leaves: Count = 1
    prior_temperature: Positive | None = None
    q_transform: Literal["default", "raw", "rescaled"] = "default"

    candidates: Count = 16
    gumbel_scale: NonNegative = 1.0
    value_scale: NonNegative = 0.1

    c_puct: NonNegative = 1.0
    unvisited_value: Real = 0.0
    unvisited_from_parent: bool = True
    dirichlet_fraction: Fraction = 0.25
    dirichlet_alpha: Positive = 0.3
    temperature: NonNegative = 1.0
    temperature_plies: Natural = 8
    final_temperature: NonNegative = 0.0
    reuse: bool = False
    virtual_loss: Fraction = 0.1

    NOUN, KINDS, SUPPLIED = "search", {"gumbel": Gumbel, "puct": Puct}, ("evaluator",)

    def __post_init__(self) -> None:
        super().__post_init__()
        is_puct = isinstance(self._class, type) and issubclass(self._class, Puct)
        if is_puct and self.prior_temperature is None:  # so that a run's config states it
            object.__setattr__(self, "prior_temperature", _PUCT_PRIOR_TEMPERATURE)

    @property
    def _class(self) -> Any:
        return self.plugin.target if self.plugin else self.KINDS[self.kind]

    def agent(self, evaluator: Evaluator) -> Agent:
        """Builds the search around an `evaluator`."""
        cls = self._class
        own = getattr(cls, "q_transform", "default") if self.q_transform == "default" else None
        supplied = {
            "evaluator": evaluator,
            "q_transform": own or self.q_transform,
            "prior_temperature": self.prior_temperature or 1.0,
        }
        if self.plugin is None:
            return build(cls, values_of(self) | supplied)
        if not isinstance(agent := self.make(**supplied), Agent):
            raise UsageError(f"the search {self.kind} should be an Agent")
        return agent

    def check_memory(self, game: Rules, states: Position, settings: str) -> None:
        """Refuses trees for `states` of `game` that would not fit, naming `settings` to lower."""
        if isinstance(agent := self.agent(Uniform()), TreeSearch):
            agent.check_memory(game, states, settings)

    @classmethod
    def _describe(cls, thing: Any) -> tuple[str, dict[str, Any]]:
        # An agent is made without noise, with which all games of self-play would be the same.
        name, settings = super()._describe(thing)
        unset = set(_EXPLORATION) - set(origins(thing)) if isinstance(thing, Frozen) else ()
        return name, {key: value for key, value in settings.items() if key not in unset}

    def without_noise(self) -> str:
        """Names the agent that searches as this built-in kind does, for play and not training."""
        agent = self.agent(Uniform())
        keys = (key for key in _CONSTANTS if key not in self._ignored())
        return format_spec(self.kind, {key: getattr(agent, key) for key in keys})

    def _ignored(self) -> list[str]:
        if self.plugin:
            return super()._ignored()
        agent = self.agent(Uniform())
        return [key for key in self.SHARED if not hasattr(agent, key)] + agent._ignored()


Search.SHARED = field_types(Search).keys() - {"kind", "plugin"}
