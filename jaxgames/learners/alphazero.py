"""AlphaZero (Silver et al., Science 362, 2018): a network learns from its own searches' games."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames import training
from jaxgames.agents.base import Agent
from jaxgames.base.devices import Devices
from jaxgames.base.frozen import SettingError, repeat
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import chance
from jaxgames.learners.search_config import Search
from jaxgames.learners.sections import Loss
from jaxgames.learners.self_play import SelfPlayLearner
from jaxgames.networks.model import Model
from jaxgames.training.losses import LossFn


class AlphaZero(SelfPlayLearner):
    """Learns from self-play. An iteration is some moves in every game, and then some updates.

    In place of a section, `network` takes a Flax module, `search` an agent, `targets` and `loss` a
    function each, and `optimizer` an optax optimiser. Their own fields become config keys.

    Attributes:
        initial_model: A model whose weights training starts from, as `jaxgames.load` names it.
        network: The module, and its planes.
        search: The agent that plays.
        selfplay: How much it plays, and how much is kept.
        targets: What the value learns.
        loss: What the updates lower.
        optimizer: How they do it.
        opponents: Who plays against it, besides itself.
        reanalysis: Fresh targets for stored positions.

    Example:
        ```python
        learner = learners.AlphaZero(network=MyModule(), optimizer=optax.sgd(0.05))
        jaxgames.train({"game": "othello", "learner": learner})
        ```
    """

    search: Search = Search()
    loss: Loss = Loss()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.selfplay.fast_simulations >= self.search.simulations:
            raise SettingError("selfplay.fast_simulations should be below search.simulations")
        if self.selfplay.fast_simulations and self.search.reuse:
            raise SettingError("search.reuse cannot go with selfplay.fast_simulations")

    def adapt(self, game: Rules) -> Rules:
        game = super().adapt(game)
        games = self.selfplay.games // Devices.current().count
        share = jax.eval_shape(lambda: repeat(game._start(), games))
        self.search.check_memory(game, share, "search.simulations or selfplay.games")
        return game

    def _agent(self, model: Model) -> Agent:
        return self.search.agent(model)

    def _loss(self) -> LossFn:
        return self.loss.make() if self.loss.plugin else super()._loss()

    def _ignored_in(self, game: Rules) -> list[str]:
        # A loss of one's own has its own weights, and may use the stored targets in any way.
        return ["optimizer.value_weight"] if self.loss.plugin else super()._ignored_in(game)

    def _searches(self) -> list[str]:
        return [] if self.search.plugin else [self.search.without_noise()]

    def _play(
        self, game: Rules, key: Array, model: Model, states: Position, starts: Position | None
    ) -> tuple[Position, training.Trajectory, int]:
        """With playout caps (Wu, 2019), one draw a move picks the full or the fast search."""
        selfplay = self.selfplay
        if not selfplay.fast_simulations:
            return super()._play(game, key, model, states, starts)
        # Noise serves the policy's target, and a fast search gives none.
        fast = self.search.replace(
            simulations=selfplay.fast_simulations, dirichlet_fraction=0.0, gumbel_scale=0.0
        )
        draw_key, play_key = jax.random.split(key)
        are_full, moves = np.asarray(chance(draw_key, selfplay.full_share, (selfplay.moves,))), []
        searches = [self.search if is_full else fast for is_full in are_full]
        for number, search in enumerate(searches):
            key = jax.random.fold_in(play_key, number)
            states, move = training.self_play(game, search.agent(model), key, states, 1, starts)
            moves.append(move)
        evaluations = selfplay.games * sum(search.simulations + 1 for search in searches)
        return states, _joined(moves, are_full), evaluations


@jax.jit
def _joined(moves: list[training.Trajectory], are_full: Array) -> training.Trajectory:
    """Joins single moves into a trajectory, in which only a full search gives a policy."""
    whole = jax.tree.map(lambda *parts: jnp.concatenate(parts), *moves)
    return whole.replace(policy=whole.policy * are_full[:, None, None])
