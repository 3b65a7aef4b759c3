"""A residual network in nnx, with batch normalisation, trained by optax's SGD."""

import math
from pathlib import Path

import cyclopts
import optax
from flax import nnx

import jaxgames
from experiments.examples.sizes import FULL, SMALLEST


class Layer(nnx.Module):
    def __init__(self, inputs, outputs, width, rngs):
        self.conv = nnx.Conv(inputs, outputs, (width, width), use_bias=False, rngs=rngs)
        self.norm = nnx.BatchNorm(outputs, momentum=0.9, rngs=rngs)

    def __call__(self, features):
        return self.norm(self.conv(features))


class ResNet(nnx.Module):
    """The config's `channels` and `blocks` reach it by name, as do the other three."""

    def __init__(self, num_actions, input_shape, channels, blocks, rngs):
        self.stem = Layer(input_shape[-1], channels, 3, rngs)
        self.layers = nnx.List([Layer(channels, channels, 3, rngs) for _ in range(2 * blocks)])
        self.neck = Layer(channels, 4, 1, rngs)
        self.heads = nnx.Linear(4 * math.prod(input_shape[:2]), num_actions + 1, rngs=rngs)

    def __call__(self, planes):
        features = nnx.relu(self.stem(planes))
        for first, second in zip(self.layers[::2], self.layers[1::2], strict=True):
            features = nnx.relu(features + second(nnx.relu(first(features))))
        outputs = self.heads(nnx.relu(self.neck(features)).reshape(len(planes), -1))
        return outputs[:, 1:], nnx.tanh(outputs[:, 0])


def main(*, smallest: bool = False, out: Path = Path("runs/examples")):
    """Train, stop halfway, resume, load the model, and print its statistics and its score."""
    config, folder = SMALLEST if smallest else FULL, out / "batch_norm"
    own = {"network": ResNet, "evaluation.final_games": 0}
    own["optimizer"] = {"kind": optax.sgd, "learning_rate": 0.1, "momentum": 0.9}
    jaxgames.train(config, own | {"iterations": config["iterations"] // 2}, out=folder)
    run = jaxgames.train(config, own, out=folder)

    print("iteration  variance after the first convolution")
    for iteration in 0, len(run.metrics) // 2, len(run.metrics):
        model = jaxgames.load(f"{folder}@{iteration}", network=ResNet)
        print(f"{iteration:9}  {model.variables['batch_stats']['stem']['norm']['var'].mean():.3f}")
    player = jaxgames.agent("policy", model=model)
    print(jaxgames.match(jaxgames.make(config["game"]), player, jaxgames.agent("random"), 200))


if __name__ == "__main__":
    cyclopts.run(main)
