"""Lists the public names with their arguments, the config keys, and the commands' flags."""

import contextlib
import dataclasses
import inspect
import io
import re
import runpy
import sys

import jaxgames

found = {}


def arguments(function):
    """Those that may be given by position are keyed by it too, so that none can move."""
    listed = {}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        default = each.default if isinstance(each.default, bool | int | float | str) else None
        listed[each.name] = [place if each.kind < each.VAR_POSITIONAL else None, default]
    return listed


for name in jaxgames.__all__:
    public = getattr(jaxgames, name)
    if inspect.isfunction(public):
        found[name] = arguments(public)
    elif inspect.isclass(public) and not issubclass(public, Exception):
        members = [member for member in vars(public) if not member.startswith("_")]
        found[name] = dict.fromkeys(members, True)
found["check_game"] = arguments(jaxgames.testing.check_game)


def settings(holder, prefix=""):
    for field in dataclasses.fields(holder):
        value = getattr(holder, field.name)
        if isinstance(value, bool | int | float | str):
            yield prefix + field.name, value


for name in "tictactoe", "gomoku", "othello", "nogo", "go":
    found[f"game {name}"] = dict(settings(jaxgames.make(name)))
for name in "mc minimax alphabeta uct policy greedy shortlist puct gumbel alphago".split():  # noqa: SIM905
    found[f"agent {name}"] = dict(settings(jaxgames.agent(name, model="nogo9")))

for command in "train sweep report export match tournament play gtp solve records analyze".split():  # noqa: SIM905
    sys.argv = ["jaxgames", command, "--help"]
    with contextlib.redirect_stdout(text := io.StringIO()), contextlib.suppress(SystemExit):
        runpy.run_module("jaxgames", run_name="__main__")
    found[f"command {command}"] = dict.fromkeys(
        re.findall(r"--[a-z][a-z-]+", text.getvalue()), True
    )
