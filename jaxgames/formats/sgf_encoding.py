"""Decodes an SGF file, whose own word on its encoding is often stale or missing."""

import re

from jaxgames.base.text import Decoded, decode

# What files so labelled are really written in.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shiftjis": "cp932",
    "sjis": "cp932",
    "euckr": "cp949",
}
_BEFORE_A_PROPERTY = re.compile(r"[^\x00-\x7f](?=\s*(?:\(?\s*;\s*[BW]|[A-Z]{1,2})\[)")


def decode_sgf(data: bytes, encoding: str | None) -> Decoded:
    """Reads a file by its CA, unless it is in Unicode, as one that an editor has saved again is."""
    text, encoding, is_guess = decode(data, _declared(data), encoding)

    def restore_bracket(character: re.Match[str]) -> str:
        """Puts back a `]` that the stump of a cut character before it has paired up with."""
        is_pair = character[0].encode(encoding, "ignore").endswith(b"]")
        return "\ufffd]" if is_pair and "utf" not in encoding.lower() else character[0]

    return Decoded(_BEFORE_A_PROPERTY.sub(restore_bracket, text), encoding, is_guess)


def _declared(data: bytes) -> str | None:
    found = re.search(rb"(?i)CA\s*\[\s*([\w -]{1,30})\]", data)
    name = found[1].decode().strip() if found else ""
    letters = re.sub(r"[\W_]", "", name).lower()
    name = _SUPERSETS.get(letters, name)
    try:
        return (
            name
            if letters != "utf8" and b"(;B[\\u+-]".decode(name, "replace") == "(;B[\\u+-]"
            else None
        )
    except (LookupError, ValueError):
        return None
