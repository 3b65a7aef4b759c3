"""Writes a report's files, in a folder that may hold the user's own as well."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from jaxgames.base.errors import UsageError
from jaxgames.base.files import read_versioned, set_aside, write_atomically, write_json
from jaxgames.storage import migrations

FORMAT, VERSION = "jaxgames-report", 1
LISTING = "report.json"


def replace_report(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes some files by name, and removes those of the last report that are not among them.

    A file is the last report's only if its content is still what that wrote.
    """
    is_listed = (folder / LISTING).exists()
    listed = read_versioned(folder / LISTING, FORMAT, VERSION)["files"] if is_listed else {}
    present = {path.name: path for path in folder.glob("*") if path.name in {*files, *listed}}
    ours = {name for name, path in present.items() if _digest_of(path) in listed.get(name, ())}
    if others := sorted(files.keys() & (present.keys() - ours)):
        if is_listed or not migrations.is_report(folder):
            raise UsageError(
                f"the report would replace {', '.join(others)} in {folder}, which it did not "
                "write as they are; move them, or give another --out"
            )
        for name in sorted(others, key="index.html".__eq__):  # by which such a folder is known
            set_aside(folder / name, folder / "old")
    digests = {name: [_digest(content)] for name, content in files.items()}
    # Both versions are listed meanwhile, so that a kill leaves none that seems to be the user's.
    _list(folder, digests | {name: [*listed[name], *digests.get(name, ())] for name in ours})
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in ours - files.keys():
        (folder / name).unlink()
    _list(folder, digests)


def _list(folder: Path, digests: dict[str, list[str]]) -> None:
    write_json(folder / LISTING, {"format": FORMAT, "version": VERSION, "files": digests})


def _digest_of(path: Path) -> str | None:
    return _digest(path.read_bytes()) if path.is_file() else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
