"""A table of ratings and costs in each format, in all of which users' labels stay plain text."""

import csv
import dataclasses
import html
import io
import re
from collections.abc import Callable
from typing import Any

from tabulate import tabulate

from jaxgames.base.text import printable

Row = dict[str, Any]

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_LATEX |= {c: f"\\{c}" for c in "&%$#_{}"} | {c: f"{{{c}}}" for c in "[]*"}


def _amount(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 or number == int(number) else f"{number:.3g}"


_FIGURES: dict[str, tuple[str, Callable[[Row], str]]] = {
    "elo": ("Elo", lambda row: f"{round(row['elo']):+}"),
    "elo_low": ("95% interval", lambda r: f"{round(r['elo_low']):+} to {round(r['elo_high']):+}"),
    "score": ("Score", lambda row: f"{row['score']:.1%}"),
    "seconds": ("Seconds", lambda row: _amount(row["seconds"])),
    "games": ("Games", lambda row: _amount(row["games"])),
    "evaluations": ("Evaluations", lambda row: _amount(row["evaluations"])),
    "seeds": ("Seeds", lambda row: str(row["seeds"])),
    "status": ("Status", lambda row: str(row["status"])),
}


@dataclasses.dataclass(frozen=True)
class Table:
    """`keys` are the columns that say what a row is. A figure that is not known is None."""

    anchor: str
    method: str
    keys: list[str]
    rows: list[Row]

    @property
    def varying(self) -> list[str]:
        """The keys that tell the rows apart; all of them, if there is only one row."""
        varying = [key for key in self.keys if len({str(row[key]) for row in self.rows}) > 1]
        return varying or self.keys

    @property
    def caption(self) -> str:
        """What the figures mean, and the keys that all rows share."""
        shared = [f"{key}={self.rows[0][key]}" for key in self.keys if key not in self.varying]
        everywhere = f" In all rows, {' '.join(shared)}." if shared else ""
        return printable(f"Elo is above {self.anchor}. {self.method}{everywhere}")

    def label(self, row: Row, without: str | None = None) -> str:
        """A row's name in a picture."""
        keys = [key for key in self.varying if key != without]
        words = (str(row[key]) if key == "player" else f"{key}={row[key]}" for key in keys)
        return " ".join(words) or (f"by {without}" if without else "the config")

    def csv(self) -> str:
        """Every column, with figures as plain numbers."""
        lines = [list(self.rows[0]), *(row.values() for row in self.rows)]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_no_formulas, lines))
        return text.getvalue()

    def text(self) -> str:
        """For a terminal."""
        return f"{self._laid_out('plain', str)}\n{self.caption}"

    def markdown(self) -> str:
        """GitHub's kind."""
        return f"{self._laid_out('pipe', _as_markdown)}\n\n{_as_markdown(self.caption)}\n"

    def latex(self) -> str:
        """A tabular for the package booktabs, with the caption as a comment."""
        # tabulate's booktabs would escape our cells again.
        tabular = self._laid_out("latex_raw", _as_latex)
        for rule in "toprule", "midrule", "bottomrule":
            tabular = tabular.replace("\n\\hline\n", f"\n\\{rule}\n", 1)
        return f"% {_as_latex(self.caption)}\n{tabular}\n"

    def html(self) -> str:
        """A table element."""
        header, *lines = ([html.escape(cell) for cell in line] for line in self._cells())
        count = len(self.varying)

        def row(line: list[str], tag: str) -> str:
            keys = (f'<{tag} class="key">{cell}</{tag}>' for cell in line[:count])
            figures = (f"<{tag}>{cell}</{tag}>" for cell in line[count:])
            return f"<tr>{''.join([*keys, *figures])}</tr>\n"

        body = "".join(row(line, "td") for line in lines)
        return f"<table>\n<thead>{row(header, 'th')}</thead>\n<tbody>\n{body}</tbody></table>"

    def _cells(self) -> list[list[str]]:
        """The header and the rows, for people."""
        is_finished = all(row.get("status", "finished") == "finished" for row in self.rows)
        shown = [name for name in _FIGURES if name in self.rows[0]]
        shown = [name for name in shown if not (name == "status" and is_finished)]
        lines = [[*self.varying, *(_FIGURES[name][0] for name in shown)]]
        for row in self.rows:
            figures = ("" if row[name] is None else _FIGURES[name][1](row) for name in shown)
            lines.append([*(str(row[key]) for key in self.varying), *figures])
        return [[printable(cell) for cell in line] for line in lines]

    def _laid_out(self, style: str, escape: Callable[[str], str]) -> str:
        header, *lines = ([escape(cell) for cell in line] for line in self._cells())
        sides = ["left" if n < len(self.varying) else "right" for n in range(len(header))]
        return tabulate(lines, header, style, disable_numparse=True, colalign=sides)


def _no_formulas(cells: Any) -> list[Any]:
    """A spreadsheet runs text that starts with one of these signs, unless a quote comes first."""
    texts = (printable(cell) if isinstance(cell, str) else cell for cell in cells)
    return [f"'{c}" if isinstance(c, str) and re.match(r"\s*[=+\-@]", c) else c for c in texts]


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$])", r"\\\1", html.escape(text, quote=False))


def _as_latex(text: str) -> str:
    if re.fullmatch(r"[+-][0-9]+( to [+-][0-9]+)?", text):  # with true minus signs
        return re.sub(r"[+-][0-9]+", r"$\g<0>$", text)
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in text))
