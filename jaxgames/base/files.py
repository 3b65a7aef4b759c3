"""Files and folders that lose nothing to a kill, a full disk, another process or a wrong path."""

import contextlib
import errno
import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock

from jaxgames.base.errors import DamagedError, UsageError

PARTIAL = ".partial"
LOCK = ".lock"


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replaces a file's content in one step."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        flush(partial)
        partial.replace(path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def require_replaceable(path: Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    """Refuses to write over a file, unless it is an earlier one of the `kind` being written."""
    if path.is_file() and path.stat().st_size and not is_ours(path):
        raise UsageError(f"{path} exists, and is not {kind} of ours; move it, or name another file")


def flush(path: Path) -> None:
    """Waits until a file is on the disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def require_space(folder: Path, size: int) -> None:
    """Raises OSError unless a file of `size` bytes fits, quotas included."""
    if hasattr(os, "posix_fallocate"):
        with tempfile.TemporaryFile(dir=folder) as probe:
            try:
                os.posix_fallocate(probe.fileno(), 0, size)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):  # not every system can tell
                    raise


def set_aside(path: Path, under: Path | None = None) -> Path:
    """Renames a file or a folder to the next free `NAME.old-N`, beside it or `under` a folder."""
    (folder := under or path.parent).mkdir(parents=True, exist_ok=True)
    places = (folder / f"{path.name}.old-{number}" for number in itertools.count(1))
    return path.rename(next(place for place in places if not place.exists()))


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes a folder, and refuses it if another process or thread holds it."""
    lock = filelock.FileLock(folder / LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise UsageError(f"{folder} is in use by another process") from None
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def own_folder(folder: Path, marker: str, name: str, version: int) -> Iterator[dict[str, Any]]:
    """Locks a folder that is empty, or that a `marker` file shows to be of our format.

    Yields the marker's content. In a new folder, the caller writes that before anything else.
    """
    check_folder(folder, marker, name, version)  # before the lock, which is a file in the folder
    with locked(folder):
        yield check_folder(folder, marker, name, version)


def check_folder(folder: Path, marker: str, name: str, version: int) -> dict[str, Any]:
    """Returns or raises what `own_folder` would. A marker that was cut short counts as new."""
    new = {"format": name, "version": version}
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, not a folder")
    if {path.name for path in folder.glob("*")} <= {LOCK, marker + PARTIAL}:
        return new
    if not (folder / marker).exists():
        raise UsageError(f"{folder} is not empty, and is not a {name} folder; give another --out")
    try:
        return read_versioned(folder / marker, name, version)
    except DamagedError:
        start = json.dumps({"format": name}, indent=2).removesuffix("\n}").encode()
        if not start.startswith((folder / marker).read_bytes()[: len(start)].rstrip(b"\0")):
            raise
        return new


def write_json(path: Path, content: Any) -> None:
    """Replaces a JSON file's content in one step."""
    write_atomically(path, json.dumps(content, indent=2) + "\n")


def read_versioned(path: Path, name: str, version: int) -> dict[str, Any]:
    """Reads a JSON file of the named format."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise DamagedError(f"{path} is damaged, or is not a {name} file") from None
    require_format(content, path, name, version)
    return content


def require_format(header: Any, path: Path, name: str, version: int) -> None:
    """Refuses a file's header unless it is of the named format, in a version that can be read."""
    if not isinstance(header, dict) or header.get("format") != name:
        raise UsageError(f"{path} is not a {name} file")
    if header.get("version") not in range(1, version + 1):
        raise UsageError(
            f"{path} has format version {header.get('version')!r}, and this jaxgames reads "
            f"up to {version}; upgrade jaxgames"
        )
