"""A network with its weights, as an evaluator."""

from typing import Any
from urllib.parse import quote

import jax
import jax.numpy as jnp
from flax import errors, traverse_util
from jax import Array

from jaxgames.base import programs
from jaxgames.base.errors import UsageError
from jaxgames.config.settings import values_of
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.trained import Trained, describe_game
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.muzero import Inference
from jaxgames.networks.outputs import Outputs

COLLECTION = "@"  # in a file, before the name of a collection other than the weights


class Model(Trained):
    """A Flax module with its variables: an evaluator, and a pytree. `build` makes one.

    Attributes:
        architecture: The module, and the planes that it is shown.
        weights: What gradients change: Flax's `params`, as nested dicts.
        collections: The module's other variables by collection, such as `batch_stats`, or None.
    """

    architecture: Architecture
    weights: Any
    collections: Any = None

    @property
    def variables(self) -> dict[str, Any]:
        """All of the module's collections by name, with the weights as `params`, in float32."""
        return {"params": self.weights, **(self.collections or {})}

    def planes(self, game: Rules, states: Position) -> Array:
        """Builds the module's input, [B, rows, columns, P], for [B] `states` of `game`."""
        return jax.vmap(lambda state: self.architecture.planes(game, state))(states)

    def apply(self, game: Rules, planes: Array) -> Outputs:
        """Runs the module as in play: with its stored batch statistics, and without dropout.

        Args:
            game: The rules.
            planes: [B, rows, columns, P].

        Returns:
            All of its heads.
        """
        try:
            outputs, _, sown = self.architecture._apply(
                game.num_actions, self.variables, planes, None
            )
        except (errors.ScopeParamShapeError, errors.ScopeParamNotFoundError) as error:
            cause = str(error).partition(" (https")[0]
            raise UsageError(f"the model's weights do not fit its network: {cause}") from error
        return outputs._replace(extras=jax.tree.map(jnp.float32, sown) | outputs.extras)

    def __call__(self, game: Rules, key: Array, state: Position) -> tuple[Array, Array]:
        self._require_same_board(game)
        logits, value, _ = self.apply(game, self.architecture.planes(game, state)[None])
        return logits[0], value[0]

    def batch(self, game: Rules, keys: Array, states: Position) -> tuple[Array, Array]:
        # Under `vmap` the layers would be parted by reshapes, which XLA cannot fuse across.
        self._require_same_board(game)
        return self.apply(game, self.planes(game, states))[:2]

    @property
    def has_dynamics(self) -> bool:
        return self.architecture.has_dynamics

    def initial_inference(self, game: Rules, states: Position) -> Inference:
        """Returns what a model that `has_dynamics` makes of [B] `states` of `game`."""
        self._require_same_board(game)
        return self.architecture._infer(game.num_actions, self.variables, self.planes(game, states))

    def recurrent_inference(self, game: Rules, hidden: Array, actions: Array) -> Inference:
        """Returns what it expects after int[B] `actions` of `game`, from `hidden` states."""
        chosen = jax.nn.one_hot(actions, game.num_actions, dtype=jnp.float32)
        return self.architecture._infer(game.num_actions, self.variables, hidden, chosen)

    def _with_value_of(
        self, other: Evaluator, game: Rules, keys: Array, states: Position
    ) -> tuple[Array, Array]:
        """Builds the planes once, if these are the first of the other's, as in AlphaGo."""
        if not (type(self) is type(other) is Model and self.architecture.leads(other.architecture)):
            return super()._with_value_of(other, game, keys, states)
        for model in self, other:
            model._require_same_board(game)
        planes, own = other.planes(game, states), jax.eval_shape(self.planes, game, states)
        return self.apply(game, planes[..., : own.shape[-1]]).logits, other.apply(
            game, planes
        ).value

    def adapt(self, game: Rules) -> Rules:
        return self.architecture.adapt(super().adapt(game))

    def __repr__(self) -> str:
        return f"Model({self.architecture}, trained on {self.trained_on})"

    def _expected_and_held(self, game: Rules) -> tuple[Any, Any]:
        if self.architecture.plugin:  # which may hold variables only while it trains
            return None, None
        adapted = self.architecture.adapt(game)
        return programs.eval_shape(_any_variables, self.architecture, adapted), self.variables

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        others = {COLLECTION + name: tree for name, tree in (self.collections or {}).items()}
        flat = traverse_util.flatten_dict({**self.weights, **others})
        # Some of Flax's own names, such as WeightNorm's, hold a slash.
        arrays = {
            "/".join(quote(name, safe=COLLECTION) for name in path): flat[path] for path in flat
        }
        return {"network": values_of(self.architecture)}, arrays


def build(game: Rules, module: Any, key: Array, **settings: Any) -> Model:
    """Initialises a Flax module for a game.

    The module maps planes [B, rows, columns, P] to `(logits, value)` or `(logits, value, extras)`:
    logits [B, A], a value [B] in [-1, 1] for the side to move, and a dict of further heads. If its
    `__call__` takes `train`, it is told whether it is being trained. Batch statistics and dropout
    work, in linen and in nnx.

    Args:
        game: The rules.
        module: A linen or nnx module, its class, a built-in kind's name, or an `Architecture`.
            An nnx module that is given as an object keeps the weights that it was made with.
        key: One random key, for the weights.
        **settings: Keys of `Architecture`, such as `history=2` or `channels=64`.

    Returns:
        The untrained model. If it looks at earlier boards, play it on `model.adapt(game)`.

    Raises:
        UsageError: If the module's outputs have other shapes.

    Example:
        ```python
        model = networks.build(game, "batchnorm", jax.random.key(0), channels=64)
        logits, value = model(game, key, game.init())
        ```
    """
    model = untrained(game, Architecture.of(module, **settings), key)
    is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(game))
    return model if is_traced else model.replace(trained_on=describe_game(game))


def untrained(game: Rules, architecture: Architecture, key: Array) -> Model:
    """Builds a model without `trained_on`, for which each komi would be compiled anew."""
    architecture = architecture.for_game(game)
    collections = architecture._initial_variables(architecture.adapt(game), key)
    weights = collections.pop("params")
    return Model(architecture=architecture, weights=weights, collections=collections or None)


def _any_variables(architecture: Architecture, game: Rules) -> Any:
    return architecture._initial_variables(game, jax.random.key(0))
