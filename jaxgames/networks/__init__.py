"""Any Flax module as an evaluator, and the built-in modules."""

from jaxgames.networks.architecture import Architecture
from jaxgames.networks.isotropic import Isotropic
from jaxgames.networks.model import Model, build
from jaxgames.networks.modules import (
    AlphaGo,
    Lookup,
    Network,
    Paper,
    Perceptron,
    Residual,
)
from jaxgames.networks.muzero import Inference, MuZero
from jaxgames.networks.normalised import BatchNorm, Tuples
from jaxgames.networks.outputs import Outputs

__all__ = [
    "AlphaGo",
    "Architecture",
    "BatchNorm",
    "Inference",
    "Isotropic",
    "Lookup",
    "Model",
    "MuZero",
    "Network",
    "Outputs",
    "Paper",
    "Perceptron",
    "Residual",
    "Tuples",
    "build",
]
