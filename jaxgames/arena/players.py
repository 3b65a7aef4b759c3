"""Agents by name, with their models loaded from runs."""

import os
import re
from collections.abc import Iterable
from typing import Any

from jaxgames.agents.alphabeta import AlphaBeta, Minimax
from jaxgames.agents.base import Agent
from jaxgames.agents.greedy import Greedy
from jaxgames.agents.monte_carlo import MonteCarlo
from jaxgames.agents.policy import Policy, Random
from jaxgames.agents.shortlist import Shortlist
from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.frozen import owner_of, with_origins
from jaxgames.config.settings import build, changed_values, find_class, keys_of
from jaxgames.config.specs import ENGINES, format_spec, parse_spec, require_known
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.evaluators.patterns import Patterns
from jaxgames.evaluators.table.table import Table
from jaxgames.evaluators.trained import Trained, bare
from jaxgames.models.loading import is_model, load, shipped_models
from jaxgames.protocols.engine import OutsideEngine
from jaxgames.protocols.gnubg import Gnubg
from jaxgames.protocols.gtp.engine import Engine
from jaxgames.protocols.uci.engine import UciEngine
from jaxgames.search.alphago import AlphaGo
from jaxgames.search.gumbel import Gumbel
from jaxgames.search.puct import Puct
from jaxgames.search.uct import Uct

Player = Agent | OutsideEngine

AGENTS: dict[str, type[Agent]] = {
    "random": Random,
    "mc": MonteCarlo,
    "minimax": Minimax,
    "alphabeta": AlphaBeta,
    "uct": Uct,
    "policy": Policy,
    "greedy": Greedy,
    "shortlist": Shortlist,
    "puct": Puct,
    "gumbel": Gumbel,
    "alphago": AlphaGo,
}
_ENGINES = dict(zip(ENGINES, (Engine, UciEngine, Gnubg), strict=True))
_NEED_A_MODEL = (Policy, Shortlist, Puct, Gumbel, AlphaGo)
_USUAL_AGENTS = {ModelBundle: "alphago", Patterns: "alphabeta", Table: "greedy"}
# Two models that meet under one search's name must meet at one cost.
_BUDGETS = (
    "simulations",
    "depth",
    "deepening",
    "quiescence",
    "solve_empties",
    "futility",
    "max_nodes",
    "playouts",
    "budget",
    "length",
)


def agent(spec: Any, **settings: Any) -> Any:
    """Builds an agent by name: `agent("gumbel:simulations=64", model="nogo9")`.

    A setting that is not given is the one that the model's file carries for that kind of search,
    and otherwise the default. A budget, such as `simulations`, is never taken from the file.

    Args:
        spec: `name:key=value,...`. The name is `random`, `mc`, `minimax`, `alphabeta`, `uct`,
            `policy`, `greedy`, `shortlist`, `puct`, `gumbel` or `alphago`, or the import path of an
            `Agent`. `gtp:COMMAND LINE`, `uci:COMMAND LINE` and `gnubg:plies=N` name outside
            engines. A model, or whatever `load` takes, in place of the name means the search that
            its file recommends, with its budget.
        **settings: More of its fields. `model` is any evaluator or whatever `load` takes, and
            `network` goes to `load`.

    Returns:
        An `Agent`, or an outside engine, which can play matches but has no `act`.
    """
    if not isinstance(spec, str):
        return _recommended(spec, settings)
    if (protocol := spec.partition(":")[0]) in _ENGINES:
        require_known(f"{protocol} setting", settings, keys_of(OutsideEngine))
        return build(_ENGINES[protocol], {"command": spec.partition(":")[2], **settings})
    if spec.partition(":")[0].strip() not in AGENTS:
        # A path may hold a colon, so the settings are what follows the last.
        name, _, pairs = spec.rpartition(":")
        if name and "=" in pairs and is_model(name):
            return _recommended(name, parse_spec(f":{pairs}")[1] | settings)
        if is_model(spec) or "/" in spec.partition(":")[0] or re.fullmatch(r"[^=]*\.npz", spec):
            return _recommended(spec, settings)
    name, written = parse_spec(spec)
    if name not in AGENTS and "." not in name:
        raise unknown("agent", name, [*AGENTS, *shipped_models()])
    cls = find_class("agent", name, AGENTS, Agent)
    settings = written | settings
    keys = [] if cls is Random else ["model", "network", *keys_of(cls)]
    require_known(f"{name} setting", settings, keys)
    if (model := _model(settings.pop("model", None), settings.pop("network", None))) is not None:
        settings["evaluator"] = model
    elif cls in _NEED_A_MODEL:
        raise UsageError(f"{name} needs a model, as in {name}:model=runs/nogo")
    carried = _carried(cls, model)
    found = dict.fromkeys(carried, "model") | dict.fromkeys(settings, "caller")
    return with_origins(build(cls, carried | settings), found)


def untied(player: Any) -> Player:
    """Returns a player without what its model says of itself, for which JAX would compile anew."""
    if isinstance(model := getattr(player, "evaluator", None), Trained):
        player = player.replace(evaluator=bare(model))
    return player


def searches_for(specs: Iterable[str]) -> str:
    """Makes a model's `searches` from agents' names: the first of each kind that it may hold."""
    kept: dict[str, str] = {}
    for spec in specs:
        if spec.partition(":")[0].strip() in AGENTS and _is_search(*parse_spec(spec)):
            kept.setdefault(parse_spec(spec)[0], format_spec(*parse_spec(spec)))
    return " ".join(kept.values())


def _model(model: Any, network: Any) -> Evaluator | None:
    if isinstance(model, str | os.PathLike):
        model = load(model, network=network)
    if not isinstance(model, Evaluator | None):
        raise UsageError(f"model should be a run folder or an Evaluator, not {model!r}")
    return model


def _recommended(source: Any, settings: dict[str, Any]) -> Agent:
    """Builds the agent that a model's name alone stands for."""
    if "model" in settings:
        raise UsageError(f"{source} is a model already; name a search, such as gumbel, for another")
    model = _model(source, settings.pop("network", None))
    if searches := _searches(model):
        name, recommended = searches[0]
        return agent(name, **recommended | settings, model=model)
    usual = (name for cls, name in _USUAL_AGENTS.items() if isinstance(model, cls))
    return agent(next(usual, "gumbel"), **settings, model=model)


def _searches(model: Any) -> list[tuple[str, dict[str, Any]]]:
    searches = [parse_spec(spec) for spec in getattr(model, "searches", "").split()]
    for name, settings in searches:
        if not _is_search(name, settings):  # a file never causes an import
            raise UsageError(
                f"the model recommends {format_spec(name, settings)}, no search of ours"
            )
    return searches


def _is_search(name: str, settings: dict[str, Any]) -> bool:
    return name in AGENTS and name != "random" and settings.keys() <= set(keys_of(AGENTS[name]))


def _carried(cls: type[Agent], model: Any) -> dict[str, Any]:
    """Returns a model's settings for an agent's kind, less any that a user's subclass has set."""
    ours = next((base for base in cls.__mro__ if base in AGENTS.values()), None)
    settings = next((each for name, each in _searches(model) if AGENTS[name] is ours), {})
    return {k: v for k, v in settings.items() if k not in _BUDGETS and owner_of(cls, k)}


def spec_of_agent(player: Player) -> str:
    """Returns the text from which `agent` builds this one, which a config can store."""
    if isinstance(player, OutsideEngine):
        return f"{player.example.partition(':')[0]}:{player.command}"
    cls = type(player)
    if player.evaluator is not cls.evaluator:
        raise UsageError(
            "a config cannot store an evaluator; name the agent as text, with model=FOLDER"
        )
    name = next(
        (name for name in AGENTS if AGENTS[name] is cls), f"{cls.__module__}.{cls.__qualname__}"
    )
    return format_spec(name, changed_values(player))
