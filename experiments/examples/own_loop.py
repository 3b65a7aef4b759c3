"""A training loop of one's own: Gumbel AlphaZero on 6x6 Othello, with lambda-returns and SGD."""

from pathlib import Path

import cyclopts
import flax.linen as nn
import jax
import optax
from matplotlib.figure import Figure

import jaxgames
from jaxgames import networks, search, training


class ConvNet(nn.Module):
    num_actions: int

    @nn.compact
    def __call__(self, planes):
        for _ in range(3):
            planes = nn.relu(nn.Conv(24, (3, 3))(planes))
        features = nn.relu(nn.Conv(4, (1, 1))(planes)).reshape(len(planes), -1)
        return nn.Dense(self.num_actions)(features), nn.tanh(nn.Dense(1)(features))[:, 0]


def main(*, smallest: bool = False, out: Path = Path("runs/examples")):
    """Train, and plot the policy's score against random play."""
    game = jaxgames.make("tictactoe" if smallest else "othello:size=6")
    iterations, games, updates, every = (2, 8, 2, 1) if smallest else (30, 128, 32, 5)
    key = jax.random.key(0)
    model = networks.build(game, ConvNet(game.num_actions), key)
    state = training.TrainState.create(model, optax.sgd(0.05, momentum=0.9))
    states, replay, scores = training.start(game, games), None, {}

    for iteration in range(1, iterations + 1):
        key, play_key, *update_keys = jax.random.split(key, 2 + updates)
        agent = search.Gumbel(evaluator=state.model, simulations=8, gumbel_scale=1.0)
        states, trajectory = training.self_play(game, agent, play_key, states, moves=32)
        examples = training.examples(trajectory, td_lambda=0.8)
        replay = (replay or training.Replay.like(examples, capacity=32768)).add(examples)
        for update_key in update_keys:
            sample_key, turn_key, step_key = jax.random.split(update_key, 3)
            batch = training.make_batch(game, state.model, turn_key, replay.sample(sample_key, 256))
            state, metrics = training.gradient_step(state, step_key, batch)

        if iteration % every == 0:
            players = jaxgames.agent("policy", model=state.model), jaxgames.agent("random")
            scores[iteration] = score = jaxgames.match(game, *players, 200, progress=False).score
            print(f"iteration {iteration}: loss {metrics['loss']:.3f}, score {score:.0%}")

    state.model.save(out / "own_loop.npz")
    figure = Figure(figsize=(5, 3.2), layout="constrained")
    panel = figure.subplots()
    panel.plot(list(scores), list(scores.values()), "o-")
    panel.set(xlabel="iteration", ylabel="score against random play", ylim=(0, 1))
    figure.savefig(out / "own_loop.png")
    print(f"Plot: {out / 'own_loop.png'}")


if __name__ == "__main__":
    cyclopts.run(main)
