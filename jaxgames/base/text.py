"""Text from users' files: decoding it, and keeping it from acting on a terminal."""

import chardet

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LEGACY = ("gb18030", "cp932", "cp949", "big5", "euc_jp", "cp1252", "cp1251")


def encoding_of(data: bytes, declared: str | None = None) -> str:
    """A form of Unicode, or else the one that the file has `declared`, or else a common one."""
    others = (declared,) if declared else _LEGACY
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=_UNICODE + others,
        no_match_encoding=others[0],
    )
    return found["encoding"] or "utf-8"  # None for what is no text


def decode(data: bytes) -> str:
    """A file's text."""
    return data.decode(encoding_of(data), "replace")


def printable(text: str, limit: int | None = None) -> str:
    """One line, with control characters spelt out, and cut to `limit` characters."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 3] + "..."
    return "".join(
        c if c.isprintable() else " " if c in "\t\u3000" else ascii(c)[1:-1] for c in text
    )
