"""A network with its weights, as an evaluator."""

import jax
from jax import Array

from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.evaluators.trained import Trained
from jaxgames.networks.architecture import Architecture, Weights


class Model(Trained):
    """Logits and a value from one pass over a position's planes."""

    architecture: Architecture
    weights: Weights

    def __call__(self, game: Game, key: Array, state: State) -> tuple[Array, Array]:
        self._require_same_board(game)
        return self.architecture.apply(game, self.weights, self.architecture.planes(game, state))

    def batch(self, game: Game, keys: Array, states: State) -> tuple[Array, Array]:
        # Under `vmap` the layers would be parted by reshapes, which XLA cannot fuse across.
        self._require_same_board(game)
        planes = jax.vmap(lambda state: self.architecture.planes(game, state))(states)
        return self.architecture.apply(game, self.weights, planes)

    def adapt(self, game: Game) -> Game:
        return self.architecture.adapt(super().adapt(game))

    def __repr__(self) -> str:
        return f"Model({self.architecture}, trained on {self.trained_on})"
