"""The Learner: what the training loop needs from a method."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import jax
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.frozen import Frozen, field_types, repeat
from jaxgames.config.plugins import Pluggable
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.trained import Trained
from jaxgames.training.types import Metrics, Recorded
from jaxgames.training.update import TrainState


class Loader(NamedTuple):
    """Finds what a config names, so that a learner need know neither runs nor file formats.

    Attributes:
        agent: From a name such as `mc:playouts=8`, or `untrained`, to the agent.
        lines: From a path and a game to the actions of each record there.
        games: The same, each with Black's outcome or None.
        model: From whatever `jaxgames.load` takes to the model.
        note: Tells the user something, unless progress is switched off.
    """

    agent: Callable[[str], Agent]
    lines: Callable[[str, Rules], Iterator[list[int]]]
    games: Callable[[str, Rules], Iterator[Recorded]]
    model: Callable[[str], Trained]
    note: Callable[[str], None]


class Learner(Frozen):
    """A method of training. `jaxgames.train` gives it resume, snapshots, sweeps and reports.

    A subclass writes `init`, `step` and `model`. Its annotated fields are its config keys, and one
    that is a section, such as `networks.Architecture`, gives dotted keys. `testing.check_learner`
    checks the rest of the contract.

    Example:
        ```python
        class Mine(Learner):
            rate: float = 1e-3

            def init(self, game, key):
                model = networks.build(game, "batchnorm", key)
                return training.TrainState.create(model, optax.adam(self.rate))

            def step(self, game, key, state):
                ...  # play, and take gradient steps
                return state, {"loss": loss}

            def model(self, state):
                return state.model
        ```
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, hint in field_types(type(self)).items():  # a module for a network, and so on
            if isinstance(hint, type) and issubclass(hint, Pluggable):
                given = getattr(self, name)
                object.__setattr__(self, name, given if isinstance(given, hint) else hint.of(given))

    @property
    def default_agent(self) -> str:
        """The agent that plays with the model, unless `evaluation.agent` names another."""
        return "gumbel:simulations=32"

    @property
    def final_iteration(self) -> int | None:
        """The iteration after which it has nothing left to do, if there is such an end."""
        return None

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        """Loads what the settings name, such as opponents. It is called at every start.

        Args:
            game: The rules.
            key: The random key that `init` gets too.
            loader: Finds agents, models and records.

        Returns:
            The learner, with those in fields of its own.
        """
        return self

    def adapt(self, game: Rules) -> Rules:
        """Returns `game` with what this needs in its states. Refuses settings that cannot work."""
        return game

    def init(self, game: Rules, key: Array) -> Any:
        """Creates the state before the first iteration.

        A resumed run calls it too, and puts each stored array where this one's is.

        Args:
            game: The rules.
            key: One random key.

        Returns:
            A pytree of arrays and numbers that holds all that is carried between iterations.
        """
        raise NotImplementedError

    def step(self, game: Rules, key: Array, state: Any) -> tuple[Any, Metrics]:
        """Runs one iteration. It is called from Python, and may consume `state`.

        Args:
            game: The rules.
            key: A new random key for each iteration.
            state: From `init`, or from the step before.

        Returns:
            The next state, with the same structure, shapes and dtypes; and a dict of metrics, each
            a number or None, that holds `loss`. Any `games`, `positions` and `evaluations` are
            summed over the run.
        """
        raise NotImplementedError

    def model(self, state: Any) -> Evaluator:
        """Returns what has been learnt in `state`: a `networks.Model`, or any other evaluator."""
        raise NotImplementedError

    def _ignored_in(self, game: Rules) -> list[str]:
        """Lists the dotted keys that do nothing, where their own sections cannot tell."""
        return []

    def _searches(self) -> list[str]:
        """Names the agents, without a model, whose settings are known to suit what it learns."""
        return []

    def _programs(self, game: Rules, key: Array) -> Any:
        """Calls every part of an iteration that JAX can trace, so that an edit to one shows."""
        state, results = self.init(game, key), []
        for node in jax.tree.leaves(state, is_leaf=lambda node: isinstance(node, TrainState)):
            if isinstance(node, TrainState):
                weights, planes = (
                    node.model.weights,
                    node.model.planes(game, repeat(game._start(), 2)),
                )
                results.append(node.model.apply(game, planes))
                results.append(node.optimizer.update(weights, node.opt_state, weights))
        return state, results
