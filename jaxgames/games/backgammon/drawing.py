"""Draws a backgammon board with the mover's numbers on its points, and its home at the bottom.

Each side's checkers are 25 counts: on its points from the first, and then on its bar.
"""

from collections.abc import Iterator

_ROWS = range(13, 25), range(12, 0, -1)
_POINT = 32  # pixels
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


def svg(own: list[int], other: list[int], marks: str, caption: str) -> str:
    """Draws the same as a picture."""
    width, height, parts = 13 * _POINT, 12 * _POINT, []

    def place(point: int, depth: float) -> tuple[float, float]:
        column = _ROWS[point <= 12].index(point)
        y = (0.6 + depth) * _POINT
        return (column + 0.5 + (column >= 6)) * _POINT, height - y if point <= 12 else y

    def write(at: tuple[float, float], words: object, ink: str = "#111") -> None:
        parts.append(f'<text x="{at[0]:g}" y="{at[1] + 4:g}" fill="{ink}">{words}</text>')

    for point in range(1, 25):
        (x, base), (_, tip) = place(point, 0), place(point, 5)
        corners = f"{x - _POINT / 2:g},{base:g} {x + _POINT / 2:g},{base:g} {x:g},{tip:g}"
        parts.append(f'<polygon points="{corners}" fill="{("#a5522d", "#c9a66b")[point % 2]}"/>')
        write(place(point, -0.3), point)
    for point, count, mark in _stacks(own, other, marks):
        for x, y in (place(point, n + 0.5) for n in range(min(count, 5))):
            parts.append(
                f'<circle cx="{x:g}" cy="{y:g}" r="15" fill="{_INKS[mark]}" stroke="#111"/>'
            )
        if count > 5:
            write(place(point, 4.5), count, "#d33")
    write((width / 2, height + 12), _aside(own, other, marks))
    write((width / 2, height + 32), caption)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height + 46}" '
        'font-family="sans-serif" font-size="13" text-anchor="middle"><rect width="100%" '
        f'height="100%" fill="#ecdcb8"/><rect x="{6 * _POINT}" width="{_POINT}" height="{height}" '
        f'fill="#8a6a43"/>{"".join(parts)}</svg>'
    )


def _stacks(own: list[int], other: list[int], marks: str) -> Iterator[tuple[int, int, str]]:
    for counts, mark in (own[:24], marks[0]), (other[23::-1], marks[1]):
        yield from ((point, count, mark) for point, count in enumerate(counts, 1) if count)


def _aside(own: list[int], other: list[int], marks: str) -> str:
    sides = zip(marks, (own, other), strict=True)
    return "; ".join(f"{mark}: {each[24]} on the bar, {15 - sum(each)} off" for mark, each in sides)
