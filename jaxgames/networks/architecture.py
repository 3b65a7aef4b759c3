"""A network as a config describes it: the module, and the planes that it is shown."""

from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
import pydantic
from jax import Array

from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.frozen import Count, Frozen, Natural, select
from jaxgames.base.settings import find_class
from jaxgames.base.specs import split_names
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.game import MAX_HISTORY, Feature, Game, stack_planes
from jaxgames.core.state import State
from jaxgames.networks.modules import (
    AlphaGo,
    Counting,
    Dense,
    Lookup,
    Network,
    Paper,
    Perceptron,
    Residual,
)

NETWORKS: dict[str, type[Network]] = {
    "residual": Residual,
    "counting": Counting,
    "paper": Paper,
    "dense": Dense,
    "perceptron": Perceptron,
    "alphago": AlphaGo,
    "lookup": Lookup,
}

Weights = Any


class Architecture(Frozen):
    """The `[network]` section."""

    kind: str = "residual"  # a key of NETWORKS, or the import path of a subclass of Network
    channels: Count = 32
    blocks: Natural = 2
    features: str = ""  # names from `game.features`, joined by +, in place of the usual planes
    history: Annotated[int, pydantic.Field(ge=0, le=MAX_HISTORY)] = 0
    dtype: Literal["float32", "bfloat16"] = "float32"

    def adapt(self, game: Game) -> Game:
        """The game, keeping as many earlier boards as the network is shown."""
        history = self._history(game)
        return game if game.history >= history else game.replace(history=history)

    def planes(self, game: Game, state: State) -> Array:
        """float32[rows, columns, P]."""
        if len(state.earlier) < (history := self._history(game)):
            raise UsageError(
                f"this network looks at earlier boards; make the game with history={history}"
            )
        if features := self._features(game):
            planes = jnp.concatenate([feature.planes(game, state) for feature in features], axis=-1)
        elif self.kind == "paper":
            last = Bitboard.point(game.shape, state.last)
            planes = stack_planes(game.shape, [state.mover, state.opponent, last, state.turn == 0])
        elif self.kind == "perceptron":
            planes = stack_planes(game.shape, [state.mover, state.opponent])
        else:
            planes = game.observe(state)
        for board in state.earlier[: self.history]:
            from_mover = select(state.turn == 0, board, board[::-1])
            planes = jnp.concatenate([planes, stack_planes(game.shape, from_mover)], axis=-1)
        return planes

    @jax.jit
    def init(self, game: Game, key: Array) -> Weights:
        """Untrained weights."""
        return self._module(game).init(key, self.planes(game, game.init()))["params"]

    def apply(self, game: Game, weights: Weights, planes: Array) -> tuple[Array, Array]:
        """Logits and value in float32, for planes with any leading axes."""
        logits, value, *_ = self.outputs(game, weights, planes)
        return logits, value

    def outputs(self, game: Game, weights: Weights, planes: Array) -> list[Array]:
        """Those two, and from a residual network each point's logit of ending as the mover's."""
        outputs, sown = self._module(game).apply({"params": weights}, planes, mutable="auxiliary")
        board = sown.get("auxiliary", {}).get("board", ())
        return [jnp.asarray(each, jnp.float32) for each in (*outputs, *board)]

    @property
    def is_residual(self) -> bool:
        """Whether it can gain blocks, and predicts the final board."""
        return issubclass(NETWORKS.get(self.kind, Network), Residual)

    def _features(self, game: Game) -> list[Feature]:
        names = split_names(self.features)
        for name in names:
            if name not in game.features:
                raise unknown(f"{game.name} feature", name, game.features)
            if game.features[name].is_index and self.kind != "lookup":
                raise UsageError(f"only a network of kind lookup reads the feature {name}")
        features = [game.features[name] for name in names]
        is_indexed = features and all(feature.is_index for feature in features)
        if self.kind == "lookup" and (self.history or not is_indexed):
            raise UsageError("a network of kind lookup needs features=patterns, and no history")
        return features

    def _history(self, game: Game) -> int:
        return max([self.history, *(feature.history for feature in self._features(game))])

    def _module(self, game: Game) -> Network:
        cls = find_class("network", self.kind, NETWORKS, Network)
        return cls(game.num_actions, self.channels, self.blocks, jnp.dtype(self.dtype))
