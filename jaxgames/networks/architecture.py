"""A network as a config describes it: the module, and the planes that it is shown."""

import itertools
from typing import Annotated, Any, Literal, Self

import jax
import jax.numpy as jnp
import pydantic
from flax import nnx
from jax import Array

from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.frozen import Count, select
from jaxgames.config.plugins import Pluggable
from jaxgames.config.specs import split_names
from jaxgames.core.position import Position
from jaxgames.core.rules import Feature, Rules, planes_of
from jaxgames.games.placement.game import MAX_HISTORY, require_stones, stack_planes
from jaxgames.games.placement.state import State
from jaxgames.networks import flax_modules
from jaxgames.networks.flax_modules import Module, Variables
from jaxgames.networks.isotropic import Isotropic
from jaxgames.networks.modules import (
    AlphaGo,
    Lookup,
    Network,
    Paper,
    Perceptron,
    PolicyHead,
    Residual,
)
from jaxgames.networks.muzero import Inference, MuZero
from jaxgames.networks.normalised import BatchNorm, Tuples
from jaxgames.networks.outputs import Outputs, checked_outputs

NETWORKS: dict[str, type[Network]] = {
    "residual": Residual,
    "batchnorm": BatchNorm,
    "isotropic": Isotropic,
    "tuples": Tuples,
    "paper": Paper,
    "perceptron": Perceptron,
    "alphago": AlphaGo,
    "lookup": Lookup,
    "muzero": MuZero,
}
# The keys that only some kinds read.
_OPTIONS = {
    "batchnorm": ("pooling", "policy_head"),
    "isotropic": ("pooling", "policy_head"),
    "residual": ("pooling", "value_pooling", "policy_head"),
    "muzero": ("policy_head",),
    "perceptron": ("centred",),
    "paper": ("centred_heads",),
}


class Architecture(Pluggable):
    """A network without its weights: a config's `[network]` section.

    Attributes:
        kind: `batchnorm`, `isotropic`, `tuples`, `residual`, `paper`, `alphago`, `lookup`, `muzero`
            or `perceptron`, or the import path of any Flax module. Such a module's own fields are
            further keys. It is given `num_actions`, `channels`, `blocks` and `dtype` if it has
            such fields, and in nnx also `rngs` and `input_shape`, which is (rows, columns, P).
        channels: The width of a layer.
        blocks: The depth, up to 1,000.
        pooling: Global pooling, for `batchnorm`, `isotropic` and `residual`.
        value_pooling: For `residual`: whether its value head reads each map's `mean` or `sum`.
        centred: For `perceptron`: whether each plane's mean is an input of its own.
        centred_heads: For `paper`: whether its heads are written so that their ReLUs stay alive.
        policy_head: For the kinds with pooling: a logit from each of the `points`, several
            `planes` of moves from each, or a `dense` layer. By default, what suits the game.
        dtype: What it computes in. Weights stay float32.
        features: Names from `game.features`, joined by +, in place of the planes of `game.observe`.
        history: Earlier boards to add to the planes.
    """

    kind: str = "batchnorm"
    channels: Count = 32
    blocks: Annotated[int, pydantic.Field(ge=0, le=1000)] = 2
    pooling: bool = False
    value_pooling: Literal["mean", "sum"] = "mean"
    centred: bool = False
    centred_heads: bool = True
    policy_head: PolicyHead = "auto"
    features: str = ""
    history: Annotated[int, pydantic.Field(ge=0, le=MAX_HISTORY)] = 0
    dtype: Literal["float32", "bfloat16"] = "float32"

    NOUN, KINDS, SHARED = "network", NETWORKS, ("channels", "blocks", "dtype")
    SUPPLIED = ("rngs", "input_shape", "parent", "name", *flax_modules.TRAINING_FLAGS)
    OPTIONAL = ("num_actions",)

    def adapt(self, game: Rules) -> Rules:
        """Returns `game`, keeping as many earlier boards as the network is shown."""
        if not (history := self._history(game)):
            return game
        kept = require_stones(game, "network.history").history
        return game if kept >= history else game.replace(history=history)

    def for_game(self, game: Rules) -> Self:
        """Returns the network with the policy head that suits `game`, unless it names one."""
        if self.policy_head == "planes" and game.num_actions % game.num_points:
            raise UsageError(
                f"policy_head=planes needs as many moves from each point, unlike {game.name}"
            )
        has_choice = self.is_residual or self.kind == "muzero"
        if self.policy_head != "auto" or game.places_stones or not has_choice:
            return self
        return self.replace(policy_head="planes" if game.move_planes else "dense")

    def planes(self, game: Rules, state: Position) -> Array:
        """Builds the input, float32[rows, columns, P], for one `state` of `game`."""
        earlier = state.earlier if isinstance(state, State) else ()
        if len(earlier) < (history := self._history(game)):
            raise UsageError(
                f"this network looks at earlier boards; make the game with history={history}"
            )
        if features := self._features(game):
            planes = jnp.concatenate([feature.planes(game, state) for feature in features], axis=-1)
        else:
            planes = planes_of(game, state)
        for board in earlier[: self.history]:
            from_mover = select(state.turn == 0, board, board[::-1])
            planes = jnp.concatenate([planes, stack_planes(game.shape, from_mover)], axis=-1)
        return planes

    def leads(self, other: "Architecture") -> bool:
        """Tells whether its planes are the first of those of an `other` network."""
        own, others = (split_names(each.features) or ["observation"] for each in (self, other))
        return not self.history and own == others[: len(own)]

    @jax.jit
    def _initial_variables(self, game: Rules, key: Array) -> Variables:
        planes = jnp.stack([self.planes(game, game._start())] * 2)  # one would hide a wrong axis
        variables = flax_modules.initial_variables(
            self._module(game.num_actions, planes, key), key, planes
        )
        if self.plugin:
            jax.eval_shape(lambda: self._apply(game.num_actions, variables, planes, None))
        return variables

    def _apply(
        self,
        num_actions: int,
        variables: Variables,
        planes: Array,
        key: Array | None,
        **inputs: Any,
    ) -> tuple[Outputs, Variables, dict[str, Array]]:
        returned, *rest = flax_modules.apply(
            self._module(num_actions, planes), variables, planes, key, **inputs
        )
        return checked_outputs(self.kind, returned, len(planes), num_actions), *rest  # type: ignore[return-value]

    def _infer(self, num_actions: int, variables: Variables, *inputs: Array) -> Inference:
        """Runs MuZero's first inference on planes, or a later one on hidden states and actions."""
        module: Any = self._module(num_actions, inputs[0])
        method = "recurrent_inference" if inputs[1:] else "initial_inference"
        inference: Inference = module.apply(variables, *inputs, method=method)
        return inference

    @property
    def has_dynamics(self) -> bool:
        """Whether it is MuZero's, which predicts what a move leads to."""
        target = self.plugin.target if self.plugin else NETWORKS[self.kind]
        target = getattr(target, "func", target)  # of a partial
        return issubclass(target if isinstance(target, type) else type(target), MuZero)

    @property
    def is_residual(self) -> bool:
        """Whether it is a built-in kind that has residual blocks of convolutions."""
        return issubclass(NETWORKS.get(self.kind, Network), Residual)

    @property
    def _is_network(self) -> bool:
        target = self.plugin.target if self.plugin else Network
        return isinstance(target, type) and issubclass(target, Network)

    def _ignored(self) -> list[str]:
        unread = {*itertools.chain(*_OPTIONS.values())} - {*_OPTIONS.get(self.kind, ())}
        unread |= {"policy_head"} if self.policy_head == "auto" else set()
        is_fixed = self.kind in ("paper", "lookup")
        return super()._ignored() + sorted(unread) + ["channels", "blocks"] * is_fixed

    def _features(self, game: Rules) -> list[Feature]:
        names = split_names(self.features)
        for name in names:
            if name not in game.features and self.plugin and "own_features" in self.plugin.settings:
                raise UsageError("features names planes; the module's field is own_features")
            if name not in game.features:
                raise unknown(f"{game.name} feature", name, game.features)
            if game.features[name].is_index and self.kind != "lookup":
                raise UsageError(f"only a network of kind lookup reads the feature {name}")
        features = [game.features[name] for name in names]
        is_indexed = features and all(feature.is_index for feature in features)
        if self.kind == "lookup" and (self.history or not is_indexed):
            raise UsageError("a network of kind lookup needs features=patterns, and no history")
        return features

    def _history(self, game: Rules) -> int:
        return max([self.history, *(feature.history for feature in self._features(game))])

    def _module(self, num_actions: int, planes: Array, key: Array | None = None) -> Module:
        """Builds the module. Without a key, one of nnx's has only the shapes of its variables."""
        if self.plugin is None:
            dtype = jnp.dtype(self.dtype)
            own = {key: getattr(self, key) for key in _OPTIONS.get(self.kind, ())}
            return NETWORKS[self.kind](num_actions, self.channels, self.blocks, dtype, **own)
        if isinstance(target := self.plugin.target, nnx.Module):
            return target
        supplied: dict[str, Any] = {"num_actions": num_actions, "input_shape": planes.shape[1:]}
        parameter = self._parameters(target).get("dtype")
        # A module keeps a dtype of its own, unless the section asks for another.
        if self.dtype != "float32" or (parameter and parameter.default is parameter.empty):
            supplied["dtype"] = jnp.dtype(self.dtype)

        def make() -> Module:
            made = self.make(
                **supplied, **flax_modules.TRAINING_FLAGS, rngs=nnx.Rngs(0 if key is None else key)
            )
            if not isinstance(made, Module):
                raise UsageError(f"the network {self.kind} should be a Flax module, linen or nnx")
            return made

        cls = getattr(target, "func", target)  # of a partial
        is_nnx = isinstance(cls, type) and issubclass(cls, nnx.Module)
        return nnx.eval_shape(make) if is_nnx and key is None else make()
