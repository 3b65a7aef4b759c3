"""Several networks that are trained in one run and stored as one model, as AlphaGo's are."""

from typing import Any

from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.evaluators.saving import stored
from jaxgames.evaluators.trained import Trained

ROLES = ("supervised", "reinforce", "rollout", "value", "linear")


class ModelBundle(Trained):
    """Several networks that one run trains, as AlphaGo's are.

    As one evaluator, it has its leader's logits and the value network's value.

    Attributes:
        members: The networks by role: `supervised`, `reinforce`, `rollout`, `value` and `linear`.
            Those that a run has yet to train are missing.
        lead: The role that gives the logits; by default, the first of those that it has.
    """

    members: dict[str, Trained]
    lead: str = ""

    def __call__(self, game: Rules, key: Array, state: Position) -> tuple[Array, Array]:
        self._require_same_board(game)
        return self.leader(game, key, state)[0], self._valuer(game, key, state)[1]

    def batch(self, game: Rules, keys: Array, states: Position) -> tuple[Array, Array]:
        self._require_same_board(game)
        return self.leader._with_value_of(self._valuer, game, keys, states)

    def adapt(self, game: Rules) -> Rules:
        game = super().adapt(game)
        for member in self.members.values():
            game = member.adapt(game)
        return game

    def member(self, role: str) -> Trained:
        """Returns the network that has this `role`, as a model of its own."""
        if role not in self.members:
            raise UsageError(f"the model has no part {role!r}; it has {', '.join(self.members)}")
        return self.members[role].replace(trained_on=self.trained_on)

    @property
    def leader(self) -> Trained:
        """The member that plays when no part is named."""
        return next(self.members[role] for role in (self.lead, *ROLES) if role in self.members)

    @property
    def _valuer(self) -> Trained:
        return self.members.get("value", self.leader)

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        parts = {role: stored(member) for role, member in self.members.items()}
        arrays = {f"{role}/{name}": a for role in parts for name, a in parts[role][1].items()}
        return {"members": {role: parts[role][0] for role in parts}, "lead": self.lead}, arrays

    def __repr__(self) -> str:
        return f"ModelBundle({', '.join(self.members)}, trained on {self.trained_on})"
