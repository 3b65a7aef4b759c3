"""One position drawn for a person: as text, and as SVG for notebooks."""

from typing import NamedTuple

import numpy as np

from jaxgames.core.notation import Notation, axis_labels

_CELL = 30  # pixels


class Diagram(NamedTuple):
    """What there is to see of a position."""

    cells: np.ndarray  # str[rows, columns] of "X", "O" and "."
    notation: Notation
    last: int
    caption: str

    def text(self) -> str:
        """The board between its labels, and the caption below."""
        rows, columns = axis_labels(self.notation, self.cells.shape)
        lines = [
            ["", *columns],
            *([row, *cells] for row, cells in zip(rows, self.cells, strict=True)),
        ]
        return "\n".join(
            [*(f"{label:>2} {' '.join(rest)}" for label, *rest in lines), self.caption]
        )

    def svg(self) -> str:
        """Stones on the crossings of a Go board, or discs in squares for `a1` games."""
        rows, columns = self.cells.shape
        board_width = (columns + 2) * _CELL
        width, height = max(board_width, 8 * len(self.caption)), (rows + 2.5) * _CELL
        colour = "#dcb35c" if self.notation == "gtp" else "#5aa469"
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            'font-family="sans-serif" font-size="13" text-anchor="middle">'
            f'<rect width="{width}" height="{height}" rx="6" fill="{colour}"/>'
            f'<g transform="translate({(width - board_width) / 2})">'
            + "".join([*self._lines(), *self._labels(), *self._stones()])
            + "</g></svg>"
        )

    def _lines(self) -> list[str]:
        rows, columns = self.cells.shape
        margin = 0.0 if self.notation == "gtp" else 0.5
        ys = [_centre(y) for y in np.arange(-margin, rows + margin - 0.5)]
        xs = [_centre(x) for x in np.arange(-margin, columns + margin - 0.5)]
        strokes = [f"M{xs[0]} {y}H{xs[-1]}" for y in ys] + [f"M{x} {ys[0]}V{ys[-1]}" for x in xs]
        return [f'<path d="{"".join(strokes)}" stroke="#222"/>']

    def _labels(self) -> list[str]:
        rows, columns = axis_labels(self.notation, self.cells.shape)
        placed = [
            *((-1, row, label) for row, label in enumerate(rows)),
            *((column, -1, label) for column, label in enumerate(columns)),
            ((len(columns) - 1) / 2, len(rows) + 0.2, self.caption),
        ]
        return [
            f'<text x="{_centre(x)}" y="{_centre(y) + 5}">{text}</text>' for x, y, text in placed
        ]

    def _stones(self) -> list[str]:
        circles = []
        for point in np.flatnonzero(self.cells != "."):
            row, column = divmod(int(point), self.cells.shape[1])
            circle = f'<circle cx="{_centre(column)}" cy="{_centre(row)}"'
            fill = "#111" if self.cells[row, column] == "X" else "#fff"
            circles.append(f'{circle} r="{0.44 * _CELL}" fill="{fill}" stroke="#111"/>')
            if point == self.last:
                circles.append(f'{circle} r="4" fill="#d33"/>')
        return circles


def _centre(cell: float) -> float:
    return float(cell + 1.5) * _CELL
