"""A config made ready to run: all that it names is loaded and checked, and nothing is written."""

import functools
import hashlib
import warnings
from collections.abc import Iterator
from typing import Any, TypeVar

import jax

from jaxgames.agents.base import Agent
from jaxgames.arena.code import code_of
from jaxgames.arena.match import MatchConfig, adapt, play_match, require_playable
from jaxgames.arena.players import Player, agent, searches_for, untied
from jaxgames.arena.result import MatchResult
from jaxgames.arena.unfinished import Unfinished
from jaxgames.base import inputs
from jaxgames.base.devices import one_device
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import note, progress_bar
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import seed_key
from jaxgames.evaluators.base import Evaluator, Uniform
from jaxgames.evaluators.trained import Trained, describe_game
from jaxgames.formats.checking import even_lines, training_games
from jaxgames.learners import contract
from jaxgames.learners.base import Learner, Loader
from jaxgames.models.loading import load
from jaxgames.protocols.engine import OutsideEngine
from jaxgames.runs.config import Config
from jaxgames.storage.definitions import sources_of
from jaxgames.storage.provenance import Provenance
from jaxgames.storage.traces import Tracer
from jaxgames.training.types import Recorded

UNTRAINED, NO_OPPONENT = "untrained", "none"

T = TypeVar("T")


class PreparedRun:
    """Finds now what would otherwise fail only after some training."""

    def __init__(self, config: Config, progress: bool, starts_engines: bool = True) -> None:
        self.config, self.plan, self.progress = config, config.plan, progress
        self._players: list[Player] = []  # all that the config names
        with inputs.reading(config.working_folder) as self.inputs:
            self._prepare(starts_engines)

    def _prepare(self, starts_engines: bool) -> None:
        config, progress = self.config, self.progress
        contract.require_methods(learner := config.learner)
        self.game = learner.adapt(config.game)
        opponent = self.plan.evaluation.opponent
        self.opponent = None if opponent == NO_OPPONENT else self._find_player(opponent)
        loader = loader_for(config.own_network)._replace(
            agent=self._find_agent, lines=_read_lines, games=self._read_games, note=self.note
        )
        self.learner = learner.prepare(self.game, self.key(0), loader)
        self.game = self.learner.adapt(self.game)
        self.iterations = min(self.plan.iterations, self.learner.final_iteration or 2**31)
        evaluation = self.plan.evaluation
        require_playable(
            self.game,
            [self.player(Uniform()), *filter(None, [self.opponent])],
            max(evaluation.games, evaluation.final_games),
            evaluation.opening_plies,
            starts_engines,
        )
        self.solved = evaluation.positions(self.game, progress)

    def key(self, iteration: int) -> jax.Array:
        """Returns the random key of an iteration, or for 0 of the start."""
        return _key(self.plan.seed, iteration)

    def play(self, model: Evaluator, games: int, progress: bool = False) -> MatchResult:
        """Plays a match against the fixed opponent, from the same openings each time."""
        evaluation = self.plan.evaluation
        assert self.opponent
        terms = MatchConfig(
            games=games, seed=self.plan.seed, opening_plies=evaluation.opening_plies
        )
        players = self.player(model), self.opponent
        game, terms = adapt(self.game, list(players)), self.config.defaults.applied_to(terms)
        with progress_bar("match", games, progress) as report:
            return play_match(game, players, terms, report, Unfinished())

    def mark(self, model: Evaluator) -> dict[str, float]:
        """Returns the exact measures, if the config asks for them."""
        return self.solved.rate(self.player(model)) if self.solved else {}  # type: ignore[arg-type]

    def player(self, model: Evaluator) -> Player:
        """Puts a model into the config's `evaluation.agent`."""
        return untied(self.config.player(self.plan.evaluation.agent, model))

    def described(self, model: Evaluator) -> Evaluator:
        """Returns a learnt model with its game, and the searches that suit it."""
        if not isinstance(model, Trained):
            return model
        rated, suited = [self.plan.evaluation.agent], self.learner._searches()
        # A bare policy is a cheap way to rate a model, and no way to play well with it.
        specs = suited + rated if rated[0].startswith("policy") else rated + suited
        return model.replace(trained_on=describe_game(self.game), searches=searches_for(specs))

    def code(self, tracer: Tracer) -> Provenance:
        """Hashes the user's own code in the run, and the models and records that it has read."""
        learner = self.learner
        code = Provenance.of("learner", learner, tracer, _programs, learner, self.game)
        code |= code_of(self.game, [self.player(Uniform()), *self._players], tracer)
        # A learner's own methods run on the host, where no trace shows what they read.
        on_host = sources_of(type(learner), with_variables=True)
        return code | Provenance(on_host, inputs=self.inputs.digests)

    def note(self, message: str) -> None:
        """Tells the user, unless progress is switched off."""
        if self.progress:
            note(message)

    @functools.cached_property
    def _untrained(self) -> Agent:
        return untrained_agent(self.config)

    def _find_player(self, spec: str) -> Player:
        self._players.append(self._untrained if spec == UNTRAINED else self.config.player(spec))
        return self._players[-1]

    def _find_agent(self, spec: str) -> Agent:
        player = self._find_player(spec)
        if isinstance(player, OutsideEngine):
            raise UsageError(
                f"training plays on the device, where {spec} cannot; "
                "an outside engine can be the evaluation.opponent"
            )
        return player

    def _read_games(self, path: str, game: Rules) -> Iterator[Recorded]:
        with progress_bar("records", None, self.progress) as report:
            for number, recorded in enumerate(_hashed(path, training_games(path, game)), 1):
                report(number, f"{number:,} games read")
                yield recorded


def loader_for(network: Any = None) -> Loader:
    """Makes a loader that says nothing, and whose `untrained` is an agent that knows nothing."""

    def find_agent(spec: str) -> Agent:
        return agent("random" if spec == UNTRAINED else spec)

    find_model = functools.partial(load, network=network)
    return Loader(find_agent, even_lines, training_games, find_model, lambda message: None)


def untrained_agent(config: Config) -> Agent:
    """Returns the config's `evaluation.agent`, around the model that training starts from."""
    learner, key = config.learner, _key(config.plan.seed, 0)
    with one_device(), inputs.reading(config.working_folder):
        game = learner.adapt(config.game)
        if getattr(learner, "initial_model", None):  # only then, as preparing may read records
            with warnings.catch_warnings(action="ignore"):  # the run's own preparation repeats them
                learner = learner.prepare(game, key, loader_for(config.own_network))
        model = contract.checked_model(learner, learner.init(game, key))
    return config.player(config.plan.evaluation.agent, model)  # type: ignore[return-value]


def _programs(learner: Learner, game: Rules) -> Any:
    return learner._programs(game, jax.random.key(0))


def _read_lines(path: str, game: Rules) -> Iterator[list[int]]:
    return _hashed(path, even_lines(path, game))


def _hashed(path: str, games: Iterator[T]) -> Iterator[T]:
    """Passes games on, and notes the hash of all that have been taken so far."""
    digest = hashlib.sha256()
    for each in games:
        digest.update(repr(each).encode())
        inputs.note(path, lambda: digest.hexdigest()[:16])
        yield each


def _key(seed: int, iteration: int) -> jax.Array:
    return jax.random.fold_in(seed_key(seed), iteration)
