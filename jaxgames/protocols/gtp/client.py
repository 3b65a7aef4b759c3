"""The framing of GTP on the controller's side.

Real engines are loose, so this sends no ids, needs no space after `=`, skips lines that are no
response, and does not wait for the blank line after an answer that fits in one.
"""

from jaxgames.protocols.process import EngineError, Process


class RefusalError(EngineError):
    """The engine answered `?`."""


class Connection(Process):
    """A running engine that speaks GTP."""

    def ask(self, command: str, *, many_lines: bool = False) -> str:
        """Returns the response to a command. A time-out or a crash closes the connection."""
        answer = self.exchange(command)
        first = next(line for line in answer if line.startswith(("=", "?")))
        if first.startswith("?"):
            raise RefusalError("refusal", f"answered {command!r} with {first!r}")
        return " ".join([first[1:].strip(), *(iter(answer.__next__, "") if many_lines else ())])
