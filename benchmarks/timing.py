"""How the benchmarks time a function, and say what they ran on."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax


class Timing(NamedTuple):
    """Compilation is timed apart from running."""

    seconds: float  # the median call
    compile_seconds: float
    result: Any


def measure(function: Callable[..., Any], *arguments: Any, at_least: float = 0.5) -> Timing:
    """Jits `function`, warms it up, and calls it three times or for `at_least` seconds."""
    began = time.perf_counter()
    compiled = jax.jit(function).lower(*arguments).compile()
    compile_seconds = time.perf_counter() - began
    result, calls = jax.block_until_ready(compiled(*arguments)), []
    while len(calls) < 3 or sum(calls) < at_least:
        began = time.perf_counter()
        jax.block_until_ready(compiled(*arguments))
        calls.append(time.perf_counter() - began)
    return Timing(statistics.median(calls), compile_seconds, result)


def print_row(*cells: Any, is_header: bool = False) -> None:
    """One row of a Markdown table, printed as soon as it is known."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if is_header:
        print("|---" * len(cells) + "|")


def repeat(tree: Any, count: int) -> Any:
    """A batch of copies, on the default device."""
    return jax.vmap(lambda: tree, axis_size=count)()
