"""The games behind pgx's interface, so that a script for pgx moves over by changing its import."""

import importlib.metadata

from jaxgames.env.environment import Env, State
from jaxgames.env.registry import EnvId, available_envs, make, make_baseline_model

__all__ = ["Env", "EnvId", "State", "available_envs", "make", "make_baseline_model"]
__version__ = importlib.metadata.version("jaxgames")
