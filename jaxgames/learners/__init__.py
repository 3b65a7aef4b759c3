"""The methods that `jaxgames.train` runs, as classes to use, compose and subclass."""

from jaxgames.learners.alphago.pipeline import Pipeline
from jaxgames.learners.alphazero import AlphaZero
from jaxgames.learners.base import Learner, Loader
from jaxgames.learners.fitted_patterns import FittedPatterns
from jaxgames.learners.klent import Klent
from jaxgames.learners.muzero import MuZero
from jaxgames.learners.opponents import Opponents
from jaxgames.learners.reanalysis import Reanalysis
from jaxgames.learners.search_config import Search
from jaxgames.learners.sections import Loss, SelfPlay, Targets
from jaxgames.learners.self_play import AlphaZeroState
from jaxgames.learners.shortlist import PlayoutLearner
from jaxgames.learners.supervised import Supervised
from jaxgames.learners.td_network import NetworkTD
from jaxgames.learners.td_patterns import PatternTD
from jaxgames.learners.td_table import TableTD

__all__ = [
    "AlphaZero",
    "AlphaZeroState",
    "FittedPatterns",
    "Klent",
    "Learner",
    "Loader",
    "Loss",
    "MuZero",
    "NetworkTD",
    "Opponents",
    "PatternTD",
    "Pipeline",
    "PlayoutLearner",
    "Reanalysis",
    "Search",
    "SelfPlay",
    "Supervised",
    "TableTD",
    "Targets",
]
