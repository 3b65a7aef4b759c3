"""The errors that a user can mend, as opposed to bugs of ours."""

import difflib
import re
from collections.abc import Iterable

_OTHER_WORDS = {
    "sims": "simulations",
    "visits": "simulations",
    "rollouts": "playouts",
    "filters": "channels",
    "width": "channels",
    "layers": "blocks",
    "depth": "blocks",
    "steps": "updates",
    "epochs": "iterations",
    "iters": "iterations",
    "envs": "games",
    "buffer_size": "replay",
    "type": "kind",
    "name": "kind",
}


class UsageError(ValueError):
    """Bad input. The message names the cause; the command line prints it without a traceback."""


class DamagedError(UsageError):
    """A stored file that cannot be read, for which something else may stand in."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """Returns the error for a name that is not among the `known`, with the nearest one that is."""
    known = list(known)
    if nearest := _meant(name, known):
        return UsageError(f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?")
    if not known:
        return UsageError(f"unknown {kind} {name!r}; there are none to set")
    choices = dict.fromkeys(other.split(".")[0] for other in known)
    return UsageError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")


def _meant(name: str, known: list[str]) -> list[str]:
    """Lists the names that a slip, a short form or another library's word may mean, best first."""
    section, _, word = name.lower().replace("-", "_").rpartition(".")
    word = re.sub("^(num|n)_", "", word)
    alike = difflib.get_close_matches(name, known, n=len(known) + 1, cutoff=0)
    words = {other: other.lower().rpartition(".")[2] for other in alike}
    near = {other: words[other] for other in known if other.rpartition(".")[0] == section}

    def is_its_word(other: str) -> bool:
        initials = "".join(part[:1] for part in other.split("_"))
        return other in (word, _OTHER_WORDS.get(word)) or ("_" in other and word == initials)

    def is_its_start(other: str) -> bool:
        return len(word) > 2 and any(part.startswith(word) for part in (other, *other.split("_")))

    slips = difflib.get_close_matches(word, near.values(), cutoff=0.75)
    return [
        *(other for other in near if near[other] == word),
        *(other for other in words if words[other] == word),
        *(other for other in near if is_its_word(near[other])),
        *(other for slip in slips for other in near if near[other] == slip),
        *(other for other in words if is_its_word(words[other])),
        *(other for other in near if is_its_start(near[other])),
        *difflib.get_close_matches(name, known, n=1),
    ]


class NodeLimitError(RuntimeError):
    """The solver reached its node limit, and so has no answer."""
