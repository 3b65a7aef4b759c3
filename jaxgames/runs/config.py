"""A training config: read from a preset or a TOML file, overridden, and checked as a whole."""

import contextlib
import dataclasses
import functools
import hashlib
import operator
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic
import tomli_w

from jaxgames.arena.match import require_pairs
from jaxgames.arena.players import AGENTS, Player, agent, spec_of_agent
from jaxgames.base import inputs
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Frozen, Natural, NonNegative, field_types, is_setting
from jaxgames.config.defaults import VERSION, Defaults
from jaxgames.config.naming import describe
from jaxgames.config.plugins import Pluggable
from jaxgames.config.settings import (
    build,
    defaults_of,
    expand_kinds,
    find_class,
    ignored_keys,
    keys_of,
    keys_with_own_defaults,
    values_of,
)
from jaxgames.config.specs import format_spec, require_known
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.trained import Trained
from jaxgames.games.registry import GAMES, make, spec_of
from jaxgames.learners.alphago.pipeline import Pipeline
from jaxgames.learners.alphazero import AlphaZero
from jaxgames.learners.base import Learner
from jaxgames.learners.fitted_patterns import FittedPatterns
from jaxgames.learners.klent import Klent
from jaxgames.learners.muzero import MuZero
from jaxgames.learners.search_config import Search
from jaxgames.learners.shortlist import PlayoutLearner
from jaxgames.learners.supervised import Supervised
from jaxgames.learners.td_network import NetworkTD
from jaxgames.learners.td_patterns import PatternTD
from jaxgames.learners.td_table import TableTD
from jaxgames.models.loading import load, name_of_path
from jaxgames.networks.architecture import NETWORKS, Architecture
from jaxgames.runs.presets import flatten, locate, read_toml
from jaxgames.runs.stored import run_of, stored_values
from jaxgames.solver.truth import SolvedConfig
from jaxgames.storage import migrations
from jaxgames.training.optimizer import is_optimizer

Source = str | os.PathLike[str] | Mapping[str, Any]

LEARNERS: dict[str, type[Learner]] = {
    "alphazero": AlphaZero,
    "muzero": MuZero,
    "klent": Klent,
    "td-table": TableTD,
    "td-patterns": PatternTD,
    "fitted-patterns": FittedPatterns,
    "td-network": NetworkTD,
    "shortlist": PlayoutLearner,
    "supervised": Supervised,
    "alphago": Pipeline,
}
# Each key that stops a run, with the metric that it bounds.
LIMITS = {"iterations": "iteration", "max_seconds": "seconds", "max_evaluations": "evaluations"}
MAY_CHANGE = re.compile(
    "|".join([*LIMITS, r"logging\..*", r"evaluation\.(every|(final_)?games|solved.*)"])
)
TODAY = Defaults()
_LONGEST_NAME = 120


class Evaluation(SolvedConfig):
    """The `[evaluation]` section. 0 switches off `every` or `final_games`."""

    agent: str = ""  # around the model in training; by default, the learner's own
    opponent: str = "mc:playouts=32"  # or "none", or "untrained": `agent` as it starts
    every: Natural = 10  # iterations
    games: Count = 40
    final_games: Natural = 200
    opening_plies: Natural | None = None  # by default, just enough for the pairs to differ

    def __post_init__(self) -> None:
        super().__post_init__()
        require_pairs("games", self.games)
        require_pairs("final_games", self.final_games)


class Logging(Frozen):
    """The `[logging]` section."""

    checkpoint_every: Count = 1  # iterations
    keep_checkpoints: Annotated[int, pydantic.Field(ge=2)] = 3  # one to fall back on, at least
    snapshot_every: Count = 10
    tensorboard: bool = True


class RunConfig(Frozen):
    """The keys that every training config has, besides `game`. A limit of 0 is no limit."""

    learner: str = "alphazero"
    seed: Natural = 0
    iterations: Count = 100
    max_seconds: NonNegative = 0.0
    max_evaluations: Natural = 0
    evaluation: Evaluation = Evaluation()
    logging: Logging = Logging()

    def stops_after(self, row: Mapping[str, Any]) -> bool:
        """Tells whether an iteration's metrics reach one of the limits."""
        return any(0 < getattr(self, key) <= row[name] for key, name in LIMITS.items())


@dataclasses.dataclass(frozen=True)
class Config:
    """Everything that decides a run."""

    game: Rules
    learner: Learner
    plan: RunConfig
    defaults: Defaults = TODAY
    working_folder: Path | None = None  # where else to look for its models and records

    def values(self) -> dict[str, Any]:
        """Returns every key, dotted, with its value."""
        return {"game": spec_of(self.game), **values_of(self.plan), **values_of(self.learner)}

    @property
    def own_network(self) -> Any:
        """A network of the user's own, which `load` needs to be given."""
        sections = (s for s in _sections(self.learner).values() if isinstance(s, Architecture))
        return next((each.plugin.target for each in sections if each.plugin), None)

    @functools.cached_property
    def ignored(self) -> set[str]:
        """The keys that do nothing, given the others."""
        return ignored_keys(self.learner) | set(self.learner._ignored_in(self.game))

    def deciding(self) -> dict[str, Any]:
        """Returns the values that decide what is learnt up to any iteration."""
        values = self.values().items()
        return {k: v for k, v in values if k not in self.ignored and not MAY_CHANGE.fullmatch(k)}

    def default_values(self) -> dict[str, Any]:
        """Returns what each key would be if it were left out, as a key newer than a run was."""
        kept = self.defaults.keys_for(RunConfig) | self.defaults.keys_for(type(self.learner))
        return defaults_of(self.plan) | defaults_of(self.learner) | kept

    def in_vain(self, overrides: Mapping[str, Any]) -> set[str]:
        """Returns the keys that some overrides change, although they do nothing."""
        keys = self.ignored & expand_kinds(type(self.learner), dotted(overrides)).keys()
        values, defaults = (self.values(), self.default_values()) if keys else ({}, {})
        return {key for key in keys if values[key] != defaults[key]}

    def player(self, spec: str, model: Evaluator | None = None) -> Player:
        """Builds an agent that the config names. A `model` that is given brings no settings."""
        return player_for(self.defaults, spec, model)

    def to_toml(self) -> str:
        """Returns the complete config, which `read_config` reads back."""
        tables: dict[str, Any] = {}
        for key, value in self.values().items():
            *sections, name = key.split(".")
            table = tables
            for section in sections:
                table = table.setdefault(section, {})
            if value is not None:
                table[name] = value
        return tomli_w.dumps(tables)


def read_config(
    source: Source,
    overrides: Mapping[str, Any] | None = None,
    defaults: Defaults = TODAY,
    working_folder: Path | None = None,
) -> Config:
    """Reads a preset's name, a TOML file or a mapping. Overrides may be dotted or nested.

    The `defaults` and the `working_folder` are those of the stored work that it continues.
    """
    layers = read_values(source, defaults), dotted(overrides or {}, defaults)
    given = defaults.keys_for(RunConfig) | layers[0] | layers[1]
    plan = build(RunConfig, migrations.config(given, defaults.version))
    learner = find_class("learner", plan.learner, LEARNERS, Learner)
    base, changes = (expand_kinds(learner, layer) for layer in layers)
    if defaults.version == VERSION:
        with inputs.reading(working_folder):
            base = _like_initial_model(learner, base | changes) | base
    values = _with_defaults(learner, base | changes, defaults)
    # The keys of a kind that the overrides replace go with it.
    known = ["game", *keys_of(RunConfig), *keys_of(learner, values)]
    if stale := (base.keys() & values.keys()) - {*known, *changes}:
        stale &= set(keys_of(learner, migrations.config(base, defaults.version)))
        values = {key: values[key] for key in values if key not in stale}
    game_settings = pop_section(values, "game")
    require_known("key", values, known)
    game = defaults.applied_to(make_game(values.get("game"), game_settings))
    built = build(learner, values)
    evaluation = plan.evaluation.replace(agent=plan.evaluation.agent or built.default_agent)
    return Config(game, built, plan.replace(evaluation=evaluation), defaults, working_folder)


def read_values(source: Source, defaults: Defaults = TODAY) -> dict[str, Any]:
    """Returns what a preset, a file or a mapping says, by dotted key and unchecked."""
    if isinstance(source, Mapping):
        return dotted(source, defaults)
    if isinstance(source, str) and source in defaults.presets:
        return dict(defaults.presets[source])
    path = locate(source)
    return stored_values(run) if (run := run_of(path)) else read_toml(path)


def player_for(defaults: Defaults, spec: str, model: Evaluator | None = None) -> Player:
    """Builds an agent with some stored defaults.

    A `model` brings no settings of its own, so that all of a study's are rated by one search.
    """
    given = {"model": model.replace(searches="") if isinstance(model, Trained) else model}
    return defaults.applied_to(agent(spec, **given if model else {}))


def by_content(values: Mapping[str, Any], digests: Mapping[str, str]) -> dict[str, Any]:
    """Returns some values, with the hash of its content in place of each input's name."""

    def replaced(text: str) -> str:
        for name, digest in digests.items():
            text = re.sub(rf"(^|model=|; *){re.escape(name)}(?=$|[,:;])", rf"\g<1>{digest}", text)
        return text

    return {key: replaced(v) if isinstance(v, str) else v for key, v in values.items()}


def refuse_in_vain(keys: set[str], where: str = "") -> None:
    """Refuses keys that do nothing, since their results would pass for an experiment."""
    if keys:
        raise UsageError(f"{min(keys)} does nothing with the other settings{where}; leave it out")


def pop_section(values: dict[str, Any], name: str) -> dict[str, Any]:
    """Takes the keys `name.KEY` out of `values`, and returns them as KEY."""
    keys = [key for key in values if key.startswith(f"{name}.")]
    return {key.removeprefix(f"{name}."): values.pop(key) for key in keys}


def make_game(game: Any, settings: dict[str, Any]) -> Rules:
    """Builds the game from the value of the key `game`, and the keys under it."""
    if isinstance(game, str):
        return make(game, **settings)
    if not isinstance(game, Rules):
        raise UsageError(f'the config needs a game, such as game = "nogo", and has {game!r}')
    require_known("game setting", settings, keys_of(type(game)))
    return game.replace(**settings)


def default_folder(source: Source, overrides: Mapping[str, Any] | None) -> Path:
    """Returns `runs/NAME-KEY=VALUE-...`, with a hash where that had to be shortened or cleaned."""
    values = dotted(overrides or {})
    if isinstance(source, Mapping):
        values = dotted(source) | values
    texts = {
        key: spec_of(value) if isinstance(value, Rules) else value for key, value in values.items()
    }
    stem = "config" if isinstance(source, Mapping) else Path(source).stem
    name = "-".join([stem, *(f"{key}={texts[key]}" for key in sorted(texts))])
    safe = folder_name(name)
    return Path(
        "runs", name if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    )


def folder_name(text: str) -> str:
    """Shortens a name, and replaces any comma, @ or #, so that it can stand in a `model=`."""
    return re.sub(r"[^\w.=+-]", "_", text)[:_LONGEST_NAME]


def dotted(tables: Mapping[str, Any], defaults: Defaults = TODAY) -> dict[str, Any]:
    """Returns nested tables as dotted keys, with objects as the text or the keys that make them."""
    values: dict[str, Any] = {}
    for key, given in flatten(tables).items():
        value = defaults.applied_to(given) if isinstance(given, Frozen) else given
        if isinstance(value, Learner):
            _require_only_settings(value)
            values = {key: _text(key, type(value))} | values_of(value) | values
        elif _is_section(value):
            values = flatten(values_of(value), f"{key}.") | values
        else:
            values[key] = _text(key, value)
    return values


def key_index() -> dict[str, list[str]]:
    """Returns each built-in learner's keys, as `cli/keys.json` holds them."""
    return {name: ["game", *keys_of(RunConfig), *keys_of(cls)] for name, cls in LEARNERS.items()}


def _with_defaults(
    learner: type[Learner], values: dict[str, Any], defaults: Defaults
) -> dict[str, Any]:
    """Adds the stored defaults that are not today's, and translates any old names."""
    if kept := defaults.keys_for(learner):
        own = keys_with_own_defaults(learner, migrations.config(values, defaults.version))
        values = {key: kept[key] for key in kept if key not in own} | values
    return migrations.config(values, defaults.version)


def _like_initial_model(learner: type[Learner], values: dict[str, Any]) -> dict[str, Any]:
    """Returns the kind of the network that training starts from, as the default for its own."""
    model, name = None, values.get("initial_model")
    if name and isinstance(name, str) and "network" in field_types(learner):
        with contextlib.suppress(UsageError):  # which preparing the run reports
            model = load(name)
    network = getattr(getattr(model, "leader", model), "architecture", None)
    keys = ("kind", "value_pooling", "centred") if network else ()
    return {f"network.{key}": getattr(network, key) for key in keys}


def _sections(learner: Learner) -> dict[str, Pluggable]:
    """Returns the sections whose kind may be the user's own, by their dotted paths."""
    paths = (key.removesuffix(".kind") for key in values_of(learner) if key.endswith(".kind"))
    found = {path: operator.attrgetter(path)(learner) for path in paths}
    return {path: each for path, each in found.items() if isinstance(each, Pluggable)}


def _is_section(value: Any) -> bool:
    is_other = callable(value) or isinstance(value, Rules | Player)
    return isinstance(value, Pluggable) or (isinstance(value, Frozen) and not is_other)


def _text(key: str, value: Any) -> Any:
    name = key.removesuffix(".kind").rpartition(".")[2]
    if isinstance(value, os.PathLike):  # a path, or a run
        return name_of_path(value)
    if isinstance(value, Player) and name != "search":
        return spec_of_agent(value)
    is_code = callable(value) or isinstance(value, Player) or is_optimizer(value)
    if not is_code or isinstance(value, Evaluator):
        return value
    if name == "search":
        return format_spec(*Search._describe(value))
    known: dict[str, Any] = {"game": GAMES, "learner": LEARNERS, "network": NETWORKS}
    return format_spec(*describe(value, known.get(name, AGENTS)))


def _require_only_settings(learner: Learner) -> None:
    for name, hint in field_types(type(learner)).items():
        value = getattr(learner, name)
        is_key = is_setting(hint) or any(key.startswith(f"{name}.") for key in values_of(learner))
        if not is_key and value is not getattr(type(learner), name, None):
            raise UsageError(
                f"a config cannot hold {type(learner).__name__}'s {name}, which is no int, float, "
                "bool or str; make it in init or prepare, from settings that are"
            )
