"""What AlphaZero, MuZero and KLENT share: self-play, a replay buffer, and updates drawn from it."""

import functools
import math
import warnings
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxgames import training
from jaxgames.agents.base import Agent
from jaxgames.agents.policy import Policy
from jaxgames.base import programs
from jaxgames.base.devices import Devices, paced
from jaxgames.base.frozen import SettingError, repeat, select, take
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.learners.base import Learner, Loader
from jaxgames.learners.fitting import update_on
from jaxgames.learners.opponents import LeagueState, Opponents, league_metrics, results
from jaxgames.learners.reanalysis import Reanalysis
from jaxgames.learners.sections import SelfPlay, Targets
from jaxgames.learners.warm_start import initial_model
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model, untrained
from jaxgames.training import Examples, Optimizer, Replay, TrainState, Trajectory, sparse
from jaxgames.training.losses import LossFn
from jaxgames.training.selfplay import league_play
from jaxgames.training.types import Metrics
from jaxgames.training.utility import ScoreUtility


class AlphaZeroState(NamedTuple):
    """All that AlphaZero or KLENT carries from one iteration to the next.

    Attributes:
        train_state: The network and its optimiser.
        states: [B] games in progress.
        replay: Their positions, as `training.Examples`.
        recent: Their latest moves, unless the targets are only about the end of the game.
        league: The opponents, if there are any.
    """

    train_state: TrainState
    states: Position
    replay: Replay
    recent: Trajectory | None
    league: LeagueState | None = None


class SelfPlayLearner(Learner):
    """An iteration is some moves in every game, and then some updates. A subclass has the agent.

    Attributes:
        initial_model: A model whose weights training starts from, as `jaxgames.load` names it.
        network: The module, and its planes.
        selfplay: How much it plays, and how much is kept.
        targets: What the value learns.
        optimizer: The updates.
        opponents: Who plays against it, besides itself.
        reanalysis: Fresh targets for stored positions.
        first_model: `initial_model`, once `prepare` has loaded it.
        teacher: `selfplay.teacher`, likewise.
    """

    initial_model: str = ""
    network: Architecture = Architecture()
    selfplay: SelfPlay = SelfPlay()
    targets: Targets = Targets()
    optimizer: Optimizer = Optimizer()
    opponents: Opponents = Opponents()
    reanalysis: Reanalysis = Reanalysis()
    first_model: Model | None = None
    teacher: Model | None = None

    _LEARNS_DYNAMICS: ClassVar[bool] = False
    _LOSS: ClassVar[Any] = staticmethod(training.policy_value_loss)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network.has_dynamics != self._LEARNS_DYNAMICS:
            raise SettingError("network.kind=muzero, or a subclass, goes with learner=muzero alone")
        if self.reanalysis.moves and self.selfplay.one_pass:
            raise SettingError("reanalysis.moves needs a replay, which selfplay.one_pass lacks")
        if self.opponents.count and self.selfplay.fast_simulations:
            raise SettingError("opponents cannot go with selfplay.fast_simulations")

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        for key_name in self._ignored_in(game):
            if key_name.startswith("selfplay."):
                kind = self.network.kind
                warnings.warn(f"{key_name} does nothing, as {kind} has no such head", stacklevel=1)
        # Shapes alone show most faults in a user's parts, before any folder is made.
        if any(getattr(part, "plugin", None) for part in vars(self).values()):
            state = jax.eval_shape(self.init, game, key)
            jax.eval_shape(self._update, game, key, 0, state.train_state, state.replay)
        teacher: Any = loader.model(self.selfplay.teacher) if self.selfplay.teacher else None
        first = initial_model(game, key, self.network, self.initial_model, loader)
        opponents = self.opponents.prepare(loader.agent)
        return self.replace(first_model=first, teacher=teacher, opponents=opponents)

    def adapt(self, game: Rules) -> Rules:
        game, devices = self.opponents.adapt(self.network.adapt(game)), Devices.current()
        game = self.teacher.adapt(game) if self.teacher else game
        devices.require_divides("selfplay.games", self.selfplay.games)
        devices.require_divides("optimizer.batch_size", self.optimizer.batch_size)
        held = bytes_of(jax.eval_shape(self._begin, game, jax.random.key(0))) // devices.count
        check_memory(held, "the replay buffer", "selfplay.replay or selfplay.games")
        self.optimizer.check_memory(game, self.network)
        return game

    def init(self, game: Rules, key: Array) -> AlphaZeroState:
        model = self.first_model or untrained(game, self.network, key)
        train_state = Devices.current().copy(TrainState.create(model, self.optimizer))
        state = AlphaZeroState(train_state, *self._begin(game, key))
        if not self.opponents.count:
            return state
        league = self.opponents.init(
            self.model(state), jax.random.fold_in(key, 1), self.selfplay.games
        )
        return state._replace(league=league)

    def step(
        self, game: Rules, key: Array, state: AlphaZeroState
    ) -> tuple[AlphaZeroState, Metrics]:
        play_key, update_key = jax.random.split(key)
        state, trajectory, totals = self._collect(game, key, play_key, state)
        train_state, history = state.train_state, []
        for number, chosen in enumerate(self._batches(update_key)):
            train_state, losses = self._update(
                game, update_key, np.uint32(number), train_state, state.replay, chosen
            )
            history.append(paced(losses))
        metrics = training.mean_metrics(history) | training.game_metrics(trajectory)
        metrics |= league_metrics(totals) if state.league else {}
        metrics |= {"evaluations": int(totals["evaluations"])}
        return state._replace(train_state=train_state), metrics

    def model(self, state: AlphaZeroState) -> Model:
        return state.train_state.model

    def _collect(
        self, game: Rules, key: Array, play_key: Array, state: AlphaZeroState
    ) -> tuple[AlphaZeroState, Trajectory, dict[str, Any]]:
        """Plays and stores an iteration's moves, and counts their `evaluations` and any results."""
        player, selfplay = self.teacher or self.model(state), self.selfplay
        states, starts = state.states, None
        if selfplay.opening_plies:
            sampler = Policy(
                evaluator=player,
                temperature=selfplay.opening_temperature,
                sensible=True,
                safe_pass=False,
            )
            starts = training.sample_openings(
                game, sampler, jax.random.fold_in(key, 2), selfplay.games, selfplay.opening_plies
            )
            states = select(states.ply == 0, starts, states)
        rules: Any = game
        if selfplay.score_utility is not None:
            rules = ScoreUtility(
                rules=game, share=selfplay.score_utility, scale=selfplay.score_scale
            )
        agent, league, totals = self._agent(player), state.league, {}
        if league:
            rivals = self.opponents.league(league, self.model(state))
            states, trajectory, seats, seated = league_play(
                rules, agent, play_key, states, selfplay.moves, starts, rivals, league.seats
            )
            pool, totals = results(rivals.pool, trajectory, seated)
            league = LeagueState(pool, seats, league.iteration + 1)
            evaluations = (trajectory.done.size + int(totals["by_snapshots"])) * _cost(agent)
        else:
            states, trajectory, evaluations = self._play(rules, play_key, player, states, starts)
        replay, recent = self._store(game, state.replay, state.recent, trajectory)
        if self.reanalysis.moves:
            replay = self.reanalysis(
                rules, agent, jax.random.fold_in(key, 3), replay, selfplay.moves
            )
        evaluations += selfplay.games * (
            selfplay.opening_plies + self.reanalysis.moves * _cost(agent)
        )
        state = AlphaZeroState(state.train_state, states, replay, recent, league)
        return state, trajectory, totals | {"evaluations": evaluations}

    def _programs(self, game: Rules, key: Array) -> Any:
        state = self.init(game, key)
        states, played = training.self_play(
            game, self._agent(self.model(state)), key, state.states, self.selfplay.moves
        )
        replay, _ = self._store(game, state.replay, state.recent, played)
        return states, self._update(game, key, 0, state.train_state, replay)

    def _ignored_in(self, game: Rules) -> list[str]:
        wanted = self.selfplay.heads()
        missing = wanted and wanted.keys() - further_heads(game, self.network).keys()
        return [f"selfplay.{head}_weight" for head in sorted(missing)]

    def _agent(self, model: Model) -> Agent:
        """Returns the agent that plays."""
        raise NotImplementedError

    def _play(
        self, game: Rules, key: Array, model: Model, states: Position, starts: Position | None
    ) -> tuple[Position, Trajectory, int]:
        """Plays one iteration's moves, and counts the evaluations that they took."""
        agent = self._agent(model)
        states, trajectory = training.self_play(
            game, agent, key, states, self.selfplay.moves, starts
        )
        return states, trajectory, trajectory.done.size * _cost(agent)

    def _loss(self) -> LossFn:
        weights = {f"{head}_weight": weight for head, weight in self.selfplay.heads().items()}
        return Partial(self._LOSS, value_weight=self.optimizer.value_weight, **weights)

    def _extras(self, game: Rules, trajectory: Trajectory) -> dict[str, Any]:
        """Returns further targets to store."""
        return training.final_standing(game, trajectory) if self.selfplay.heads() else {}

    @jax.jit
    def _begin(self, game: Rules, key: Array) -> tuple[Position, Replay, Trajectory | None]:
        selfplay = self.selfplay
        rows = game.max_plies + selfplay.moves, selfplay.games
        recent = repeat(take(self._packed(game, Trajectory.empty(game, 1, 1)), (0, 0)), *rows)
        examples = self._examples(game, recent)
        replay = Replay.like(examples, selfplay.capacity(game))
        kept = None if self.targets.kind == "result" else Devices.current().split(recent, axis=1)
        return training.start(game, selfplay.games, key), replay, kept

    def _packed(self, game: Rules, moves: Trajectory) -> Trajectory:
        """Returns moves as they are kept. A user's own targets see a policy over all actions."""
        is_packed = sparse.is_sparse(game) and not self.targets.plugin
        return sparse.packed(game, moves) if is_packed else moves

    def _examples(self, game: Rules, trajectory: Trajectory) -> Examples:
        """Returns a trajectory's examples as they are stored."""
        examples = self.targets(game, trajectory)
        if extras := self._extras(game, trajectory):
            examples = examples.replace(extras=extras | (examples.extras or {}))
        is_whole = self.targets.kind == "result" and self.selfplay.score_utility is None
        is_whole &= not self.reanalysis.moves
        value = examples.value.astype(jnp.int8 if is_whole and game.places_stones else jnp.float32)
        return examples.replace(policy=examples.policy.astype(jnp.float16), value=value)

    @functools.partial(jax.jit, donate_argnames="replay")
    def _store(
        self, game: Rules, replay: Replay, recent: Trajectory | None, new: Trajectory
    ) -> tuple[Replay, Trajectory | None]:
        new = self._packed(game, new)
        if recent is None:  # a result can be filled in later, with no need to keep the moves
            replay = training.fill_results(replay, new, game if self.selfplay.heads() else None)
            return replay.add(self._examples(game, new)), None
        recent = jax.tree.map(lambda old, new: jnp.concatenate([old[len(new) :], new]), recent, new)
        return replay.add(self._examples(game, recent), replacing=game.max_plies), recent

    @jax.jit
    def _update(
        self,
        game: Rules,
        key: Array,
        number: Array,
        state: TrainState,
        replay: Replay,
        chosen: Any = None,
    ) -> tuple[TrainState, dict[str, Array]]:
        """Takes one gradient step on the buffer's `chosen` examples, or on random ones."""
        sample_key, update_key = jax.random.split(jax.random.fold_in(key, number))
        examples = self._drawn(game, sample_key, replay, chosen)
        return update_on(game, update_key, state, examples, self._loss())

    def _drawn(self, game: Rules, key: Array, replay: Replay, chosen: Any) -> Examples:
        """Returns the examples for one update."""
        if chosen is None:
            return self._unpacked(game, replay.sample(key, self.optimizer.batch_size))
        return self._unpacked(game, replay._take_nearby(*replay._places(chosen)))

    def _unpacked(self, game: Rules, examples: Examples) -> Examples:
        policy = examples.policy.astype(jnp.float32)  # rounding has moved its sum
        policy /= jnp.maximum(policy.sum(axis=1, keepdims=True), 1e-6)
        return sparse.unpacked(game, examples.replace(policy=policy))

    def _batches(self, key: Array) -> list[Any]:
        """Returns what `_update` takes as `chosen`, for each update of an iteration."""
        selfplay, optimizer = self.selfplay, self.optimizer
        if not selfplay.one_pass:
            return [None] * optimizer.updates
        # As in `Replay.sample`, each part of a batch comes from its own part of the games.
        parts = math.gcd(selfplay.games, optimizer.batch_size)
        numbers = np.arange(selfplay.moves * selfplay.games, dtype=np.int32)
        by_part = numbers.reshape(selfplay.moves, parts, -1).swapaxes(0, 1).reshape(parts, -1)
        order = np.asarray(jax.random.permutation(key, by_part, axis=1, independent=True))
        shape = optimizer.updates, optimizer.batch_size // parts
        return list(np.hstack([np.resize(part, shape) for part in order]))


def _cost(agent: Agent) -> int:
    """Returns the evaluations that one of an agent's moves takes."""
    return getattr(agent, "simulations", 0) + 1


def further_heads(game: Rules, network: Architecture) -> dict[str, Any]:
    """Returns the shapes of a network's heads other than the policy and the value, by name."""
    return programs.eval_shape(_further_outputs, network.adapt(game), network)


def _further_outputs(game: Rules, network: Architecture) -> dict[str, Any]:
    model = untrained(game, network, jax.random.key(0))
    return model.apply(game, model.planes(game, repeat(game._start(), 2))).extras
