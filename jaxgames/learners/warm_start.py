"""Starts training from the weights of an earlier model."""

from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.config.settings import values_of
from jaxgames.core.rules import Rules
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.evaluators.trained import Trained, bare
from jaxgames.learners.base import Loader
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model, untrained


def initial_model(
    game: Rules, key: Array, network: Architecture, source: str, loader: Loader
) -> Model | None:
    """Returns the model that `initial_model` names, or None if it names none.

    A residual network may have more blocks than the model, or pooling, since both start as the
    identity; and another `value_pooling`, whose head then starts afresh.
    """
    if not source:
        return None
    model, network = loader.model(source), network.for_game(game)
    model.adapt(game)
    model = model.leader if isinstance(model, ModelBundle) else model
    if not (isinstance(model, Model) and model.architecture.is_residual and network.is_residual):
        return model_for(network, model, "network")
    old = model.architecture
    shared = network.replace(
        blocks=min(network.blocks, old.blocks),
        pooling=network.pooling and old.pooling,
        value_pooling=old.value_pooling,
    )
    weights = model_for(shared, model, "network").weights
    if network.kind == "residual" and old.value_pooling != network.value_pooling:
        weights = {name: weights[name] for name in weights if not name.startswith("Dense")}
    fresh = untrained(game, network, key)
    kept = model.collections and {
        name: fresh.collections[name] | layers for name, layers in model.collections.items()
    }
    return fresh.replace(weights=fresh.weights | weights, collections=kept)


def model_for(network: Architecture, model: Trained, section: str) -> Model:
    """Returns a model ready to train, unless its network is not that config section's."""
    if not isinstance(model, Model):
        raise UsageError(f"initial_model should be a network, and is a {type(model).__name__}")
    wanted, found = (
        values_of(each.replace(dtype="float32")) for each in (network, model.architecture)
    )
    if changes := [
        f"{section}.{key}={found[key]}"
        for key in found
        if wanted.get(key) != found[key] and key not in model.architecture._ignored()
    ]:
        raise UsageError(f"initial_model has another network; to use it, set {' '.join(changes)}")
    return bare(model).replace(architecture=network, before_chance=False)
