"""Lets a command use 64-bit types where that is faster and can change nothing but the speed."""

import importlib.util
import os
from collections.abc import Callable
from typing import Any, TypeVar

import wrapt

T = TypeVar("T")

_ACCELERATOR_PLUGINS = "jax_plugins", "libtpu"


class _OwnCodeError(BaseException):
    """The command is about to import code of the user's, which expects JAX as it comes."""


def at_the_faster_width(command: Callable[[], T]) -> T:
    """Runs a command with 64-bit types on a CPU, and again without them if it names any code.

    A command reads what it is asked for before it does anything, so the first try leaves no trace.
    """
    if "JAX_ENABLE_X64" in os.environ or not _has_only_a_cpu():
        return command()
    wrapt.register_post_import_hook(lambda jax: _set_width(jax, True), "jax")
    wrapt.register_post_import_hook(_watch_imports, "jaxgames.config.naming")
    try:
        return command()
    except _OwnCodeError:
        _set_width(importlib.import_module("jax"), False)
    return command()


def _has_only_a_cpu() -> bool:
    """Tells this without starting a backend, which a run on several hosts must do later."""
    if platforms := os.environ.get("JAX_PLATFORMS"):
        return platforms == "cpu"
    return not any(map(importlib.util.find_spec, _ACCELERATOR_PLUGINS))


def _set_width(jax: Any, is_wide: bool) -> None:
    jax.config.update("jax_enable_x64", is_wide)


def _watch_imports(naming: Any) -> None:
    def refuse_once() -> None:
        if not refused:
            refused.append(True)
            raise _OwnCodeError

    refused: list[bool] = []
    naming.before_any_import(refuse_once)
