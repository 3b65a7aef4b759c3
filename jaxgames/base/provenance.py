"""Which of the user's own code some work ran, so that an edit never passes unnoticed.

A hash is of the syntax, so comments and layout do not count. That of a module is of its whole file.
A script also holds grids and limits, so there it is of one definition and all that this uses.
"""

import ast
import contextlib
import dataclasses
import functools
import hashlib
import importlib.util
import inspect
import subprocess
import sys
import sysconfig
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple, get_args

from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.files import write_atomically
from jaxgames.base.naming import contents

OnChange = Literal["refuse", "continue", "restart"]

_SCRIPT = "__main__"
_LIBRARIES = {
    "jaxgames",
    "jax",
    "jaxlib",
    "flax",
    "optax",
    "mctx",
    "numpy",
    *sys.stdlib_module_names,
}
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("purelib", "platlib", "stdlib"))

# As first read, since a file may be edited while its old code is still running.
_read: weakref.WeakKeyDictionary[ModuleType, tuple[Any, bytes]] = weakref.WeakKeyDictionary()


class Source(NamedTuple):
    """A module, or a definition in a script or a notebook."""

    path: str
    sha256: str
    text: bytes


@dataclasses.dataclass(frozen=True)
class Code:
    """The user's sources by their import paths. With none, the work is all our own code."""

    sources: dict[str, Source]

    def record(self) -> dict[str, Any]:
        """For JSON, with the git commit of the code's folder, or else of the working folder."""
        files = {name: {"path": s.path, "sha256": s.sha256} for name, s in self.sources.items()}
        folders = (Path(source.path).parent for source in self.sources.values())
        return {"files": files, "commit": _commit(next(folders, Path()))}

    def changes(self, record: Mapping[str, Any] | None) -> list[str]:
        """The files that differ from an earlier `record`."""
        before = (record or {}).get("files", {})
        changed = (
            n for n, s in self.sources.items() if n in before and before[n]["sha256"] != s.sha256
        )
        return sorted({self.sources[name].path for name in changed})

    def hashes(self) -> list[str]:
        """Of each source."""
        return sorted(source.sha256 for source in self.sources.values())

    def copy_to(self, folder: Path) -> None:
        """Keeps each file under `code/`, as text that nothing imports."""
        for name, source in self.sources.items():
            if source.text:
                write_atomically(folder / "code" / f"{name}-{source.sha256[:8]}.txt", source.text)


def code_of(*things: Any) -> Code:
    """What defines some objects and their fields, and the user's modules that this imports."""
    sources: dict[str, Source] = {}
    for definition in _definitions(things, {}):
        module = sys.modules.get(getattr(definition, "__module__", None) or "")
        if module and module.__name__ == _SCRIPT:
            _add_definition(sources, module, definition)
        elif module and module.__name__.partition(".")[0] not in _LIBRARIES:
            _add_module(sources, module)
    return Code(dict(sorted(sources.items())))


def require_choice(on_change: OnChange, changed: list[str], what: str) -> None:
    """Refuses to go on with `changed` files, until the user has said how."""
    if on_change not in get_args(OnChange):
        raise unknown("changed_code", on_change, get_args(OnChange))
    if changed and on_change == "refuse":
        raise UsageError(
            f"{', '.join(changed)} changed since {what} ran it\n"
            "Add --changed-code continue to keep that work, or --changed-code restart to set it "
            "aside and do it again; from Python, changed_code=."
        )


def _definitions(thing: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """Classes and functions. A text counts as what it names, if that is already imported."""
    if id(thing) in seen:
        return
    seen[id(thing)] = thing  # held, so that no other object gets its id
    parts: list[Any] = []
    if isinstance(thing, str):
        module, _, name = thing.partition(":")[0].rpartition(".")
        found = getattr(sys.modules.get(module), name, None)
        parts = [found] if isinstance(found, type) else []
    elif isinstance(thing, type):
        yield from thing.__mro__
    elif isinstance(thing, functools.partial):
        parts = [thing.func, *thing.args, *thing.keywords.values()]
    elif inspect.isroutine(thing) or (callable(thing) and hasattr(thing, "__wrapped__")):
        yield thing
    elif isinstance(thing, Mapping | tuple | list):
        parts = list(thing.values() if isinstance(thing, Mapping) else thing)
    else:
        fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
        parts = [type(thing), *(getattr(thing, field.name, None) for field in fields)]
    for part in parts:
        yield from _definitions(part, seen)


def _add_module(sources: dict[str, Source], module: ModuleType) -> None:
    if module.__name__ not in sources and (text := _text(module)):
        sources[module.__name__], statements = _source(module, text, None)
        _add_imports(sources, module, statements)


def _add_definition(sources: dict[str, Source], script: ModuleType, definition: Any) -> None:
    name, text = getattr(definition, "__qualname__", "").partition(".")[0], _text(script)
    if text and name.isidentifier():  # a lambda's own name holds a hash of it
        sources[f"{_SCRIPT}.{name}"], statements = _source(script, text, name)
        _add_imports(sources, script, statements)
    elif name.isidentifier():  # in a notebook, which has no file
        own = vars(definition) if isinstance(definition, type) else {"": definition}
        parts = {k: v for k, v in own.items() if k[:1] != "_" or k == "__call__"}
        digest = hashlib.sha256(contents(parts).encode()).hexdigest()
        sources[f"{_SCRIPT}.{name}"] = Source(f"the definition of {name}", digest, b"")


def _add_imports(sources: dict[str, Source], importer: ModuleType, names: list[str]) -> None:
    """An installed package counts only if the importer is part of it."""
    for name in names:
        with contextlib.suppress(ImportError, ValueError):
            module = sys.modules.get(importlib.util.resolve_name(name, importer.__package__))
            package = module.__name__.partition(".")[0] if module else "jaxgames"
            is_installed = str(getattr(module, "__file__", "")).startswith(_INSTALLED)
            is_own = not is_installed or package == importer.__name__.partition(".")[0]
            if module and is_own and package not in _LIBRARIES:
                _add_module(sources, module)


def _text(module: ModuleType) -> bytes:
    if module not in _read or _read[module][0] is not module.__spec__:  # which a reload replaces
        path = Path(getattr(module, "__file__", None) or "")
        is_source = path.suffix == ".py" and path.is_file()
        _read[module] = module.__spec__, path.read_bytes() if is_source else b""
    return _read[module][1]


def _source(module: ModuleType, text: bytes, name: str | None) -> tuple[Source, list[str]]:
    """With the modules that it may import."""
    path, (digest, imports) = Path(str(module.__file__)), _analyse(text, name)
    path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return Source(str(path), digest, text), imports


@functools.lru_cache(256)
def _analyse(text: bytes, name: str | None) -> tuple[str, list[str]]:
    try:
        body = ast.parse(text).body
    except SyntaxError:  # edited since it was imported
        return hashlib.sha256(text).hexdigest(), []
    statements, imports = body if name is None else _needed_by(name, body), []
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (node.module or "")
            imports += [base, *(base + "." * bool(node.module) + each.name for each in node.names)]
    return hashlib.sha256("\n".join(map(ast.unparse, statements)).encode()).hexdigest(), imports


def _needed_by(name: str, body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements of a script that bind a name, and in turn the names that those read."""
    flat = list(_flattened(body))
    wanted, needed = {name}, list[ast.stmt]()
    while new := [each for each in flat if each not in needed and _binds(each) & wanted]:
        needed += new
        wanted = wanted.union(*map(_reads, new))
    return [each for each in flat if each in needed]


def _flattened(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.If | ast.With | ast.For | ast.While | ast.Try):
            yield from _flattened(statement.body + getattr(statement, "orelse", []))
        else:
            yield statement


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in statement.names}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _reads(node: ast.AST) -> set[str]:
    """The names that it reads from the script, and so not a function's own variables."""
    names = {node.id} if isinstance(node, ast.Name) else set()
    names = names.union(*map(_reads, ast.iter_child_nodes(node)))
    if isinstance(node, ast.FunctionDef):
        arguments = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        names = names.difference(arguments, *map(_binds, node.body)) | _reads(node.args)
    return names


def _commit(folder: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.check_output(
            command, cwd=folder, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None
