"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

Report = Callable[[float, str], None]

_SECONDS_BETWEEN_LINES = 5
_BAR_WIDTH = 20


@contextlib.contextmanager
def progress_bar(title: str, total: float | None, shown: bool = True) -> Iterator[Report]:
    """Yields a function that takes the amount done so far, and a remark to show beside it."""
    console = Console(stderr=True)
    if not shown:
        yield lambda done, remark: None
    elif console.is_terminal or console.is_jupyter:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(_BAR_WIDTH),
            TimeElapsedColumn(),
            TextColumn("{task.fields[remark]}", markup=False),
        )
        with Progress(
            *columns, console=console, refresh_per_second=2, redirect_stdout=False
        ) as bar:
            task = bar.add_task(title, total=total, remark="compiling")
            yield lambda done, remark: bar.update(task, completed=done, remark=remark)
    else:
        yield _lines(title, total)


def note(message: str) -> None:
    """Tells the user something that is neither a result nor a warning."""
    print(message, file=sys.stderr, flush=True)


def _lines(title: str, total: float | None) -> Report:
    last_line = time.monotonic()

    def report(done: float, remark: str) -> None:
        nonlocal last_line
        if done == total or time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            bar = f" [{'#' * int(_BAR_WIDTH * done / total):{_BAR_WIDTH}}]" if total else ""
            note(f"{title}{bar} {remark}")

    return report
