"""What some work depended on besides its settings, so that a change never passes unnoticed.

That is the user's own code, known by its source and by what JAX traces from it, and the models and
records that it read, known by their content. Only hashes are stored.
"""

import contextlib
import dataclasses
import hashlib
import json
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self, get_args

from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.files import write_json
from jaxgames.storage.definitions import Source, sources_of
from jaxgames.storage.traces import Tracer, cached_apart, environment

OnChange = Literal["refuse", "continue", "restart"]
History = Sequence[dict[str, Any]]  # what a file holds under `code`: each version, oldest first


@dataclasses.dataclass(frozen=True)
class Provenance:
    """One version of all that. With no sources and no inputs, the settings decide everything.

    Attributes:
        sources: The user's definitions, by their import paths.
        traces: The hash of each part's traced program.
        inputs: The hash of each model and each set of records, by its name.
        environment: The versions and the width that the traces hold for.
    """

    sources: dict[str, Source] = dataclasses.field(default_factory=dict)
    traces: dict[str, str] = dataclasses.field(default_factory=dict)
    inputs: dict[str, str] = dataclasses.field(default_factory=dict)
    environment: str = ""

    @classmethod
    def of(
        cls, part: str, things: Any, tracer: Tracer, function: Callable[..., Any], *arguments: Any
    ) -> Self:
        """Describes one `part` of the work, which `things` define and `function` runs."""
        if not (sources := sources_of(things)):
            return cls()
        if (digest := tracer.digest(function, *arguments)) is None:
            return cls(sources_of(things, with_variables=True))
        return cls(sources, {part: digest}, environment=environment())

    def __or__(self, other: Self) -> Self:
        return type(self)(
            self.sources | other.sources,
            self.traces | other.traces,
            self.inputs | other.inputs,
            self.environment or other.environment,
        )

    def changes(self, history: History) -> list[str]:
        """Names the files and the inputs that differ from those that some stored work used last."""
        last = history[-1] if history else {"sources": {}, "inputs": {}}
        changed = {
            source.path
            for name, source in self.sources.items()
            if last["sources"].get(name, source._asdict())["sha256"] != source.sha256
        }
        # An upgrade changes a trace, and is no edit.
        alike = [each["traces"] for each in history if each["environment"] == self.environment]
        if not changed and alike and _differing(alike[-1], self.traces):
            paths = ", ".join(sorted({source.path for source in self.sources.values()}))
            changed = {f"a value or a function that {paths} uses"}
        return sorted(changed | _differing(last["inputs"], self.inputs))

    def is_in(self, history: History) -> bool:
        """Tells whether a history holds all that a later change would be compared with."""
        return (
            bool(history)
            and self.inputs.keys() <= history[-1]["inputs"].keys()
            and self.sources.keys() <= history[-1]["sources"].keys()
            and (not self.traces or any(x["environment"] == self.environment for x in history))
        )

    def added_to(self, history: History, **more: Any) -> list[dict[str, Any]]:
        """Returns a history that ends with this version, and the git commit of its folder."""
        folders = (Path(source.path).parent for source in self.sources.values())
        commit, changes = _commit(next(folders, Path())), self.changes(history)
        if self.is_in(history) and not changes and history[-1]["commit"] == commit:
            return list(history)
        sources = {name: source._asdict() for name, source in self.sources.items()}
        record = vars(self) | {"sources": sources, "commit": commit, "changed": changes}
        return [*history, record | more]

    def catch_up(self, file: Path, history: History) -> None:
        """Adds this version to finished work that it agrees with, as is needed after an upgrade."""
        if (self.sources or self.inputs) and not (self.is_in(history) or self.changes(history)):
            write_json(file, json.loads(file.read_bytes()) | {"code": self.added_to(history)})

    def digest(self) -> str:
        """Returns ten hex digits that stand for the code."""
        hashes = [source.sha256 for source in self.sources.values()], self.traces
        return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()[:10]

    def running(self) -> contextlib.AbstractContextManager[Any]:
        """Makes a context in which JAX runs this version, and no trace of an earlier one."""
        return cached_apart(self.digest()) if self.sources else contextlib.nullcontext()


def require_choice(on_change: OnChange, changed: list[str], what: str) -> None:
    """Refuses to go on with `changed` code or inputs, until the user has said how."""
    if on_change not in get_args(OnChange):
        raise unknown("changed_code", on_change, get_args(OnChange))
    if changed and on_change == "refuse":
        raise UsageError(
            f"{', '.join(changed)} changed since {what} ran it\n"
            "Add --changed-code continue to keep that work, or --changed-code restart to set it "
            "aside and do it again; from Python, changed_code=."
        )


def _differing(before: dict[str, str], now: dict[str, str]) -> set[str]:
    return {name for name in now if before.get(name, now[name]) != now[name]}


def _commit(folder: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.check_output(
            command, cwd=folder, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None
