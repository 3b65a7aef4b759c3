"""Evaluators: each gives a position move logits and a value. Networks are in `networks`."""

from jaxgames.evaluators.base import Evaluator, Uniform, evaluate
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.evaluators.heuristic import Hashed, Heuristic
from jaxgames.evaluators.mix import Mix
from jaxgames.evaluators.patterns import Patterns
from jaxgames.evaluators.rollout import GuidedRollout, Rollout
from jaxgames.evaluators.table.table import Table, TableConfig
from jaxgames.evaluators.trained import Trained

__all__ = [
    "Evaluator",
    "GuidedRollout",
    "Hashed",
    "Heuristic",
    "Mix",
    "ModelBundle",
    "Patterns",
    "Rollout",
    "Table",
    "TableConfig",
    "Trained",
    "Uniform",
    "evaluate",
]
