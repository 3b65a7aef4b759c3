"""Draws a backgammon board with the mover's numbers on its points, and its home at the bottom.

Each side's checkers are 25 counts: on its points from the first, and then on its bar.
"""

from collections.abc import Iterator

from jaxgames.games.cell import Cell

_ROWS = range(13, 25), range(12, 0, -1)
_POINT = 32  # pixels
_HEIGHT = 12 * _POINT
_INKS = {"X": "#111", "O": "#fff"}


def text(own: list[int], other: list[int], marks: str, caption: str) -> str:
    """Draws each point as a count and one of the two `marks`, with the caption below."""

    def row(cells: list[str]) -> str:
        return " |".join("".join(f"{cell:>4}" for cell in half) for half in (cells[:6], cells[6:]))

    stacks = {point: f"{count}{mark}" for point, count, mark in _stacks(own, other, marks)}
    top, bottom = (
        [row([*map(str, r)]), row([stacks.get(point, ".") for point in r])] for r in _ROWS
    )
    return "\n".join([*top, *bottom[::-1], _aside(own, other, marks), caption])


def cells(own: list[int], other: list[int], marks: str) -> list[Cell]:
    """Returns each point, the bar and the tray for checkers that are off, as they lie in `svg`."""
    stacks = {point: f"{count} {mark}" for point, count, mark in _stacks(own, other, marks)}
    points = (
        Cell(str(n), stacks.get(n, ""), *_place(n, 2.5), _POINT, 5 * _POINT) for n in range(1, 25)
    )
    bar = Cell("bar", f"{own[24]} {marks[0]}", 6.5 * _POINT, _HEIGHT / 2, _POINT, _HEIGHT)
    off = Cell("off", "", 13.6 * _POINT, _HEIGHT / 2, _POINT, _HEIGHT)
    return [*points, bar, off]


def svg(own: list[int], other: list[int], marks: str, caption: str) -> str:
    """Draws the same as a picture, with any dice that the caption ends in."""
    width, height, parts, place = 14.2 * _POINT, _HEIGHT, [], _place

    def box(x: float, y: float, sides: tuple[float, float], fill: str) -> None:
        size = f'width="{sides[0]:g}" height="{sides[1]:g}" rx="3" stroke="#111" fill="{fill}"'
        parts.append(f'<rect x="{x - sides[0] / 2:g}" y="{y - sides[1] / 2:g}" {size}/>')

    def checker(x: float, y: float, mark: str) -> None:
        parts.append(f'<circle cx="{x:g}" cy="{y:g}" r="15" fill="{_INKS[mark]}" stroke="#111"/>')

    def write(at: tuple[float, float], words: object, ink: str = "#111") -> None:
        parts.append(f'<text x="{at[0]:g}" y="{at[1] + 4:g}" fill="{ink}">{words}</text>')

    for point in range(1, 25):
        (x, base), (_, tip) = place(point, 0), place(point, 5)
        corners = f"{x - _POINT / 2:g},{base:g} {x + _POINT / 2:g},{base:g} {x:g},{tip:g}"
        parts.append(f'<polygon points="{corners}" fill="{("#a5522d", "#c9a66b")[point % 2]}"/>')
        write(place(point, -0.3), point)
    for point, count, mark in _stacks(own, other, marks):
        for n in range(min(count, 5)):
            checker(*place(point, n + 0.5), mark)
        if count > 5:
            write(place(point, 4.5), count, "#d33")
    box(13.6 * _POINT, height / 2, (_POINT, height - 4), "#8a6a43")
    write((13.6 * _POINT, height / 2), "off", "#fff")
    for counts, mark, down in (own, marks[0], 1), (other, marks[1], -1):
        for n in range(counts[24]):
            checker(6.5 * _POINT, height / 2 + down * (_POINT + 10 * n), mark)
        for n in range(15 - sum(counts)):
            box(13.6 * _POINT, height / 2 + down * (height / 2 - 12 - 11 * n), (26, 9), _INKS[mark])
    for n, die in enumerate(word for word in caption.split() if word.isdigit()):
        box(x := (8.5 + n) * _POINT, height / 2, (24, 24), "#fff")
        write((x, height / 2), die)
    write((width / 2, height + 12), _aside(own, other, marks))
    write((width / 2, height + 32), caption)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height + 46}" '
        'font-family="sans-serif" font-size="13" text-anchor="middle"><rect width="100%" '
        f'height="100%" fill="#ecdcb8"/><rect x="{6 * _POINT}" width="{_POINT}" height="{height}" '
        f'fill="#8a6a43"/>{"".join(parts)}</svg>'
    )


def _place(point: int, depth: float) -> tuple[float, float]:
    column, y = _ROWS[point <= 12].index(point), (0.6 + depth) * _POINT
    return (column + 0.5 + (column >= 6)) * _POINT, _HEIGHT - y if point <= 12 else y


def _stacks(own: list[int], other: list[int], marks: str) -> Iterator[tuple[int, int, str]]:
    for counts, mark in (own[:24], marks[0]), (other[23::-1], marks[1]):
        yield from ((point, count, mark) for point, count in enumerate(counts, 1) if count)


def _aside(own: list[int], other: list[int], marks: str) -> str:
    sides = zip(marks, (own, other), strict=True)
    return "; ".join(f"{mark}: {each[24]} on the bar, {15 - sum(each)} off" for mark, each in sides)
