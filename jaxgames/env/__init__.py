"""The games behind pgx's interface, so that a script for pgx moves over by changing its import."""

from jaxgames.env.environment import Env, State
from jaxgames.env.registry import available_envs, make

__all__ = ["Env", "State", "available_envs", "make"]
