"""An evaluator whose policy is made softer or sharper."""

from jax import Array

from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.evaluators.base import Evaluator, evaluate


class Tempered(Evaluator):
    """Divides the logits of `evaluator` by `temperature`."""

    evaluator: Evaluator
    temperature: float

    def batch(self, game: Game, keys: Array, states: State) -> tuple[Array, Array]:
        logits, values = evaluate(self.evaluator, game, keys, states)
        return logits / self.temperature, values

    def adapt(self, game: Game) -> Game:
        return self.evaluator.adapt(game)
