"""Text from users and their files: decoding it, and keeping it from acting on a terminal."""

import codecs
from typing import NamedTuple

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


class Text(str):
    """A value from a command line, which takes the type of the setting that it is given to."""


class Decoded(NamedTuple):
    """A file's text, and the encoding that it was read in."""

    text: str
    encoding: str
    is_guess: bool


def decode(data: bytes, declared: str | None = None, encoding: str | None = None) -> Decoded:
    """Reads bytes in a given `encoding`, or else in Unicode, or else in the one `declared`."""
    if encoding:
        return Decoded(data.decode(encoding, "replace").removeprefix("\ufeff"), encoding, False)
    import chardet  # which takes longer than the command line's first checks

    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.ALL if declared else chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        include_encodings=(*_UNICODE, declared) if declared else None,
        no_match_encoding=declared or "cp1252",
    )
    encoding = codecs.lookup(found["encoding"] or "utf-8").name  # None for what is no text
    is_guess = not (declared or encoding.startswith(("ascii", "utf")))
    return Decoded(data.decode(encoding, "replace"), encoding, is_guess)


def printable(text: str, limit: int | None = None) -> str:
    """Returns one line, with control characters spelt out, and cut to `limit` characters."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 3] + "..."
    return "".join(
        c if c.isprintable() else " " if c in "\t\u3000" else ascii(c)[1:-1] for c in text
    )
