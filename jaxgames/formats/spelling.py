"""Results and komis as people and Go servers write them."""

import re
import unicodedata

from jaxgames.base.errors import UsageError

_STANDARD = re.compile(r"[BW]\+(R(esign)?|T(ime)?|F(orfeit)?|[0-9]+(\.[0-9]+)?)?|0|Draw|Void|\?")
_DRAW = re.compile(r"draw|jigo|tie|=|0\.0+|1/2-1/2|和棋?|和局|持碁|ジゴ|무승부|빅")
_COLOURS = {"B": r"黑|黒|흑|(?<![a-z])b(lack)?(?![a-z])", "W": r"白|백|(?<![a-z])w(hite)?(?![a-z])"}
_WINS, _LOSES = r"\+|wins?|won|胜|勝|승|^[a-z]+ ?[0-9]", r"los[et]|resign(s|ed)|负|負|认输|投了|패"
_REASONS = {
    "T": r"time|\+ ?t|[时時]|시간",
    "F": r"forfeit|\+ ?f|反則|犯规|不戦|반칙",
    "R": r"resign|\+ ?r|中[盘盤押]|认输|投了|불계",
}
_POINTS = re.compile(
    r"(?P<sign>-)?(?:(?P<whole>[0-9]{1,9}(?:[.,][0-9]*)?|\.[0-9]+)(?![0-9/]))?"
    r"(?:[又 ]?(?P<above>[13])/(?P<below>[24]))? ?"
    r"(?P<unit>目半|집 ?반|半目|반집|半子|子半|[目집子点貼]|points?|pts?\.?|moku)?"
)


def standard_result(written: str) -> str:
    """Rewrites a result in SGF's form, such as W+2.5. What is not understood stays."""
    if is_standard(written):
        return written
    if written in ("B", "W"):  # as Little Golem has it
        return f"{written}+"
    text = re.sub(r"[0-9]+ ?(手|수|moves)", "", _plain(written)).strip()
    if _DRAW.fullmatch(text):
        return "0"
    named = [colour for colour, pattern in _COLOURS.items() if re.search(pattern, text)]
    has_lost = re.search(_LOSES, text) and not re.search(_WINS, text)
    if len(named) != 1 or not (has_lost or re.search(_WINS, text)):
        return written
    winner = "BW".replace(named[0], "") if has_lost else named[0]
    reasons = (letter for letter, pattern in _REASONS.items() if re.search(pattern, text))
    margins = (f"{abs(size):g}" for size in map(_points, _POINTS.finditer(text)) if size)
    return f"{winner}+{next(reasons, '') or next(margins, '')}"


def is_standard(result: str) -> bool:
    """Tells whether SGF defines a result."""
    return bool(_STANDARD.fullmatch(result))


def komi_of(written: str, fallback: str, program: bytes) -> float | None:
    """Reads the komi from SGF's KM or else the `fallback`: KO, as Nihon Ki-in and Fox have it."""
    if not written:
        found = (each for each in _POINTS.finditer(_plain(fallback)) if each["whole"])
        return next(map(_points, found), None)
    if written == "?":
        return None
    if program.startswith(b"jaxgames") and re.fullmatch(
        r"-?[0-9](\.[0-9]+)?e[+-][0-9]{2}", written
    ):
        return float(written)
    number = _POINTS.fullmatch(_plain(written).removeprefix("+"))
    if not number or (komi := _points(number)) is None:
        raise UsageError(f"the komi {written[:40]!r} is not a number")
    if program.startswith(b"jaxgames") or number["unit"]:
        return komi
    is_fox, in_stones = b"fox" in program or b"yuanyu" in program, [2.75, 3.25, 3.75]
    if komi % 25 == 0 and (25 if is_fox else 100) <= abs(komi) <= 1000:
        komi, in_stones = komi / 100, [*in_stones, 3.5]  # Fox writes hundredths
    return 2 * komi if komi in in_stones else komi


def _plain(text: str) -> str:
    """Returns a text in lower case, with wide digits and fractions such as ½ in ASCII."""
    spaced = re.sub("(?=[¼½¾])", " ", text[:200])
    return unicodedata.normalize("NFKC", spaced).replace("\u2044", "/").lower().strip()


def _points(number: re.Match[str]) -> float | None:
    """Reads a number of points. Chinese counts are in stones, of two points each."""
    unit = number["unit"] or ""
    has_half = bool(re.search("半|반", unit))
    if not (number["whole"] or number["above"] or has_half):
        return None
    size = float((number["whole"] or "0").replace(",", ".")) + has_half / 2
    size += int(number["above"] or 0) / int(number["below"] or 1)
    return (-1 if number["sign"] else 1) * (1 + ("子" in unit)) * size
