"""AlphaGo's search (Silver et al., Nature 529, 2016): PUCT over a policy, a value and rollouts."""

import warnings
from typing import Annotated

import pydantic

from jaxgames.agents.base import R
from jaxgames.base.frozen import Fraction, NonNegative, Positive, SettingError
from jaxgames.evaluators.base import Evaluator, Uniform
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.evaluators.mix import Mix
from jaxgames.evaluators.rollout import GuidedRollout, Rollout
from jaxgames.search.puct import Puct


class AlphaGo(Puct):
    """`Puct` over the parts of an AlphaGo model, each of which can be switched off.

    A model that is a single network gives both priors and value, and its rollouts are random.

    Attributes:
        mix: Lambda, the rollout's share of a leaf's value, if both are in use.
        policy: Whether priors come from the policy network, or else from the rollout policy.
        value: Whether to ask the value network.
        rollouts: Whether to play each leaf out.
        linear: Whether the linear value stands in for the deep one.
        playouts: How many times each leaf is played out, up to 1,024.
    """

    c_puct: NonNegative = 5.0
    unvisited_from_parent: bool = False  # as in the paper
    sensible: bool = True
    mix: Fraction = 0.5
    prior_temperature: Positive = 0.67
    policy: bool = True
    value: bool = True
    rollouts: bool = True
    linear: bool = False
    playouts: Annotated[int, pydantic.Field(ge=1, le=1024)] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.value or self.rollouts):
            raise SettingError(
                "value and rollouts cannot both be false, as a search needs one to judge by; "
                "the policy network alone is the agent policy"
            )

    def adapt(self, game: R) -> R:
        if isinstance(self.evaluator, ModelBundle):
            needs = {
                "supervised": self.policy,
                "rollout": self.rollouts or not self.policy,
                self._value_role: self.value,
            }
            for role in needs:
                if needs[role] and role not in self.evaluator.members:
                    stand_in = "random play" if role == "rollout" else "another network"
                    warnings.warn(
                        f"the model has no {role} part, so {stand_in} stands in", stacklevel=2
                    )
        return super().adapt(game)

    @property
    def value_network(self) -> Evaluator:
        """What `value` switches on."""
        return self._members.get(self._value_role, self._policy_network)

    @property
    def leaf_evaluator(self) -> Evaluator:
        fast, count = self._members.get("rollout"), self.playouts
        rollout = GuidedRollout(policy=fast, playouts=count) if fast else Rollout(playouts=count)
        return Mix(
            priors=self._policy_network if self.policy else fast or Uniform(),
            value=self.value_network if self.value else Uniform(),
            rollout=rollout if self.rollouts else Uniform(),
            rollout_share=self.mix if self.value and self.rollouts else float(self.rollouts),
        )

    def _ignored(self) -> list[str]:
        ignored = ["mix"] * (not (self.value and self.rollouts)) + ["linear"] * (not self.value)
        return super()._ignored() + ignored + ["playouts"] * (not self.rollouts)

    @property
    def _members(self) -> dict[str, Evaluator]:
        return dict(self.evaluator.members) if isinstance(self.evaluator, ModelBundle) else {}

    @property
    def _policy_network(self) -> Evaluator:
        if not isinstance(self.evaluator, ModelBundle):
            return self.evaluator
        return self._members.get("supervised", self.evaluator.leader)

    @property
    def _value_role(self) -> str:
        return "linear" if self.linear else "value"
