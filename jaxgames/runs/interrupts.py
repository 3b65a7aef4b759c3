"""Ctrl-C and SIGTERM wait for a moment at which stopping loses nothing."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether a signal has come. Leaving the block then acts on it.

    A second signal acts at once.
    """
    received: list[int] = []

    def handle(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if len(received) > 1:
            stop(number, frame)
        # `print` is not safe in a handler, which may have interrupted a `print`.
        os.write(2, b"\nStopping after this iteration; interrupt again to stop at once.\n")

    is_main = threading.current_thread() is threading.main_thread()  # only it gets signals
    previous = {number: signal.signal(number, handle) for number in _SIGNALS if is_main}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        stop(received[0], None)


@contextlib.contextmanager
def hangup_as_exit() -> Iterator[None]:
    """Lets clean-up run when the terminal closes, unless that is ignored, as under `nohup`."""
    number = getattr(signal, "SIGHUP", None)
    is_main = threading.current_thread() is threading.main_thread()
    if not (number and is_main and signal.getsignal(number) == signal.SIG_DFL):
        yield
        return
    signal.signal(number, stop)
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_DFL)


def stop(number: int, frame: FrameType | None) -> None:
    """Ends the program as the signal asks, but through Python, so that clean-up runs."""
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
