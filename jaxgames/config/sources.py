"""Hashes of the source of users' classes and functions. Comments and layout do not count."""

import ast
import contextlib
import functools
import hashlib
import inspect
import weakref
from collections.abc import Iterator
from types import CodeType
from typing import Any

# As first read, since a file may be edited while its old code is still running.
_digests: weakref.WeakKeyDictionary[Any, str | None] = weakref.WeakKeyDictionary()


def source_digest(definition: Any) -> str | None:
    """Returns the hash of a class or a function, or None if Python has no source for it."""
    if definition not in _digests:
        _digests[definition] = None
        with contextlib.suppress(OSError, TypeError, SyntaxError, ValueError):
            _digests[definition] = syntax_digest(_syntax_of(definition))
    return _digests[definition]


def syntax_digest(node: ast.AST) -> str:
    """Returns the hash of a parsed definition."""
    return hashlib.sha256(ast.unparse(node).encode()).hexdigest()


def words_in(code: CodeType) -> Iterator[str]:
    """Yields the global names, the attributes and the texts that a function mentions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from words_in(constant)
        elif isinstance(constant, str):
            yield constant


def _syntax_of(definition: Any) -> ast.AST:
    if definition.__name__ == "<lambda>":
        return _lambda_of(definition)
    text = inspect.getsource(definition)
    if not text[0].isspace():
        return ast.parse(text).body[0]
    return ast.parse(f"if True:\n{text}").body[0].body[0]  # type: ignore[attr-defined]


def _lambda_of(function: Any) -> ast.AST:
    """Finds a lambda by its place, since `getsource` gives its whole line, which may hold more."""
    spans = [
        ((line, start), (last_line, end))
        for line, last_line, start, end in function.__code__.co_positions()
        if start or end
    ]

    def holds_it(body: Any) -> bool:
        first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return all(first <= start and end <= last for start, end in spans)

    tree = _parsed("".join(inspect.findsource(function)[0]))
    found = [n for n in ast.walk(tree) if isinstance(n, ast.Lambda) and holds_it(n.body)]
    return min(found, key=lambda node: len(ast.unparse(node)))


_parsed = functools.lru_cache(8)(ast.parse)
