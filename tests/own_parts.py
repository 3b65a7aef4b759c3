"""Parts as a user would write them, from public names alone."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import nnx

import jaxgames
from jaxgames import agents, networks, search, training


class Normed(nn.Module):
    num_actions: int = 9
    features: int = 8  # which the section uses for its planes
    dropout: float = 0.25

    @nn.compact
    def __call__(self, planes, train=False):
        hidden = nn.Dense(self.features, use_bias=False)(planes.reshape(len(planes), -1))
        hidden = nn.BatchNorm(use_running_average=not train, momentum=0.5)(hidden)
        hidden = nn.Dropout(self.dropout, deterministic=not train)(hidden)
        return nn.Dense(self.num_actions)(hidden), nn.tanh(nn.Dense(1)(hidden))[:, 0]


class NormedNnx(nnx.Module):
    def __init__(self, rngs, features=8, dropout=0.25):
        self.first = nnx.Linear(45, features, use_bias=False, rngs=rngs)
        self.norm = nnx.BatchNorm(features, momentum=0.5, rngs=rngs)
        self.dropout = nnx.Dropout(dropout, rngs=rngs)
        self.heads = nnx.List([nnx.Linear(features, size, rngs=rngs) for size in (9, 1)])

    def __call__(self, planes):
        hidden = self.dropout(self.norm(self.first(planes.reshape(len(planes), -1))))
        return self.heads[0](hidden), nnx.tanh(self.heads[1](hidden))[:, 0]


class WithHead(nn.Module):
    activation: object = nn.tanh

    @nn.compact
    def __call__(self, planes):
        outputs = nn.Dense(11)(planes.reshape(len(planes), -1))
        return outputs[:, :9], self.activation(outputs[:, 9]), {"length": outputs[:, 10]}


def with_length(game, trajectory, scale: float = 1.0):
    plies, _ = training.at_game_end(trajectory, trajectory.next_states.ply)
    return training.examples(trajectory, bootstrap=False, extras={"length": scale * plies})


def length_loss(outputs, batch, weight=1.0):
    total, metrics = training.policy_value_loss(outputs, batch)
    error = jnp.mean(batch.has_value * (outputs.extras["length"] - batch.extras["length"]) ** 2)
    return total + weight * error, metrics | {"length_loss": error}


class Sided(search.Puct):
    """Always follows the lowest move, or the highest."""

    side: int = -1
    temperature: float = 0.0

    def select(self, node):
        return node.best(self.side * jnp.arange(len(node.q)))


class Cloning(jaxgames.Learner):
    """Its state has a random key and a Python number in it, besides the arrays."""

    rate: float = 0.01
    network: networks.Architecture = networks.Architecture(channels=4, blocks=0)

    def init(self, game, key):
        model = networks.build(game, self.network, key)
        examples = training.examples(training.Trajectory.empty(game, 1, 8))
        return {
            "train": training.TrainState.create(model, optax.adam(self.rate)),
            "states": training.start(game, 8),
            "replay": training.Replay.like(examples, capacity=128),
            "key": key,
            "count": 0,
        }

    def step(self, game, key, state):
        states, trajectory = training.self_play(game, agents.Random(), key, state["states"], 9)
        replay = state["replay"].add(training.examples(trajectory))
        kept, key = jax.random.split(state["key"])
        batch = training.make_batch(game, state["train"].model, key, replay.sample(key, 16))
        train, metrics = training.gradient_step(state["train"], key, batch)
        state = {
            "train": train,
            "states": states,
            "replay": replay,
            "key": kept,
            "count": state["count"] + 1,
        }
        return state, metrics | training.game_metrics(trajectory) | {"count": state["count"]}

    def model(self, state):
        return state["train"].model


class Favourites(jaxgames.Evaluator):
    tables: dict
    sharpness: float = 2.0

    def __call__(self, game, key, state):
        return self.sharpness * self.tables["logits"][0], jnp.float32(0)


class Drifting(jaxgames.Learner):
    """Its model is no network."""

    def init(self, game, key):
        return jnp.zeros(game.num_actions, jnp.float32)

    def step(self, game, key, state):
        return state + jax.random.normal(key, state.shape, jnp.float32), {"loss": None}

    def model(self, state):
        return Favourites(tables={"logits": (state,)})
