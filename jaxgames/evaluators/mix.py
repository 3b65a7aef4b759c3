"""AlphaGo's way to join a policy, a value network and rollouts."""

from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Evaluator


class Mix(Evaluator):
    """Takes the logits from one evaluator, and a value that is a weighted mean of two others'.

    Attributes:
        priors: Gives the logits.
        value: Gives one value, as AlphaGo's value network does.
        rollout: Gives the other.
        rollout_share: The weight of `rollout`'s value, which AlphaGo calls lambda.
    """

    priors: Evaluator
    value: Evaluator
    rollout: Evaluator
    rollout_share: float = 0.5

    @property
    def before_chance(self) -> bool:
        return self.value.before_chance

    def batch(self, game: Rules, keys: Array, states: Position) -> tuple[Array, Array]:
        logits, value = self.priors._with_value_of(self.value, game, keys, states)
        _, result = self.rollout.batch(game, keys, states)
        return logits, value + self.rollout_share * (result - value)

    def adapt(self, game: Rules) -> Rules:
        if len({each.before_chance for each in (self.priors, self.value, self.rollout)}) > 1:
            raise UsageError("a Mix cannot join values from before the dice with those after them")
        return self.rollout.adapt(self.value.adapt(self.priors.adapt(game)))
