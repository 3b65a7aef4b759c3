"""Mends what people and programs get wrong in SGF's syntax, where only one reading makes sense."""

import re

_NO_FIRST_SEMICOLON = re.compile(r"(\A\s*|\)\s*\n)\(\s*(?=[A-Z]{2}\[[^\\\]]{0,500}\])")

# Possessive groups are also atomic, or Python before 3.11.5 keeps what a failed try consumed.
_CHARACTERS = r"(?>[^\\\]]|\\.)*+"
# What may come after a value: another, a property, a node, a variation, or the end.
_FOLLOWER = (
    r"\s*+(?:\[|[A-Za-z]{1,20}\[|[A-Z]{1,20}\s++\[|[;()]\s*+(?:[;()]|[A-Za-z]++\s*+\[|\Z)|\Z)"
)
# Text after a bracket that ends nothing. It never takes in what looks like a property.
_MORE_TEXT = r"(?>[^\\\]\[()]|\\.|(?<![A-Z])(?<!;[bw])\[|[()](?!\s*+[;(]))*+"
_PROPERTY = re.compile(
    rf"(?P<name>(?<![A-Za-z])[A-Za-z]++)?(?P<gap>(?<!\s)\s++|)\[(?P<value>{_CHARACTERS}"
    rf"(?>\](?!{_FOLLOWER}|\s*+\)[ \t\r]*+\n){_MORE_TEXT}(?=\]))*+)(?P<end>\]|\\?\Z)",
    re.DOTALL,
)
_IS_SUSPECT = re.compile(rf"\](?!;[BW]\[|{_FOLLOWER})|\[(?<=[a-z\s]\[)")
_TEXTS = {"C", "GC", "GN", "N", "PB", "PW", "BT", "WT", "EV", "PC", "SO", "US", "AN", "CP", "ON"}


def repaired(text: str) -> str:
    """Adds a first semicolon, puts names in upper case, and escapes `]` in texts."""
    text = _NO_FIRST_SEMICOLON.sub(r"\1(;", text)  # Nihon Ki-in's
    return _PROPERTY.sub(_property, text) if _IS_SUSPECT.search(text) else text


def _property(found: re.Match[str]) -> str:
    name, value = found["name"] or "", found["value"]
    if len(name) <= 2:  # a longer one, such as AddBlack, is old SGF's, whose capitals count
        name = name.upper()
    if name in _TEXTS:
        value = re.sub(r"(\\.)|\]", lambda each: each[1] or "\\]", value, flags=re.DOTALL)
    return f"{name}{found['gap']}[{value}{found['end']}"
