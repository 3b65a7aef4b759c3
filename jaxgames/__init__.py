"""Board-game AI in JAX.

The names in `__all__` here and in `jaxgames.testing` are the public interface. Every other module
is private, and may change in any release.
"""

import jax

# Without this, JAX silently turns uint64 into uint32. It must come before any array is made.
jax.config.update("jax_enable_x64", True)

from jaxgames import testing
from jaxgames.agents.base import Agent, Decision
from jaxgames.arena.match import match
from jaxgames.arena.tournament import tournament
from jaxgames.bitboard import Bitboard
from jaxgames.core import Game
from jaxgames.errors import UsageError
from jaxgames.evaluators import Evaluator
from jaxgames.formats.checking import records
from jaxgames.formats.gtp_server import serve_gtp
from jaxgames.games import make
from jaxgames.learners.base import Learner
from jaxgames.networks.modules import Network
from jaxgames.reports.analyze import analyze
from jaxgames.runs.catalogue import agent
from jaxgames.runs.export import export
from jaxgames.runs.lessons import play
from jaxgames.runs.loop import train
from jaxgames.runs.snapshots import load
from jaxgames.solver.solve import NodeLimitError, accuracy, solve
from jaxgames.state import State
from jaxgames.studies.report import report
from jaxgames.studies.sweep import sweep

__all__ = [
    "Agent",
    "Bitboard",
    "Decision",
    "Evaluator",
    "Game",
    "Learner",
    "Network",
    "NodeLimitError",
    "State",
    "UsageError",
    "accuracy",
    "agent",
    "analyze",
    "export",
    "load",
    "make",
    "match",
    "play",
    "records",
    "report",
    "serve_gtp",
    "solve",
    "sweep",
    "testing",
    "tournament",
    "train",
]
