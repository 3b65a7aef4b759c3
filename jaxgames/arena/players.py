"""Agents by name, with their models loaded from runs."""

import os
from typing import Any

from jaxgames.agents.alphabeta import AlphaBeta, Minimax
from jaxgames.agents.base import Agent
from jaxgames.agents.greedy import Greedy
from jaxgames.agents.monte_carlo import MonteCarlo
from jaxgames.agents.policy import Policy, Random
from jaxgames.agents.shortlist import Shortlist
from jaxgames.base.errors import UsageError
from jaxgames.base.settings import build, changed_values, find_class, keys_of
from jaxgames.base.specs import format_spec, parse_spec, require_known
from jaxgames.evaluators.base import Evaluator
from jaxgames.gtp.engine import Engine
from jaxgames.models.loading import load
from jaxgames.search.alphago import AlphaGo
from jaxgames.search.gumbel import Gumbel
from jaxgames.search.puct import Puct
from jaxgames.search.uct import Uct

Player = Agent | Engine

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
_NEED_A_MODEL = (Policy, Shortlist, Puct, Gumbel, AlphaGo)


def agent(spec: str, **settings: Any) -> Any:
    """Builds an agent by name: `agent("gumbel:simulations=64", model="nogo9")`.

    Args:
        spec: `name:key=value,...`. The name is `random`, `mc`, `minimax`, `alphabeta`, `uct`,
            `policy`, `greedy`, `shortlist`, `puct`, `gumbel` or `alphago`, or the import path of an
            `Agent`. `gtp:COMMAND LINE` names an outside engine.
        **settings: More of its fields. `model` is any evaluator or whatever `load` takes, and
            `network` goes to `load`.

    Returns:
        An `Agent`, or an outside engine, which can play matches but has no `act`.
    """
    if spec.partition(":")[0] == "gtp":
        require_known("gtp setting", settings, keys_of(Engine))
        return build(Engine, {"command": spec.partition(":")[2], **settings})
    name, written = parse_spec(spec)
    cls = find_class("agent", name, AGENTS, Agent)
    settings = written | settings
    keys = [] if cls is Random else ["model", "network", *keys_of(cls)]
    require_known(f"{name} setting", settings, keys)
    model, network = settings.pop("model", None), settings.pop("network", None)
    if isinstance(model, str | os.PathLike):
        model = load(model, network=network)
    if isinstance(model, Evaluator):
        settings["evaluator"] = model
    elif model is not None:
        raise UsageError(f"model should be a run folder or an Evaluator, not {model!r}")
    elif cls in _NEED_A_MODEL:
        raise UsageError(f"{name} needs a model, as in {name}:model=runs/nogo")
    return build(cls, settings)


def spec_of_agent(player: Agent | Engine) -> str:
    """The text from which `agent` builds this one, which a config can store."""
    if isinstance(player, Engine):
        return f"gtp:{player.command}"
    cls = type(player)
    if player.evaluator is not cls.evaluator:
        raise UsageError(
            "a config cannot store an evaluator; name the agent as text, with model=FOLDER"
        )
    name = next(
        (name for name in AGENTS if AGENTS[name] is cls), f"{cls.__module__}.{cls.__qualname__}"
    )
    return format_spec(name, changed_values(player))


def is_built_in(spec: str) -> bool:
    """Whether `agent` would build this without importing a path or starting a program."""
    name, settings = parse_spec(spec) if not spec.startswith("gtp:") else ("", {})
    return name in AGENTS and "network" not in settings
