"""AlphaZero (Silver et al., Science 362, 2018): a network learns from its own searches' games."""

import warnings
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from jaxgames.core import Game
from jaxgames.devices import ONE_DEVICE, Devices
from jaxgames.evaluators import Uniform
from jaxgames.learners.base import Learner, Loader, Metrics
from jaxgames.learners.initial import initial_weights
from jaxgames.learners.replay import Replay
from jaxgames.learners.search import Search
from jaxgames.learners.selfplay import Lanes, SelfPlay
from jaxgames.learners.update import Fit, Optimizer, mean_losses
from jaxgames.networks.architecture import Architecture, Weights
from jaxgames.networks.model import Model


class Training(NamedTuple):
    """All that AlphaZero carries from one iteration to the next."""

    fit: Fit
    lanes: Lanes


class AlphaZero(Learner):
    """An iteration is some moves in every lane, and then some updates."""

    initial_model: str = ""  # whose weights training starts from
    network: Architecture = Architecture()
    search: Search = Search()
    selfplay: SelfPlay = SelfPlay()
    optimizer: Optimizer = Optimizer()
    first_weights: Weights = None  # once prepared
    devices: Devices = ONE_DEVICE

    def prepare(self, game: Game, key: Array, loader: Loader) -> Self:
        weights = initial_weights(game, key, self.network, self.initial_model, loader)
        return self.replace(first_weights=weights)

    def adapt(self, game: Game) -> Game:
        game = self.network.adapt(game)
        self.devices.require_divides("selfplay.games", self.selfplay.games)
        self.devices.require_divides("optimizer.batch_size", self.optimizer.batch_size)
        count, selfplay = self.devices.count, self.selfplay
        share = selfplay.replace(games=selfplay.games // count, replay=-(-selfplay.replay // count))
        share.require_room(game)
        states = jax.eval_shape(share.init, game).states
        self.search.agent(Uniform()).require_room(
            game, states, "search.simulations or selfplay.games"
        )
        self.optimizer.require_room(game, self.network)
        if selfplay.final_board_weight is not None and not self.network.is_residual:
            warnings.warn(
                f"selfplay.final_board_weight does nothing, as network.kind={self.network.kind} "
                "does not predict the board",
                stacklevel=1,
            )
        return game

    def init(self, game: Game, key: Array) -> Training:
        weights = self.first_weights or self.network.init(game, key)
        fit = self.devices.copy(self.optimizer.init(weights))
        return Training(fit, self.selfplay.init(game, self.devices))

    def step(self, game: Game, key: Array, state: Training) -> tuple[Training, Metrics]:
        play_key, update_key = jax.random.split(key)
        agent = self.search.agent(self.model(state))
        lanes, tally = self.selfplay.play(game, agent, play_key, state.lanes, self.devices)
        fit, history = state.fit, []
        # A loop in Python: on the CPU, a convolution's gradient is far slower inside `lax.scan`.
        for number, chosen in enumerate(self._batches(update_key)):
            fit, losses = self.update(
                game, update_key, np.uint32(number), fit, lanes.replay, chosen
            )
            history.append(losses)

        positions = self.selfplay.games * self.selfplay.moves
        return Training(fit, lanes), mean_losses(history) | tally.metrics() | {
            "positions": positions,
            "evaluations": positions * (self.search.simulations + 1),
        }

    def model(self, state: Training) -> Model:
        return Model(architecture=self.network, weights=state.fit.weights)

    @jax.jit
    def update(
        self, game: Game, key: Array, number: Array, fit: Fit, replay: Replay, chosen: Any = None
    ) -> tuple[Fit, dict[str, Array]]:
        """One gradient step on the `chosen` examples of the replay buffer, or on random ones."""
        sample_key, symmetry_key = jax.random.split(jax.random.fold_in(key, number))
        size = self.optimizer.batch_size
        examples = replay.sample(sample_key, size) if chosen is None else replay.newest(chosen)
        batch = self.optimizer.unpack(
            game, self.network, symmetry_key, self.devices.split(examples)
        )
        board_weight = self.selfplay.final_board_weight
        return self.optimizer.update(game, self.network, fit, batch, self.devices, board_weight)

    def _batches(self, key: Array) -> list[Any]:
        """What `update` takes as `chosen`, for each update of an iteration."""
        selfplay, optimizer = self.selfplay, self.optimizer
        if not selfplay.one_pass:
            return [None] * optimizer.updates
        order = np.asarray(jax.random.permutation(key, selfplay.games * selfplay.moves))
        return list(np.resize(order, (optimizer.updates, optimizer.batch_size)))

    def _spread_over(self, devices: Devices) -> Self:
        return self.replace(devices=devices)

    def _place(self, state: Training) -> Training:
        if self.devices.mesh is None:
            return super()._place(state)
        return Training(self.devices.copy(state.fit), self.devices.split(state.lanes))
