"""Checks for those who write their own game, evaluator, agent or learner."""

from jaxgames.testing.parts import check_agent, check_evaluator, check_learner
from jaxgames.testing.rules import check_game

__all__ = ["check_agent", "check_evaluator", "check_game", "check_learner"]
