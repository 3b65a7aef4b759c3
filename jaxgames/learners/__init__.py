"""The methods that `jaxgames.train` runs, as classes to use, compose and subclass."""

from jaxgames.learners.alphago.pipeline import Pipeline
from jaxgames.learners.alphazero import AlphaZero, AlphaZeroState
from jaxgames.learners.base import Learner, Loader
from jaxgames.learners.search_config import Search
from jaxgames.learners.sections import Loss, SelfPlay, Targets
from jaxgames.learners.shortlist import PlayoutLearner
from jaxgames.learners.supervised import Supervised
from jaxgames.learners.td_network import NetworkTD
from jaxgames.learners.td_table import TableTD

__all__ = [
    "AlphaZero",
    "AlphaZeroState",
    "Learner",
    "Loader",
    "Loss",
    "NetworkTD",
    "Pipeline",
    "PlayoutLearner",
    "Search",
    "SelfPlay",
    "Supervised",
    "TableTD",
    "Targets",
]
