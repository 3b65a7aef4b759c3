"""A run's metrics, as metrics.jsonl and as TensorBoard events."""

import contextlib
import json
import time
from pathlib import Path
from typing import Any

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar

from jaxgames.base.errors import UsageError
from jaxgames.base.files import write_atomically

Row = dict[str, Any]

METRICS = "metrics.jsonl"

_OURS = ".jaxgames"  # ends the name of our events, beside which a callback may write its own


def read_metrics(run: Path) -> list[Row]:
    """Reads the rows up to the first that is damaged or unfinished. Resuming writes all again."""
    rows = []
    with contextlib.suppress(FileNotFoundError, ValueError):
        for line in (run / METRICS).read_bytes().splitlines():
            rows.append(json.loads(line))
    return rows


class MetricsLog:
    """Starts from a checkpoint's rows, so that a resumed run neither repeats nor misses one."""

    def __init__(self, run: Path, rows: list[Row], tensorboard: bool) -> None:
        self._path = run / METRICS
        self._events = None
        write_atomically(self._path, "".join(json.dumps(row) + "\n" for row in rows))
        if tensorboard:
            (run / "tensorboard").mkdir(exist_ok=True)
            for stale in (run / "tensorboard").glob(f"events.out.tfevents.*{_OURS}"):
                stale.unlink()
            # SummaryWriter's background thread would hang on a full disk.
            self._events = EventsWriter(str(run.absolute() / "tensorboard" / "events"), _OURS)
            self._write_events(rows)

    def append(self, row: Row) -> None:
        """Adds one iteration's row."""
        try:
            with self._path.open("a") as file:
                file.write(json.dumps(row) + "\n")
            self._write_events([row])
        except OSError as error:
            raise UsageError(
                f"cannot write metrics to {self._path.parent}: {error.strerror}"
            ) from error

    def close(self) -> None:
        """Releases the event file."""
        if self._events:
            self._events.close()

    def _write_events(self, rows: list[Row]) -> None:
        if self._events:
            now = time.time()
            for row in rows:
                # A resumed run's rows keep their distance in training time, and end now.
                when = now - (rows[-1]["seconds"] - row["seconds"])
                for name, value in row.items():
                    if name != "iteration" and isinstance(value, int | float):
                        self._events.write_event(
                            Event(
                                wall_time=when, step=row["iteration"], summary=scalar(name, value)
                            )
                        )
            self._events.flush()
