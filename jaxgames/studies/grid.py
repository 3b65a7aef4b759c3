"""A sweep's grid: the values to try for each key."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.config.defaults import Defaults
from jaxgames.runs.config import dotted

_MOST_CELLS = 10_000


def expand(grid: Mapping[str, Any], defaults: Defaults) -> list[dict[str, Any]]:
    """Lists every combination, with the seed slowest, so that a stopped sweep has whole rounds."""
    axes = {key: _values(key, values) for key, values in dotted(grid, defaults).items()}
    if (count := math.prod(map(len, axes.values()))) > _MOST_CELLS:
        raise UsageError(f"the grid has {count:,} cells, and a sweep takes up to {_MOST_CELLS:,}")
    keys = sorted(axes, key=lambda key: key != "seed")
    combinations = itertools.product(*(axes[key] for key in keys))
    return [dotted(dict(zip(keys, values, strict=True)), defaults) for values in combinations]


def _values(key: str, values: Any) -> list[Any]:
    listed = list(values) if isinstance(values, list | tuple | range | np.ndarray) else [values]
    if not listed:
        raise UsageError(f"{key} has no values")
    if any(isinstance(value, Mapping | list) for value in listed):
        raise UsageError(f"the values of {key} should be plain; give each key a list of its own")
    return listed
