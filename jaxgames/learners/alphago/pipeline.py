"""The stages in their order, as one learner. An iteration's number says which stage it is of."""

import warnings
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base.devices import Devices
from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.frozen import Count, Frozen
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.config.specs import split_names
from jaxgames.core.rules import Rules
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.evaluators.trained import Trained
from jaxgames.learners.alphago.reinforce import Reinforce, ReinforceState, sampling
from jaxgames.learners.alphago.uct_games import UctGames
from jaxgames.learners.alphago.value import Value, ValueState
from jaxgames.learners.base import Learner, Loader
from jaxgames.learners.supervised import WHERE_TO_FIND_RECORDS, HeldOut, imitate, read_games
from jaxgames.learners.warm_start import model_for
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model, untrained
from jaxgames.training.dataset import Split
from jaxgames.training.episodes import Episodes
from jaxgames.training.optimizer import Optimizer
from jaxgames.training.types import Metrics
from jaxgames.training.update import TrainState

# Each stage, with those whose networks it starts from.
_STAGES = {
    "rollout": (),
    "supervised": (),
    "reinforce": ("supervised",),
    "value": ("supervised", "reinforce"),
}
_STAGE_OF = {stage: stage for stage in _STAGES} | {"linear": "value"}  # by a network's role
_SECTION_OF = {"rollout": "rollout.network"}


class SupervisedStage(Frozen):
    """The `[rollout]` and `[supervised]` sections: a policy that learns from the records."""

    iterations: Count = 100
    network: Architecture = Architecture(kind="alphago", features="alphago", blocks=6)
    optimizer: Optimizer = Optimizer()


class PipelineState(NamedTuple):
    """Every stage's state, whether it is done, running or still to come."""

    key: Array  # as data
    iteration: Array
    uct: Episodes | None
    rollout: TrainState
    supervised: TrainState
    reinforce: ReinforceState
    value: ValueState


class _Phase(NamedTuple):
    name: str
    iterations: int
    step: Callable[[Rules, Array, PipelineState, int], tuple[PipelineState, Metrics]]


class Pipeline(Learner):
    """AlphaGo's stages in their order: the learner `alphago`.

    A stage has its own random keys, so it learns the same alone as among the others.

    Attributes:
        records: A file, folder or archive. Without one, `uct` plays the games.
        held_out: The share of the games that is kept for measuring.
        stages: Those to run, joined by +.
        initial_model: Supplies the stages that are left out, and starts the first two.
        uct: The games that stand in for records.
        rollout: The fast policy's network and updates.
        supervised: The deep policy's.
        reinforce: Its games against its earlier selves.
        value: The value networks' games and updates.
        games: The records, once `prepare` has read them.
        given: The initial model's networks, likewise.
    """

    records: str = ""
    held_out: HeldOut = 0.05
    stages: str = "rollout+supervised+reinforce+value"
    initial_model: str = ""
    uct: UctGames = UctGames()
    rollout: SupervisedStage = SupervisedStage(
        network=Architecture(kind="lookup", features="patterns")
    )
    supervised: SupervisedStage = SupervisedStage()
    reinforce: Reinforce = Reinforce()
    value: Value = Value()
    games: Any = None  # a Split, once prepared
    given: Any = None  # the initial model's networks by role, once prepared

    @property
    def default_agent(self) -> str:
        return "alphago:simulations=100" if "value" in self._stages else "policy"

    @property
    def final_iteration(self) -> int:
        return sum(phase.iterations for phase in self._phases())

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        given = self._load_initial(game, loader) if self.initial_model else {}
        for stage in self._stages:
            for need in _STAGES[stage]:
                if need not in {*self._stages, *given}:
                    raise UsageError(
                        f"the stage {stage} needs the {need} policy; add it to stages, "
                        "or name a run that has it as initial_model"
                    )
        if self._plays_own_games:
            warnings.warn(
                f"no records were given, so this run makes its own from {self.uct.total:,} games "
                f"of uct, which teach far less. Give records=PATH; {WHERE_TO_FIND_RECORDS}",
                stacklevel=2,
            )
        elif self._imitates:
            games = read_games(game, self.records, self.held_out, loader)
            return self.replace(given=given, games=games)
        return self.replace(given=given)

    def adapt(self, game: Rules) -> Rules:
        if not self._stages:
            raise UsageError(f"stages should name one or more of {', '.join(_STAGES)}")
        if "patterns" not in game.features:
            raise UsageError(
                f"AlphaGo's planes and patterns are Go's; for {game.name}, use learner=supervised"
            )
        networks = self._networks()
        for network in networks.values():
            game = network.adapt(game)
        for stage in _STAGES:
            getattr(self, stage).optimizer.check_memory(game, networks[stage], f"{stage}.")
        check_memory(
            3 * bytes_of(jax.eval_shape(self.init, game, jax.random.key(0))),
            "the pipeline's state",
            "value.game_iterations, uct.iterations or reinforce.iterations",
        )
        return game

    def init(self, game: Rules, key: Array) -> PipelineState:
        given, key = self.given or {}, jax.random.fold_in(key, 0)
        rollout = given.get("rollout") or untrained(game, self.rollout.network, key)
        policy = given.get("supervised") or untrained(game, self.supervised.network, key)
        value = self.value.init(game, key, policy)
        for role, name in ("value", "deep"), ("linear", "linear"):
            if role in given:
                value = value._replace(**{name: getattr(value, name).replace(model=given[role])})
        state = PipelineState(
            key=jax.random.key_data(key),
            iteration=jnp.int32(0),
            uct=self.uct.empty(game) if self._plays_own_games else None,
            rollout=TrainState.create(rollout, self.rollout.optimizer),
            supervised=TrainState.create(policy, self.supervised.optimizer),
            reinforce=self.reinforce.init(given.get("reinforce") or policy),
            value=value,
        )
        return Devices.sharing(self.supervised.optimizer.batch_size).copy(state)

    def step(self, game: Rules, key: Array, state: PipelineState) -> tuple[PipelineState, Metrics]:
        number = int(state.iteration)
        for phase in self._phases():
            if number < phase.iterations:
                break
            number -= phase.iterations
        key = jax.random.fold_in(
            jax.random.wrap_key_data(state.key), zlib.crc32(phase.name.encode())
        )
        state, metrics = phase.step(game, jax.random.fold_in(key, number), state, number)
        return state._replace(iteration=state.iteration + 1), {"stage": phase.name, **metrics}

    def model(self, state: PipelineState) -> ModelBundle:
        models = {
            "supervised": state.supervised.model,
            "reinforce": state.reinforce.train_state.model,
            "rollout": state.rollout.model,
            "value": state.value.deep.model,
            "linear": state.value.linear.model,
        }
        begun, start = set() if self.given else {self._stages[0]}, 0  # a bundle is never empty
        for phase in self._phases():
            begun |= {phase.name} if int(state.iteration) > start else set()
            start += phase.iterations
        members: dict[str, Trained] = {
            role: model
            for role, model in models.items()
            if _STAGE_OF[role] in begun or role in (self.given or ())
        }
        # A run that ends with a policy is judged by that one.
        last = self._stages[-1]
        return ModelBundle(members=members, lead="" if last == "value" else last)

    def _phases(self) -> list[_Phase]:
        own_games = [_Phase("uct games", self.uct.iterations, self._play_uct)]
        phases = {
            "rollout": [_Phase("rollout", self.rollout.iterations, self._fit_rollout)],
            "supervised": [_Phase("supervised", self.supervised.iterations, self._fit_policy)],
            "reinforce": [_Phase("reinforce", self.reinforce.iterations, self._reinforce)],
            "value": [
                _Phase("value games", self.value.game_iterations, self._play_for_value),
                _Phase("value", self.value.iterations, self._fit_value),
            ],
        }
        return sum((phases[stage] for stage in self._stages), own_games * self._plays_own_games)

    def _play_uct(
        self, game: Rules, key: Array, state: PipelineState, n: int
    ) -> tuple[PipelineState, Metrics]:
        assert state.uct is not None
        games, metrics = self.uct.play(game, key, state.uct, n)
        return state._replace(uct=games), metrics

    def _fit_rollout(
        self, game: Rules, key: Array, state: PipelineState, n: int
    ) -> tuple[PipelineState, Metrics]:
        fit, metrics = imitate(game, key, state.rollout, self._games(game, state), n)
        return state._replace(rollout=fit), {
            name: metrics[name] for name in metrics if "value" not in name
        }

    def _fit_policy(
        self, game: Rules, key: Array, state: PipelineState, n: int
    ) -> tuple[PipelineState, Metrics]:
        fit, metrics = imitate(game, key, state.supervised, self._games(game, state), n)
        return state._replace(supervised=fit), metrics

    def _reinforce(
        self, game: Rules, key: Array, state: PipelineState, n: int
    ) -> tuple[PipelineState, Metrics]:
        reinforced = state.reinforce if n else self.reinforce.init(state.supervised.model)
        reinforced, metrics = self.reinforce.step(game, key, reinforced, n)
        return state._replace(reinforce=reinforced), metrics

    def _play_for_value(
        self, game: Rules, key: Array, state: PipelineState, n: int
    ) -> tuple[PipelineState, Metrics]:
        value = state.value if n else self.value.init(game, key, state.supervised.model)
        policies = [sampling(state.supervised.model), sampling(state.reinforce.train_state.model)]
        value, metrics = self.value.play(game, key, policies, value, n)
        return state._replace(value=value), metrics

    def _fit_value(
        self, game: Rules, key: Array, state: PipelineState, n: int
    ) -> tuple[PipelineState, Metrics]:
        value, metrics = self.value.fit(game, key, self.held_out, state.value, n)
        return state._replace(value=value), metrics

    def _games(self, game: Rules, state: PipelineState) -> Split:
        return self.games if state.uct is None else self.uct.split(game, state.uct, self.held_out)

    def _networks(self) -> dict[str, Architecture]:
        policy = self.supervised.network
        deep, linear = self.value.networks(policy)
        return {
            "supervised": policy,
            "reinforce": policy,
            "rollout": self.rollout.network,
            "value": deep,
            "linear": linear,
        }

    def _load_initial(self, game: Rules, loader: Loader) -> dict[str, Model]:
        """Returns the initial model's networks, but for those that this run will make anew."""
        model = loader.model(self.initial_model)
        model.adapt(game)
        members = model.members if isinstance(model, ModelBundle) else {"supervised": model}
        remade = {stage for stage in self._stages if _STAGES[stage]}
        return {
            role: model_for(network, members[role], _SECTION_OF.get(role, "supervised.network"))
            for role, network in self._networks().items()
            if role in members and _STAGE_OF[role] not in remade
        }

    @property
    def _stages(self) -> list[str]:
        names = split_names(self.stages)
        for name in names:
            if name not in _STAGES:
                raise unknown("stage", name, _STAGES)
        return [stage for stage in _STAGES if stage in names]

    @property
    def _imitates(self) -> bool:
        return bool({"rollout", "supervised"} & set(self._stages))

    @property
    def _plays_own_games(self) -> bool:
        return self._imitates and not self.records
