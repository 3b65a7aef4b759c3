"""KLENT (Ota et al., ICML 2026): self-play with no search, by regularised policy optimisation."""

from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

from jaxgames import training
from jaxgames.agents.base import Agent
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import NonNegative, SettingError
from jaxgames.core.decision import Decision
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys, choose, mask_logits
from jaxgames.learners.base import Loader
from jaxgames.learners.sections import SelfPlay, Targets
from jaxgames.learners.self_play import SelfPlayLearner, further_heads
from jaxgames.networks.model import Model
from jaxgames.networks.outputs import Outputs
from jaxgames.training.losses import LossFn, mean_where


class Klent(SelfPlayLearner):
    """The learner `klent`: it plays and learns `softmax((Q + beta * logits) / (alpha + beta))`.

    The network needs a further head `q`, [B, A], with each move's value. The played move's learns
    the value's target. So does the value itself, which the paper's network lacks, so that the
    model can serve a search too.

    Attributes:
        alpha: The weight of the policy's entropy.
        beta: That of its divergence from the network's own policy.
        initial_model: A model whose weights training starts from.
        network: The module, and its planes.
        selfplay: How much it plays, and how much is kept.
        targets: What the values learn.
        optimizer: The updates.
    """

    alpha: NonNegative = 0.03
    beta: NonNegative = 0.1
    selfplay: SelfPlay = SelfPlay(one_pass=True)
    targets: Targets = Targets(kind="lambda", td_lambda=0.8825)  # exp(-1/8)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.alpha, jax.Array) and self.alpha + self.beta == 0:
            raise SettingError("alpha and beta cannot both be 0")
        if self.selfplay.fast_simulations:
            raise SettingError("selfplay.fast_simulations needs a search, and klent has none")

    @property
    def default_agent(self) -> str:
        return "policy"

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        q = further_heads(game, self.network).get("q")
        if getattr(q, "shape", ())[1:] != (game.num_actions,):
            raise UsageError(
                f"klent needs a network with a head q of shape [B, {game.num_actions}], which "
                f"network.kind={self.network.kind} lacks; batchnorm has one"
            )
        return super().prepare(game, key, loader)

    def _agent(self, model: Model) -> Agent:
        return _Improved(evaluator=model, alpha=self.alpha, beta=self.beta)

    def _extras(self, game: Rules, trajectory: training.Trajectory) -> dict[str, Any]:
        played = jax.nn.one_hot(trajectory.action, game.num_actions, dtype=bool)  # so that it turns
        return super()._extras(game, trajectory) | {"played": played}

    def _loss(self) -> LossFn:
        return Partial(_with_q_loss, super()._loss())


class _Improved(Agent):
    """Samples the improved policy, and values a position by that policy's mean Q."""

    evaluator: Model
    alpha: float
    beta: float

    def act(
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, None]:
        outputs = self.evaluator.apply(game, self.evaluator.planes(game, states))
        q, legal = outputs.extras["q"], jax.vmap(game.legal)(states)
        logits = mask_logits((q + self.beta * outputs.logits) / (self.alpha + self.beta), legal)
        policy = jax.nn.softmax(logits) * legal
        actions = jax.vmap(choose, (0, 0, None))(batch_keys(key, states), logits, 1.0)
        return Decision(actions, policy, (policy * q).sum(axis=1)), None


def _with_q_loss(
    usual: LossFn, outputs: Outputs, batch: training.Batch
) -> tuple[Array, dict[str, Array]]:
    total, metrics = usual(outputs, batch)
    played = jnp.where(batch.extras["played"], outputs.extras["q"], 0).sum(axis=1)
    error = mean_where((played - batch.value) ** 2, batch.has_value)
    return total + error, metrics | {"q_loss": error}
