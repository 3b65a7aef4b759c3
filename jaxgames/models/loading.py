"""Finds the model that a name means: a run's snapshot, a file, or one that is shipped."""

import contextlib
import os
import warnings
from pathlib import Path
from typing import Any

from jaxgames.base import inputs
from jaxgames.base.errors import DamagedError, UsageError, unknown
from jaxgames.core.rules import Rules
from jaxgames.core.words import content_digest
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.models.storage import read_model, save_model

SHIPPED = "shipped:"  # before a shipped model's name, where a local one has it too

_FOLDER = Path(__file__).parent


def shipped_models() -> dict[str, Path]:
    """Returns the files of the models that come with the package, by name."""
    return {path.stem: path for path in sorted(_FOLDER.glob("*.npz"))}


def shipped_path(source: str | os.PathLike[str]) -> Path | None:
    """Returns the file of the shipped model that a text names, or None if it names none."""
    if not isinstance(source, str):
        return None
    name = source.removeprefix(SHIPPED)
    if name != source and name not in shipped_models():
        raise unknown("shipped model", name, shipped_models())
    if name == source and name in shipped_models() and _is_stored(Path(name)):
        raise UsageError(
            f"{name} is both a shipped model and one in the working folder; "
            f"write {SHIPPED}{name} for ours, or ./{name} for yours"
        )
    return shipped_models().get(name)


def name_of_path(path: os.PathLike[str]) -> str:
    """Returns a text for a model's path that cannot be taken for a shipped model's name."""
    text = os.fspath(path)
    return f"./{text}" if text.partition("#")[0] in shipped_models() else text


def is_model(name: str) -> bool:
    """Tells whether a text names something that `load` may open."""
    whole, _, part = name.rpartition("#")
    names = [name, whole] if part.isalpha() else [name]
    return any(shipped_path(n) or _is_stored(inputs.find(n, _is_stored)) for n in names if n)


def run_and_iteration(path: Path) -> tuple[Path, int | None]:
    """Returns the parts of `FOLDER@ITERATION`, unless something is really named so."""
    folder, at, iteration = str(path).rpartition("@")
    is_whole = path.exists() or not (at and iteration.isdecimal())
    return (path, None) if is_whole else (Path(folder), int(iteration))


def snapshots_of(run: Path) -> dict[int, Path]:
    """Returns a run's snapshots by iteration, oldest first."""
    paths = (path for path in (run / "snapshots").glob("*.npz") if path.stem.isdecimal())
    return dict(sorted((int(path.stem), path) for path in paths))


def save_snapshot(run: Path, iteration: int, game: Rules, model: Evaluator) -> None:
    """Writes `snapshots/ITERATION.npz`."""
    save_model(run / "snapshots" / f"{iteration:06d}.npz", game, model)


def load(source: str | os.PathLike[str], *, network: Any = None, trust: bool = False) -> Any:
    """Opens a stored model. Unless it is trusted, nothing that its file names is imported.

    Args:
        source: A run's folder, for its newest snapshot; `FOLDER@ITERATION`; a model's file; or a
            shipped model's name, which may be written `shipped:NAME`. `#PART` at the end picks one
            network of an AlphaGo run, such as `#reinforce`.
        network: For a model of your own module or `Evaluator`: its class or its import path. If
            the module was given as an nnx object, or has fields that a config cannot hold, the
            module itself.
        trust: Whether to import the paths that the file names, in place of `network`.

    Returns:
        An evaluator: a `networks.Model`, or an `evaluators.Table` or `ModelBundle`, or your own.
    """
    name = source if isinstance(source, str) else name_of_path(source)
    model = _load(name, network, trust)
    inputs.note(name, lambda: content_digest((model, getattr(model, "searches", ""))))
    return model


def _is_stored(path: Path) -> bool:
    with contextlib.suppress(OSError):  # a name that is too long
        return path.is_file() or bool(snapshots_of(run_and_iteration(path)[0]))
    return False


def _load(name: str, network: Any, trust: bool) -> Any:
    whole, _, part = name.rpartition("#")
    if whole and part.isalpha() and not inputs.find(name).exists():
        bundle = _load(whole, network, trust)
        if not isinstance(bundle, ModelBundle):
            raise UsageError(f"{whole} is a single model, so it has no part {part!r}")
        return bundle.member(part)
    path = shipped_path(name) or inputs.find(name, _is_stored)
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
