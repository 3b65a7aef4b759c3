"""Board-game AI in JAX.

The names in `__all__` here and in `jaxgames.testing` are the public interface. Every other module
is private, and may change in any release.
"""

import jax

# Without this, JAX silently turns uint64 into uint32. It must come before any array is made.
jax.config.update("jax_enable_x64", True)

from jaxgames import testing
from jaxgames.agents.base import Agent
from jaxgames.analysis.analyze import analyze
from jaxgames.arena.match import match
from jaxgames.arena.play import play
from jaxgames.arena.players import agent
from jaxgames.arena.tournament import tournament
from jaxgames.base.errors import UsageError
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.decision import Decision
from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.evaluators.base import Evaluator
from jaxgames.formats.checking import records
from jaxgames.games.registry import make
from jaxgames.gtp.server import serve_gtp
from jaxgames.learners.base import Learner
from jaxgames.models.loading import load
from jaxgames.networks.modules import Network
from jaxgames.runs.export import export
from jaxgames.runs.loop import train
from jaxgames.solver.solve import NodeLimitError, accuracy, solve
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
