"""Trains with a network, an agent and a learner of its own, and then sweeps and reports."""

from pathlib import Path

import jax

import jaxgames

Path("mine.py").write_text("""
import flax.linen as nn
import jax
import jax.numpy as jnp
import jaxgames

class Wide(jaxgames.Network):
    gain: float = 0.5

    @nn.compact
    def __call__(self, planes):
        hidden = nn.relu(self.conv(self.channels, 3)(planes)).reshape(*planes.shape[:-3], -1)
        outputs = self.dense(self.num_actions + 1, self.gain)(hidden)
        return outputs[..., 1:], nn.tanh(outputs[..., 0])

class Lowest(jaxgames.Agent):
    def act(self, game, key, states, memory=None):
        action = jax.vmap(game.legal)(states).argmax(axis=1)
        return jaxgames.Decision(action, jax.nn.one_hot(action, 9), 0.0 * action), None

class Shrink(jaxgames.Learner):
    source: str = ""
    loss: str = "none"
    factor: float = 0.5

    def init(self, game, key):
        return jaxgames.load(self.source, network="mine.Wide")

    def step(self, game, key, state):
        return jax.tree.map(lambda leaf: leaf * jnp.float32(self.factor), state), {"loss": 1.0}

    def model(self, state):
        return state
""")

config = {
    "game": "tictactoe",
    "iterations": 2,
    "network": {"kind": "mine.Wide", "channels": 4},
    "search": {"simulations": 4},
    "selfplay": {"games": 8, "moves": 7, "replay": 160},
    "optimizer": {"batch_size": 16, "updates": 2, "horizon": 4},
    "evaluation": {"agent": "policy", "opponent": "mine.Lowest", "every": 0, "final_games": 8},
}
game, key, found = jaxgames.make("tictactoe"), jax.random.key(0), {}

jaxgames.train(config, out="run", progress=False)
run = jaxgames.train(config, {"iterations": 4}, out="run", progress=False)
found["metrics"] = [{name: row[name] for name in row if name != "seconds"} for row in run.metrics]
found["result"] = run.result.summary()
found["outputs"] = jaxgames.load(run, network="mine.Wide")(game, key, game.replay([4]))
examples = jaxgames.export(run, trust=True)
found["examples"] = {name: examples[name][:24] for name in ("value", "has_value", "ply")}

own = {"game": game, "learner": "mine.Shrink", "source": "run", "loss": "l2"}
own["evaluation"] = config["evaluation"]
for iterations in 1, 2:
    shrunk = jaxgames.train(own, {"iterations": iterations}, out="shrunk", progress=False)
found["shrunk"] = shrunk.model(game, key, game.replay([4]))

grid = {"optimizer.learning_rate": [0.01, 0.02]}
sweep = jaxgames.sweep(config, grid, out="sweep", games=8, progress=False)
found["cells"] = [[cell["run"], cell["matches"], cell["status"]] for cell in sweep.cells]
rows = jaxgames.report(sweep, games=8, snapshots=2, trust=True, progress=False).rows
found["report"] = [[row["elo"], row["elo_high"], row["score"]] for row in rows]
