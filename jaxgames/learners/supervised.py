"""Supervised learning: a network predicts the moves and the results of recorded games."""

from typing import Annotated, Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
import pydantic
from jax import Array

from jaxgames.base.devices import Devices
from jaxgames.base.errors import UsageError
from jaxgames.core.rules import Rules
from jaxgames.learners.base import Learner, Loader
from jaxgames.learners.fitting import fit_examples
from jaxgames.learners.warm_start import initial_model
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model, untrained
from jaxgames.training.dataset import UNKNOWN, Split, scattered, split_games
from jaxgames.training.optimizer import Optimizer
from jaxgames.training.types import Metrics
from jaxgames.training.update import TrainState
from jaxgames.training.validation import held_out_metrics

HeldOut = Annotated[float, pydantic.Field(ge=0, lt=1)]

WHERE_TO_FIND_RECORDS = (
    "real games are at github.com/larsmiloni/SigmaGo (9x9 Go), github.com/yenw/computer-go-dataset "
    "(19x19) and github.com/LimeEng/wthor (Othello)"
)
_MOST_HELD_OUT = 1024  # positions that are measured in each iteration


class SupervisedState(NamedTuple):
    """All that supervised learning carries from one iteration to the next."""

    train_state: TrainState
    iteration: Array


class Supervised(Learner):
    """Learns the moves and the results of recorded games: the learner `supervised`.

    An iteration is some updates, on positions that come up once in each pass over the games.

    Attributes:
        records: A file, folder or archive.
        held_out: The share of the games that is kept for measuring.
        initial_model: A model whose weights training starts from.
        network: The module, and its planes.
        optimizer: The updates.
        games: The records, once `prepare` has read them.
        first_model: `initial_model`, likewise.
    """

    records: str = ""
    held_out: HeldOut = 0.05
    initial_model: str = ""
    network: Architecture = Architecture()
    optimizer: Optimizer = Optimizer()
    games: Any = None
    first_model: Model | None = None

    @property
    def default_agent(self) -> str:
        return "policy"

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        if not self.records:
            raise UsageError(
                f"give the games to learn from as records=PATH; {WHERE_TO_FIND_RECORDS}"
            )
        return self.replace(
            first_model=initial_model(game, key, self.network, self.initial_model, loader),
            games=read_games(game, self.records, self.held_out, loader),
        )

    def adapt(self, game: Rules) -> Rules:
        game = self.network.adapt(game)
        self.optimizer.check_memory(game, self.network)
        return game

    def init(self, game: Rules, key: Array) -> SupervisedState:
        model = self.first_model or untrained(game, self.network, key)
        state = SupervisedState(TrainState.create(model, self.optimizer), jnp.int32(0))
        return Devices.sharing(self.optimizer.batch_size).copy(state)

    def step(
        self, game: Rules, key: Array, state: SupervisedState
    ) -> tuple[SupervisedState, Metrics]:
        train_state, metrics = imitate(
            game, key, state.train_state, self.games, int(state.iteration)
        )
        return SupervisedState(train_state, state.iteration + 1), metrics

    def model(self, state: SupervisedState) -> Model:
        return state.train_state.model


def read_games(game: Rules, records: str, held_out: float, loader: Loader) -> Split:
    """Packs and parts the records, and says what became of them."""
    games = split_games(game, loader.games(records, game), held_out)
    kept, aside = games.training, games.held_out
    if not len(kept.lengths):
        raise UsageError(
            f"records: no game in {records} is left to learn from; {len(aside.lengths):,} are held "
            f"out, and {games.unusable:,} are no sound, even game of {game.title}"
        )
    loader.note(
        f"Learning from {len(kept.lengths):,} games ({len(kept.actions):,} positions), of which "
        f"{np.sum(kept.outcomes != UNKNOWN):,} have a result; {len(aside.lengths):,} are held out. "
        f"Dropped {games.duplicates:,} duplicates, and {games.unusable:,} games that are damaged, "
        "empty, uneven or of another game."
    )
    return games


def imitate(
    game: Rules,
    key: Array,
    train_state: TrainState,
    games: Split,
    iteration: int,
) -> tuple[TrainState, Metrics]:
    """Runs one iteration, counted from 0."""
    count = train_state.optimizer.updates * train_state.optimizer.batch_size
    positions = scattered(len(games.training.actions), iteration * count, count)
    examples = games.training.examples(game, positions)
    train_state, metrics = fit_examples(game, key, train_state, examples)
    if total := len(games.held_out.actions):
        unseen = games.held_out.examples(game, scattered(total, 0, min(total, _MOST_HELD_OUT)))
        metrics |= held_out_metrics(game, train_state.model, unseen)
    return train_state, metrics | {"positions": count}
