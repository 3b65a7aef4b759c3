"""The `jaxgames` command, and how it reports what went wrong."""

import functools
import io
import os
import signal
import sys
import time
import warnings
from collections.abc import Sequence
from typing import Any

import cyclopts
import wrapt

from jaxgames.base.errors import NodeLimitError, UsageError
from jaxgames.base.progress import note
from jaxgames.base.text import printable
from jaxgames.cli import inspect, play, sweep, train
from jaxgames.cli.width import at_the_faster_width
from jaxgames.runs.interrupts import stop

_app = cyclopts.App(
    name="jaxgames",
    help="Board-game AI in JAX.",
    default_parameter=cyclopts.Parameter(negative=()),
    result_action="return_value",
)
for _command in (
    train.train,
    sweep.sweep,
    sweep.report,
    train.export,
    play.match,
    play.tournament,
    play.play,
    play.gtp,
    play.uci,
    inspect.solve,
    inspect.records,
    inspect.analyze,
):
    _app.command(_command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command, and returns the exit status: 2 for a user's mistake."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name in a file may be beyond its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    previous = signal.signal(signal.SIGTERM, stop)
    wrapt.register_post_import_hook(_use_cache, "jax")
    is_program = arguments is None  # or else a user's program has called this, and owns JAX
    if is_program:
        keep_programs = functools.partial(_keep_programs, time.time_ns())
        wrapt.register_post_import_hook(keep_programs, "jaxgames.base.programs")
    arguments = sys.argv[1:] if arguments is None else arguments
    command = functools.partial(_app, arguments, print_error=False, exit_on_error=False)
    if not {"train", "sweep"} & set(arguments[:1]):
        # JAX would take three quarters of a GPU, which another engine may need.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # Python 3.12 finds this in a docstring of sgfmill's, and no user can mend it.
            warnings.filterwarnings("ignore", r"invalid escape sequence '\\ '")
            status = at_the_faster_width(command) if is_program else command()
    except BrokenPipeError:  # as in `jaxgames records ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (UsageError, OSError, cyclopts.CycloptsError) as error:
        note("\n".join(map(printable, f"error: {error}".splitlines()[:2])))
        return 2
    except NodeLimitError as error:
        note(str(error))
        return 1
    except RuntimeError as error:  # as JAX's are
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        note("error: the device ran out of memory; lower the games, simulations or batch size")
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        signal.signal(signal.SIGTERM, previous)
    return status or 0


def _show_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
    note(printable(f"warning: {message}"))


def _use_cache(jax: Any) -> None:
    from jaxgames.base.cache import use_compilation_cache

    use_compilation_cache()


def _keep_programs(since: int, programs: Any) -> None:
    from jaxgames.config.naming import before_any_import

    programs.keep(since)
    before_any_import(lambda: programs.keep(None))
