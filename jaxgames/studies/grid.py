"""A sweep's grid: the values to try for each key, and any named arms."""

import itertools
import math
import re
from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.config.defaults import Defaults
from jaxgames.runs.config import dotted
from jaxgames.runs.presets import ARM

_MOST_CELLS = 10_000


class Combination(NamedTuple):
    """One value for each of the grid's keys, and one of its arms if it has any."""

    values: dict[str, Any]
    arm: str | None = None
    own: Mapping[str, Any] = {}  # the arm's settings

    @property
    def overrides(self) -> dict[str, Any]:
        """All that it changes in the config."""
        return {**self.own, **self.values}

    def shown(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Returns a cell's `values` with the arm's name in place of its settings."""
        named = {} if self.arm is None else {ARM: self.arm}
        return named | {key: value for key, value in values.items() if key not in self.own}


def expand(grid: Mapping[str, Any], defaults: Defaults) -> list[Combination]:
    """Lists every combination, with the seed slowest, so that a stopped sweep has whole rounds."""
    plain = dotted({key: grid[key] for key in grid if key != ARM}, defaults)
    axes = {key: _values(key, values) for key, values in plain.items()}
    arms = _arms(grid[ARM], axes.keys(), defaults) if ARM in grid else {None: {}}
    axes = {ARM: list(arms)} | axes
    if (count := math.prod(map(len, axes.values()))) > _MOST_CELLS:
        raise UsageError(f"the grid has {count:,} cells, and a sweep takes up to {_MOST_CELLS:,}")
    keys, combinations = sorted(axes, key=lambda key: key != "seed"), []
    for chosen in itertools.product(*(axes[key] for key in keys)):
        arm = (values := dict(zip(keys, chosen, strict=True))).pop(ARM)
        combinations.append(Combination(dotted(values, defaults), arm, arms[arm]))
    return combinations


def _arms(given: Any, swept: Set[str], defaults: Defaults) -> dict[Any, dict[str, Any]]:
    if not (
        isinstance(given, Mapping) and given and all(isinstance(x, Mapping) for x in given.values())
    ):
        raise UsageError(
            'arm should give each name its settings, as in {"arm": {"deep": {"network.blocks": 8}}}'
            ", or as a table [arm.deep] in a --grid file"
        )
    arms = {name: dotted(settings, defaults) for name, settings in given.items()}
    for name, settings in arms.items():
        if not (isinstance(name, str) and re.fullmatch(r"\S+", name)):
            raise UsageError(f"an arm's name should be one word, and not {name!r}")
        for key, value in settings.items():
            if key in swept or key == "seed":
                raise UsageError(f"the arm {name} sets {key}, which is for the grid to set")
            if isinstance(value, list):
                raise UsageError(f"the arm {name} should give {key} one value, and not a list")
    return arms


def _values(key: str, values: Any) -> list[Any]:
    listed = list(values) if isinstance(values, list | tuple | range | np.ndarray) else [values]
    if not listed:
        raise UsageError(f"{key} has no values")
    if any(isinstance(value, Mapping | list) for value in listed):
        raise UsageError(f"the values of {key} should be plain; give each key a list of its own")
    return listed
