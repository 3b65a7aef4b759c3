"""The models and the records that some work reads: where they are, and what they held."""

import contextlib
import contextvars
import dataclasses
import os
from collections.abc import Callable, Iterator
from pathlib import Path


@dataclasses.dataclass
class Inputs:
    """What has been read inside `reading`.

    Attributes:
        earlier_folder: The working folder in which the work began, if it is known.
        folder: The working folder in which its relative paths were found, if it has any.
        digests: A hash of each input's content, by the name that it was asked for.
    """

    earlier_folder: Path | None
    folder: Path | None = None
    digests: dict[str, str] = dataclasses.field(default_factory=dict)


_current: contextvars.ContextVar[Inputs | None] = contextvars.ContextVar("inputs", default=None)


@contextlib.contextmanager
def reading(earlier_folder: Path | None) -> Iterator[Inputs]:
    """Collects what is read in the context, in which `find` also looks in an earlier folder."""
    token = _current.set(inputs := Inputs(earlier_folder))
    try:
        yield inputs
    finally:
        _current.reset(token)


def find(name: str | os.PathLike[str], exists: Callable[[Path], bool] = Path.exists) -> Path:
    """Returns an input's path: in the working folder, or else in the one where the work began."""
    path, inputs = Path(name).expanduser(), _current.get()
    if inputs is None or path.is_absolute():
        return path
    if exists(path):
        inputs.folder = inputs.folder or Path.cwd()
    elif inputs.earlier_folder and exists(inputs.earlier_folder / path):
        inputs.folder = inputs.earlier_folder
        return inputs.earlier_folder / path
    return path


def note(name: str, digest: Callable[[], str]) -> None:
    """Records the hash of an input's content, if anything is collecting them."""
    if inputs := _current.get():
        inputs.digests[name] = digest()
