"""Text from users' files: decoding it, and keeping it from acting on a terminal."""

import codecs

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def unicode_encoding(data: bytes) -> str:
    """What a byte-order mark says, or the zero bytes of UTF-16 without one; otherwise UTF-8."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if len(data) >= 4 and not any(data[1:4:2]) and all(data[0:4:2]):
        return "utf-16-le"
    if len(data) >= 4 and not any(data[0:4:2]) and all(data[1:4:2]):
        return "utf-16-be"
    return "utf-8"


def printable(text: str, limit: int | None = None) -> str:
    """One line, with control characters spelt out, and cut to `limit` characters."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 3] + "..."
    return "".join(
        c if c.isprintable() else " " if c in "\t\u3000" else ascii(c)[1:-1] for c in text
    )
