"""A transformer in linen, with dropout and a further head, which a loss of its own trains."""

from pathlib import Path

import cyclopts
import flax.linen as nn
import jax
import jax.numpy as jnp

import jaxgames
from experiments.examples.sizes import FULL, SMALLEST
from jaxgames import training


class Transformer(nn.Module):
    """Each point is a token. `width` and `layers` become the keys `network.width` and so on."""

    num_actions: int
    width: int = 32
    layers: int = 2

    @nn.compact
    def __call__(self, planes, train):
        tokens = nn.Conv(self.width, (3, 3))(planes).reshape(len(planes), -1, self.width)
        tokens += self.param("places", nn.initializers.normal(0.02), tokens.shape[1:])
        for _ in range(self.layers):
            tokens += nn.MultiHeadAttention(num_heads=2)(nn.LayerNorm()(tokens))
            hidden = nn.relu(nn.Dense(2 * self.width)(nn.LayerNorm()(tokens)))
            tokens += nn.Dropout(0.05, deterministic=not train)(nn.Dense(self.width)(hidden))
        tokens = nn.LayerNorm()(tokens)
        passing, value, margin = nn.Dense(3)(tokens.mean(axis=1)).T
        logits = jnp.column_stack([nn.Dense(1)(tokens)[..., 0], passing])[:, : self.num_actions]
        return logits, nn.tanh(value), {"margin": margin}


def with_margin(game, trajectory):
    """Adds each game's final margin, for the side to move, as a share of the board."""
    margins = jax.vmap(jax.vmap(game.margin))(trajectory.next_states) / game.num_points
    for_black, _ = training.at_game_end(trajectory, margins)
    margin = jnp.where(trajectory.states.turn == 0, for_black, -for_black)
    return training.examples(trajectory, bootstrap=False, extras={"margin": margin})


def margin_loss(outputs, batch, weight: float = 1.0):
    total, metrics = training.policy_value_loss(outputs, batch)
    error = jnp.mean(batch.has_value * (outputs.extras["margin"] - batch.extras["margin"]) ** 2)
    return total + weight * error, metrics | {"margin_loss": error}


def main(*, smallest: bool = False, out: Path = Path("runs/examples")):
    """Train, stop halfway, resume, load the model, and print the losses and its score."""
    config, folder = SMALLEST if smallest else FULL, out / "transformer"
    own = {"network": Transformer, "targets": with_margin, "loss": margin_loss}
    own["evaluation.final_games"] = 0
    jaxgames.train(config, own | {"iterations": config["iterations"] // 2}, out=folder)
    run = jaxgames.train(config, own, out=folder)

    print("iteration  policy loss  value loss  margin loss")
    for row in run.metrics[1::2]:
        print("{iteration:9}{policy_loss:13.3f}{value_loss:12.3f}{margin_loss:13.3f}".format(**row))
    player = jaxgames.agent("policy", model=jaxgames.load(folder, network=Transformer))
    print(jaxgames.match(jaxgames.make(config["game"]), player, jaxgames.agent("random"), 200))


if __name__ == "__main__":
    cyclopts.run(main)
