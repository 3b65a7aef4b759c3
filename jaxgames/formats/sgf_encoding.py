"""Works out the encoding of an SGF file, whose own word on it is often stale or missing."""

import re

import charset_normalizer

from jaxgames.base.text import unicode_encoding

# What files so labelled are really written in.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shiftjis": "cp932",
    "sjis": "cp932",
    "euckr": "cp949",
}
_GUESSES = ["gb18030", "cp932", "cp949", "big5", "euc_jp", "cp1252", "cp1251"]
_BEFORE_A_PROPERTY = re.compile(r"[^\x00-\x7f](?=\s*(?:\(?\s*;\s*[BW]|[A-Z]{1,2})\[)")


def decode_sgf(data: bytes) -> str:
    """By a byte-order mark, else as UTF-8 if it is that, else by CA, else by a guess."""
    encoding = unicode_encoding(data)
    text = data.decode(encoding, "replace")
    # Servers cut names in the middle of a character, so a few bad bytes prove nothing.
    unusual = len(text) - len(text.encode("ascii", "ignore"))
    if encoding != "utf-8" or 4 * text.count("\ufffd") <= unusual:
        return text
    encoding = _declared(data) or _guessed(data)

    def restore_bracket(character: re.Match[str]) -> str:
        """The stump of a cut character can pair up with the `]` after it."""
        return "\ufffd]" if character[0].encode(encoding, "ignore").endswith(b"]") else character[0]

    return _BEFORE_A_PROPERTY.sub(restore_bracket, data.decode(encoding, "replace"))


def _declared(data: bytes) -> str | None:
    found = re.search(rb"CA\s*\[\s*([\w -]{1,30})\]", data)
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


def _guessed(data: bytes) -> str:
    sample = b" ".join(re.findall(rb"[\x80-\xff][^\]]*", data[:65536]))
    guess = charset_normalizer.from_bytes(sample, cp_isolation=_GUESSES).best()
    return guess.encoding if guess else "latin-1"
