"""Saves a figure, in which users' text stays text."""

import io
import warnings
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from jaxgames.base.errors import UsageError
from jaxgames.base.files import require_replaceable, write_atomically
from jaxgames.base.text import printable

_CREATOR = "jaxgames, with Matplotlib"


def require_picture(path: Path) -> None:
    """Refuses a name that says neither PNG nor SVG, and a file that we did not draw."""
    if path.suffix.lower() not in (".png", ".svg"):
        raise UsageError(f"a picture's name should end in .png or .svg, not {path.name!r}")
    require_replaceable(path, lambda path: _CREATOR.encode() in path.read_bytes(), "a picture")


def entitle(figure: Figure, *lines: str) -> None:
    """Adds a title in which no `$` starts a formula and no control character reaches the file."""
    figure.suptitle(
        "\n".join(printable(line, 150) for line in lines), fontsize=11, parse_math=False
    )


def save_picture(figure: Figure, path: Path, dpi: int = 110) -> None:
    """Writes a figure as PNG, SVG or PDF, by the name."""
    write_atomically(path, picture_bytes(figure, path.suffix[1:].lower(), dpi))


def picture_bytes(figure: Figure, kind: str, dpi: int) -> bytes:
    """Draws a figure as `png`, `svg` or `pdf`."""
    image = io.BytesIO()
    # SVG keeps text as text, so a viewer's own fonts show the scripts that matplotlib's lacks.
    # Publishers refuse the Type 3 fonts that a PDF would otherwise have.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=kind, dpi=dpi, metadata={"Creator": _CREATOR})
    return image.getvalue()
