"""An outside engine's process, which reads commands and writes lines."""

import collections
import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from typing import IO

from jaxgames.base.errors import UsageError
from jaxgames.base.text import printable

TIMEOUT, PROCESSES = 120.0, 16  # an engine's defaults

_LONGEST_LINE = 2**16
_GRACE_SECONDS = 0.2

# Kills the engine's process group once our end of the pipe closes, which even SIGKILL brings about.
_WATCHDOG = "import os, sys; os.read(0, 1); os.killpg(int(sys.argv[1]), 9)"


class EngineError(Exception):
    """An engine did not give a usable answer. `kind` is how a game that this ends is recorded."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(printable(detail, 300))
        self.kind = kind


class Process:
    """A running engine. It is started without a shell, in a process group of its own."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self._timeout = timeout
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        try:
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise UsageError(f"cannot start the engine {command[0]!r}: {error.strerror}") from error
        watchdog = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(self._process.pid)]
        self._watchdog = subprocess.Popen(
            watchdog, stdin=pipe, stdout=quiet, stderr=quiet, start_new_session=True
        )
        self._lines: queue.Queue[str | None] = queue.Queue(1024)
        self._last_words: collections.deque[str] = collections.deque([""], 1)
        self.is_closed = False
        self._log_reader = threading.Thread(
            target=self._drain_log, args=[self._process.stderr], daemon=True
        )
        self._log_reader.start()
        threading.Thread(target=self._read_output, args=[self._process.stdout], daemon=True).start()

    def exchange(self, command: str) -> Iterator[str]:
        """Sends a command, and returns the lines that follow. A time-out or a crash closes it."""
        deadline = time.monotonic() + self._timeout
        self._send(command)
        return iter(lambda: self._next_line(command, deadline), None)

    def close(self) -> None:
        """Asks the engine to quit, and then makes sure of it and of its children."""
        if self.is_closed:
            return
        self.is_closed = True
        self._send("quit")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS)
        with contextlib.suppress(ProcessLookupError, PermissionError, AttributeError):
            os.killpg(self._process.pid, signal.SIGKILL)
        for process in self._watchdog, self._process:
            process.kill()
            process.wait()
            with contextlib.suppress(OSError):
                process.stdin.close()  # type: ignore[union-attr]

    def _send(self, command: str) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # a dead engine shows when we read
            self._process.stdin.write(f"{command}\n".encode())
            self._process.stdin.flush()

    def _next_line(self, command: str, deadline: float) -> str:
        try:
            if (remaining := deadline - time.monotonic()) <= 0:
                raise queue.Empty
            line = self._lines.get(timeout=remaining)
        except queue.Empty:
            self.close()
            raise EngineError(
                "time-out", f"did not answer {command!r} in {self._timeout:g} s"
            ) from None
        if line is None:
            self.close()
            self._log_reader.join(_GRACE_SECONDS)
            detail = f"exited with status {self._process.returncode} at {command!r}"
            raise EngineError("crash", f"{detail}: {self._last_words[0]}".removesuffix(": "))
        return line

    def _read_output(self, stream: IO[bytes]) -> None:
        with stream:
            is_open = True
            while is_open:
                line = stream.readline(_LONGEST_LINE)
                is_open = self._deliver(
                    line.decode(errors="replace").strip() if line else None
                ) and bool(line)

    def _deliver(self, line: str | None) -> bool:
        """Waits while the queue is full, so that an engine that floods us uses no more memory."""
        while True:
            try:
                self._lines.put(line, timeout=_GRACE_SECONDS)
                return True
            except queue.Full:
                if self.is_closed:
                    return False

    def _drain_log(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_LONGEST_LINE):
                self._last_words.extend(filter(None, [line.decode(errors="replace").strip()]))
