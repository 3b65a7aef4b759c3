"""AlphaGo's way to join a policy, a value network and rollouts."""

from jax import Array

from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.evaluators.base import Evaluator


class Mix(Evaluator):
    """Logits from one evaluator, and a value that is a weighted mean of two others'."""

    priors: Evaluator
    temperature: float
    value: Evaluator
    rollout: Evaluator
    rollout_share: float

    def batch(self, game: Game, keys: Array, states: State) -> tuple[Array, Array]:
        logits, _ = self.priors.batch(game, keys, states)
        _, value = self.value.batch(game, keys, states)
        _, result = self.rollout.batch(game, keys, states)
        return logits / self.temperature, value + self.rollout_share * (result - value)
