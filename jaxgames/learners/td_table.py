"""TD(0) in a table, which is updated after every move of every game."""

import functools
from typing import Any, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.agents.greedy import Greedy
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Fraction, NonNegative, SettingError
from jaxgames.config.settings import values_of
from jaxgames.core.position import Position, for_mover
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import fold, indexed_keys
from jaxgames.evaluators.table.table import Table, TableConfig
from jaxgames.learners.base import Learner, Loader
from jaxgames.learners.search_config import Search
from jaxgames.training.exploration import Exploration
from jaxgames.training.opponent_play import OpponentPlay, OpponentPlayState
from jaxgames.training.selfplay import EpisodeStats
from jaxgames.training.types import Metrics


class TableTDState(NamedTuple):
    """All that the learner carries from one iteration to the next."""

    table: Table
    play: OpponentPlayState


class TableTD(Learner):
    """TD(0) in a table of positions: the learner `td-table`.

    Attributes:
        step_size: An entry's step is `step_size / (1 + step_decay * its updates)`.
        step_decay: As above.
        lookahead: Whether it moves and learns by the best successor's value, `greedy`, or by what a
            `search` backs up.
        table: The table's layout.
        play: The games, and the opponent.
        exploration: The random moves.
        search: The search, without noise.
    """

    step_size: Fraction = 0.5
    step_decay: NonNegative = 0.0
    lookahead: Literal["greedy", "search"] = "greedy"
    table: TableConfig = TableConfig()
    play: OpponentPlay = OpponentPlay()
    exploration: Exploration = Exploration()
    search: Search = Search(gumbel_scale=0, temperature=0, dirichlet_fraction=0)  # no noise

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.search.reuse:
            raise SettingError("search.reuse cannot be set, as the table changes after every move")

    @property
    def default_agent(self) -> str:
        return "greedy"

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        return self.replace(play=self.play.prepare(loader.agent))

    def adapt(self, game: Rules) -> Rules:
        game = self.play.adapt(game)
        self.table.require_fits(game)
        if self.lookahead == "search":
            states = jax.eval_shape(self.play.init, game).states
            self.search.check_memory(game, states, "search.simulations or play.games")
        return game

    def init(self, game: Rules, key: Array) -> TableTDState:
        return TableTDState(self.table.empty(game), self.play.init(game))

    def step(self, game: Rules, key: Array, state: TableTDState) -> tuple[TableTDState, Metrics]:
        state, stats, sums = self._learn(game, self.play.current_opponent(state.play), key, state)
        if sums["full"]:
            raise UsageError(
                f"the table is full, with {state.table.filled():,} of {self.table.entries:,} "
                "entries in use, so this iteration was not saved; start a new run with more "
                "table.entries"
            )
        return state, self.play.metrics(stats) | {
            "loss": float(sums["squared_error"] / max(sums["updates"], 1)),
            "evaluations": int(sums["evaluations"]),
            "entries": state.table.filled(),
        }

    def model(self, state: TableTDState) -> Table:
        return state.table

    @functools.partial(jax.jit, donate_argnames="state")
    def _learn(
        self, game: Rules, opponent: Agent | None, key: Array, state: TableTDState
    ) -> tuple[TableTDState, EpisodeStats, dict[str, Array]]:
        keys = indexed_keys(key, self.play.games)

        def move(state: TableTDState, number: Array) -> tuple[TableTDState, Any]:
            table = state.table
            agent = Greedy(evaluator=table) if self._is_greedy else self.search.agent(table)
            decision, _ = agent.act(game, fold(fold(keys, number), 0), state.play.states)
            games, (states, target, is_learnt), stats = self.exploration.move(
                game, self.play, table, decision, opponent, fold(keys, number), state.play
            )
            table, errors, is_full = table.update(
                game, states, for_mover(states, target), is_learnt, self.step_size, self.step_decay
            )
            sums = {
                "squared_error": (errors**2).sum(),
                "updates": is_learnt.sum(),
                "evaluations": self._evaluations(game, state.play.states),
                "full": is_full,
            }
            return TableTDState(table, games), (stats, sums)

        numbers = jnp.arange(self.play.moves, dtype=jnp.uint32)
        (table, games), (stats, sums) = lax.scan(move, state, numbers)
        state = TableTDState(table, games._replace(iteration=games.iteration + 1))
        return state, stats, jax.tree.map(jnp.sum, sums)

    def _ignored_in(self, game: Rules) -> list[str]:
        ignored = [f"search.{key}" for key in values_of(self.search)] * self._is_greedy
        return ignored + ["table.entries"] * (self.table.kind == "array")

    def _programs(self, game: Rules, key: Array) -> Any:
        return self._learn(game, None, key, self.init(game, key))

    @property
    def _is_greedy(self) -> bool:
        return self.lookahead == "greedy"

    def _evaluations(self, game: Rules, states: Position) -> Array | int:
        searched = self.play.games * (self.search.simulations + 1)
        return jax.vmap(game.legal)(states).sum() if self._is_greedy else searched
