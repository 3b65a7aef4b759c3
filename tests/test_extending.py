"""Users' own games, networks, agents and learners, by import path."""

import re
import sys

import pytest

import jaxgames
from tests.support import ROOT, TINY, assert_same

OWN_CODE = """
import flax.linen as nn
import jax
import jaxgames
from jaxgames.learners.alphazero import AlphaZero

class Linear(jaxgames.networks.Network):
    @nn.compact
    def __call__(self, planes):
        outputs = nn.Dense(self.num_actions + 1)(planes.reshape(*planes.shape[:-3], -1))
        return outputs[..., 1:], nn.tanh(outputs[..., 0])

class Lowest(jaxgames.Agent):
    value: float = 0.0

    def act(self, game, key, states, memory=None):
        action = jax.vmap(game.legal)(states).argmax(axis=1)
        return jaxgames.Decision(action, jax.nn.one_hot(action, 9), self.value + 0 * action), None

class Tagged(AlphaZero):
    tag: float = 0.0

    def step(self, game, key, state):
        state, metrics = super().step(game, key, state)
        return state, metrics | {"tag": jax.numpy.float32(self.tag)}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for name in "hexgame", "pig", "own":
        sys.modules.pop(name, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "file", "printed"),
    [
        ("adding-a-game.md", "hexgame.py", " 4 X . . .\nGame over after a4"),
        ("any-game.md", "pig.py", '"banked": [0, 0], "at_risk": '),
    ],
)
def test_a_tutorial_runs(page, file, printed, folder, capsys):
    rules, *examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL
    )
    (folder / file).write_text(rules)
    exec("\n".join(examples), {})
    assert printed in capsys.readouterr().out and len(rules.splitlines()) < 60


@pytest.mark.slow
def test_a_network_an_agent_and_a_learner_of_ones_own(folder):
    (folder / "own.py").write_text(OWN_CODE)
    own = {"learner": "own.Tagged", "tag": 2, "network.kind": "own.Linear"}
    run = jaxgames.train(
        TINY, own | {"evaluation.opponent": "own.Lowest:value=0.5", "iterations": 1}
    )
    assert run.metrics[0]["tag"] == 2 and run.result.games == 8
    assert_same(jaxgames.load(run, network="own.Linear"), run.model)
    with pytest.raises(jaxgames.UsageError, match="give its import path"):
        jaxgames.load(run)
