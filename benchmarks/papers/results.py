"""A table as it is stored, with all that it takes to measure it again."""

import dataclasses
import functools
import json
import subprocess
from pathlib import Path
from typing import Self

from benchmarks.papers.table import Table
from jaxgames import UsageError, machine

FORMAT, VERSION = "jaxgames-table", 1
ROOT = Path(__file__).parents[2]
RECORDED, PAGE = ROOT / "benchmarks/results/papers", ROOT / "docs/papers.md"
GENERATED = "<!-- From here on, --record writes this page from benchmarks/results/papers. -->"


@dataclasses.dataclass(frozen=True)
class Result:
    """A table that was resumed may have several commits and machines."""

    table: Table
    command: str
    seed: int
    commits: list[str]
    hardware: list[str]

    @classmethod
    def load(cls, path: Path) -> Self:
        """What `save` wrote."""
        saved = json.loads(path.read_bytes())
        if (saved.get("format"), saved.get("version")) != (FORMAT, VERSION):
            raise UsageError(f"{path} is not a {FORMAT} file of version {VERSION}")
        values = {field.name: saved[field.name] for field in dataclasses.fields(cls)}
        return cls(**values | {"table": Table.from_json(saved["table"])})

    def save(self, path: Path) -> None:
        """As JSON."""
        values = {"format": FORMAT, "version": VERSION, **vars(self), "table": self.table.to_json()}
        write(path, json.dumps(values, indent=2) + "\n")

    def __str__(self) -> str:
        return (
            f"{self.table}\n- From `{self.command}`, with seed {self.seed}, "
            f"at commit {' and '.join(self.commits)}, on {' and '.join(self.hardware)}."
        )


def sign_in(folder: Path) -> tuple[list[str], list[str]]:
    """Every commit and machine that has worked in the folder, with those of this process."""
    return _remember(folder / "commits.txt", commit()), _remember(
        folder / "machines.txt", machine()
    )


@functools.cache  # the code is loaded once, whatever happens to the checkout later
def commit() -> str:
    """The checkout's, and whether the code has changed since."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()

    try:
        code = "jaxgames", "configs", "benchmarks/*.py", "experiments/*.py"
        changes = git("status", "--porcelain", "--", *code)
        return git("rev-parse", "--short", "HEAD") + (" (changed)" if changes else "")
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def page(names: list[str]) -> str:
    """The manual's page, with the recorded tables after its introduction."""
    introduction = PAGE.read_text().partition(GENERATED)[0] + GENERATED
    paths = [RECORDED / f"{name}.json" for name in names]
    tables = [str(Result.load(path)) for path in paths if path.exists()]
    if missing := [f"`{path.stem}`" for path in paths if not path.exists()]:
        tables.append(f"## Not yet recorded\n\n{', '.join(missing)}.")
    return "\n\n".join([introduction, *tables]) + "\n"


def write(path: Path, text: str) -> None:
    """Replaces a file in one step, so that a kill leaves the old one or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (partial := path.with_suffix(".partial")).write_text(text, encoding="utf-8")
    partial.replace(path)


def _remember(path: Path, line: str) -> list[str]:
    lines = list(dict.fromkeys([*(path.read_text().splitlines() if path.exists() else []), line]))
    write(path, "\n".join(lines) + "\n")
    return lines
