"""The errors that a user can mend, as opposed to bugs of ours."""

import difflib
from collections.abc import Iterable


class UsageError(ValueError):
    """Bad input. The message names the cause; the command line prints it without a traceback."""


class DamagedError(UsageError):
    """A stored file that cannot be read, for which something else may stand in."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among the `known`, with the nearest one that is."""
    known = list(known)
    in_a_section = [other for other in known if other.endswith(f".{name}")]
    if nearest := in_a_section or difflib.get_close_matches(name, known, n=1):
        return UsageError(f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?")
    if not known:
        return UsageError(f"unknown {kind} {name!r}; there are none to set")
    choices = dict.fromkeys(other.split(".")[0] for other in known)
    return UsageError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")


class NodeLimitError(RuntimeError):
    """The solver reached its node limit, and so has no answer."""
