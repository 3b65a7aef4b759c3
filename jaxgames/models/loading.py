"""Finds the model that a name means: a run's snapshot, a file, or one that is shipped."""

import os
import warnings
from pathlib import Path
from typing import Any

from jaxgames.base.errors import DamagedError, UsageError
from jaxgames.core.game import Game
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.models.storage import read_model, save_model

_SHIPPED = Path(__file__).parent


def shipped_models() -> dict[str, Path]:
    """Those that come with the package, by name."""
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.npz"))}


def is_shipped(source: str | os.PathLike[str]) -> bool:
    """Whether a name means a shipped model, with no file or run of that name to come first."""
    path = Path(source)
    return str(source) in shipped_models() and not (path.is_file() or snapshots_of(path))


def run_and_iteration(path: Path) -> tuple[Path, int | None]:
    """The parts of `FOLDER@ITERATION`, unless something is really named so."""
    folder, at, iteration = str(path).rpartition("@")
    is_whole = path.exists() or not (at and iteration.isdecimal())
    return (path, None) if is_whole else (Path(folder), int(iteration))


def snapshots_of(run: Path) -> dict[int, Path]:
    """A run's snapshots by iteration, oldest first."""
    paths = (path for path in (run / "snapshots").glob("*.npz") if path.stem.isdecimal())
    return dict(sorted((int(path.stem), path) for path in paths))


def save_snapshot(run: Path, iteration: int, game: Game, model: Evaluator) -> None:
    """Writes `snapshots/ITERATION.npz`."""
    save_model(run / "snapshots" / f"{iteration:06d}.npz", game, model)


def load(source: str | os.PathLike[str], *, network: Any = None, trust: bool = False) -> Any:
    """Opens a stored model. Unless it is trusted, nothing that its file names is imported.

    Args:
        source: A run's folder, for its newest snapshot; `FOLDER@ITERATION`; a model's file; or a
            shipped model's name. `#PART` at the end picks one network of an AlphaGo run, such as
            `#reinforce`.
        network: For a model of your own module or `Evaluator`: its class or its import path. If
            the module was given as an nnx object, or has fields that a config cannot hold, the
            module itself.
        trust: Whether to import the paths that the file names, in place of `network`.

    Returns:
        An evaluator: a `networks.Model`, or an `evaluators.Table` or `ModelBundle`, or your own.
    """
    path = Path(source).expanduser()
    whole, _, part = str(path).rpartition("#")
    if whole and part.isalpha() and not path.exists():
        bundle = load(whole, network=network, trust=trust)
        if not isinstance(bundle, ModelBundle):
            raise UsageError(f"{whole} is a single model, so it has no part {part!r}")
        return bundle.member(part)
    if is_shipped(source):
        return read_model(shipped_models()[str(source)], network, trust)
    if path.is_file():
        return read_model(path, network, trust)
    folder, iteration = run_and_iteration(path)
    found = snapshots_of(folder)
    if not found:
        missing = (
            f"there is no such run folder; the shipped models are {', '.join(shipped_models())}"
        )
        reason = "it holds no snapshots" if folder.is_dir() else missing
        raise UsageError(f"cannot load a model from {folder}: {reason}")
    if iteration is not None:
        if iteration not in found:
            kept = ", ".join(map(str, found))
            raise UsageError(f"{folder} has no snapshot of iteration {iteration}; it has {kept}")
        return read_model(found[iteration], network, trust)
    oldest, *newer = found.values()
    for path in reversed(newer):
        try:
            return read_model(path, network, trust)
        except DamagedError as error:
            warnings.warn(f"{error}; falling back to the one before", stacklevel=2)
    return read_model(oldest, network, trust)
