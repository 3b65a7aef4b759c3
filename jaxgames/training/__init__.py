"""The parts of a training loop: self-play, targets, a replay buffer, batches and updates.

All are pure, take and return pytrees, and may be called under `jit`. They follow their data: games
that `start` has spread over several devices are played, stored and learnt from on all of them.

Axis letters: T moves, B games or examples, A actions, P planes.
"""

from jaxgames.training.batch import Batch, make_batch
from jaxgames.training.dataset import GameDataset, split_games
from jaxgames.training.losses import policy_value_loss
from jaxgames.training.openings import sample_openings
from jaxgames.training.optimizer import Optimizer
from jaxgames.training.pool import Pool
from jaxgames.training.replay import Replay
from jaxgames.training.selfplay import Trajectory, game_metrics, self_play, start
from jaxgames.training.targets import (
    Examples,
    at_game_end,
    examples,
    fill_results,
    final_standing,
)
from jaxgames.training.unrolling import transitions, unrolled, unrolled_loss
from jaxgames.training.update import TrainState, gradient_step, mean_metrics
from jaxgames.training.validation import predict

__all__ = [
    "Batch",
    "Examples",
    "GameDataset",
    "Optimizer",
    "Pool",
    "Replay",
    "TrainState",
    "Trajectory",
    "at_game_end",
    "examples",
    "fill_results",
    "final_standing",
    "game_metrics",
    "gradient_step",
    "make_batch",
    "mean_metrics",
    "policy_value_loss",
    "predict",
    "sample_openings",
    "self_play",
    "split_games",
    "start",
    "transitions",
    "unrolled",
    "unrolled_loss",
]
