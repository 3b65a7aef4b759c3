"""The Learner: what the training loop needs from a method."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import jax
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.devices import Devices
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen
from jaxgames.core.game import Game
from jaxgames.evaluators.trained import Trained
from jaxgames.training.types import Metrics, Recorded


class Loader(NamedTuple):
    """Finds what a config names, so that a learner need know neither runs nor file formats."""

    agent: Callable[[str], Agent]
    lines: Callable[[str, Game], Iterator[list[int]]]  # the actions of each record under a path
    games: Callable[[str, Game], Iterator[Recorded]]  # the same, with the results
    model: Callable[[str], Trained]
    note: Callable[[str], None]  # tells the user, unless progress is switched off


class Learner(Frozen):
    """A learner's fields are its config keys. All that it learns is in a pytree of arrays."""

    @property
    def default_agent(self) -> str:
        """The agent that plays with the model, unless `evaluation.agent` names another."""
        return "gumbel:simulations=32"

    @property
    def final_iteration(self) -> int | None:
        """The one after which it has nothing left to do, if there is such an end."""
        return None

    def prepare(self, game: Game, key: Array, loader: Loader) -> Self:
        """The learner with what its settings name, such as opponents, loaded at every start."""
        return self

    def adapt(self, game: Game) -> Game:
        """The game with what this needs in its states. Refuses settings that cannot work."""
        return game

    def init(self, game: Game, key: Array) -> Any:
        """The state before the first iteration."""
        raise NotImplementedError

    def step(self, game: Game, key: Array, state: Any) -> tuple[Any, Metrics]:
        """One iteration, which may consume `state`.

        The metrics hold `loss`. The loop sums `games`, `positions` and `evaluations` over the run.
        """
        raise NotImplementedError

    def model(self, state: Any) -> Trained:
        """What has been learnt so far."""
        raise NotImplementedError

    def _spread_over(self, devices: Devices) -> Self:
        """The learner as it runs on these devices. By default it uses the first alone."""
        if jax.process_count() > 1:
            raise UsageError("only the learner alphazero trains on several hosts")
        return self

    def _place(self, state: Any) -> Any:
        """A checkpoint's NumPy arrays, where `step` expects them."""
        # A copy: JAX may otherwise adopt NumPy's buffer, which the learner then cannot donate.
        return jax.device_put(state, may_alias=False)
