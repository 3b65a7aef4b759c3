"""A table of ratings and costs in each format, in all of which users' labels stay plain text."""

import csv
import dataclasses
import functools
import html
import io
import re
from collections.abc import Callable, Sequence
from typing import Any

from tabulate import tabulate

from jaxgames.base.text import printable

Row = dict[str, Any]

BY_SEED = "_by_seed"

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_LATEX |= {c: f"\\{c}" for c in "&%$#_{}"} | {c: f"{{{c}}}" for c in "[]*"}


def _amount(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 or number == int(number) else f"{number:.3g}"


def _interval(name: str, show: Callable[[float], str]) -> tuple[str, Callable[[Row], str]]:
    return "95% interval", lambda row: f"{show(row[f'{name}_low'])} to {show(row[f'{name}_high'])}"


def _figures(
    name: str, heading: str, show: Callable[[float], str]
) -> dict[str, tuple[str, Callable[[Row], str]]]:
    return {name: (heading, lambda row: show(row[name])), f"{name}_low": _interval(name, show)}


_FIGURES: dict[str, tuple[str, Callable[[Row], str]]] = {
    **_figures("elo", "Elo", lambda elo: f"{round(elo):+}"),
    **_figures("elo_lead", "Lead", lambda elo: f"{round(elo):+}"),
    "score": ("Score", lambda row: f"{row['score']:.1%}"),
    **_figures("best_moves", "Best moves", "{:.1%}".format),
    **_figures("best_moves_lead", "Lead", "{:+.1%}".format),
    **_figures("value_error", "Value error", "{:.3f}".format),
    "seconds": ("Seconds", lambda row: _amount(row["seconds"])),
    "flops": ("GFLOPs", lambda row: _amount(row["flops"] / 1e9)),
    "games": ("Games", lambda row: _amount(row["games"])),
    "evaluations": ("Evaluations", lambda row: _amount(row["evaluations"])),
    "seeds": ("Seeds", lambda row: str(row["seeds"])),
    "status": ("Status", lambda row: str(row["status"])),
}
_ALWAYS_SHOWN = ("elo", "score", "seconds", "games", "evaluations")


def with_interval(
    name: str, estimate: tuple[float, float | None] | None, digits: int = 1, seeds: Any = ()
) -> Row:
    """Returns the columns NAME, NAME_low and NAME_high, from a figure and its margin, if known.

    Several `seeds` go under a further key, which only the pictures show.
    """
    figure, margin = estimate or (None, None)
    ends = [None, None] if figure is None or margin is None else [figure - margin, figure + margin]
    row: Row = {
        name + end: None if value is None else round(value, digits) + 0
        for end, value in zip(("", "_low", "_high"), [figure, *ends], strict=True)
    }
    by_seed = [round(float(each), digits) for each in seeds]
    return row | ({name + BY_SEED: by_seed} if len(by_seed) > 1 else {})


def as_csv(rows: list[Row]) -> str:
    """Returns every column that any row has, with figures as plain numbers."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name) for name in names] for row in rows)]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_no_formulas, lines))
    return text.getvalue()


@dataclasses.dataclass(frozen=True)
class Table:
    """`keys` are the columns that say what a row is. A figure that is not known is None."""

    anchor: str | None  # None without Elo
    method: str
    keys: list[str]
    full_rows: list[Row]  # with each seed's figures
    warnings: Sequence[str] = ()  # which `method` has too

    @functools.cached_property
    def rows(self) -> list[Row]:
        """Those of the CSV."""
        return [{k: row[k] for k in row if not k.endswith(BY_SEED)} for row in self.full_rows]

    @functools.cached_property
    def varying(self) -> list[str]:
        """The keys that tell the rows apart; all of them, if there is only one row."""
        varying = [key for key in self.keys if len({str(row[key]) for row in self.rows}) > 1]
        return varying or self.keys

    @property
    def caption(self) -> str:
        """What the figures mean, and the keys that all rows share."""
        first = self.rows[0]
        shared = [
            f"{k}={first[k]}" for k in self.keys if k not in self.varying and first[k] is not None
        ]
        everywhere = f" In all rows, {' '.join(shared)}." if shared else ""
        above = f"Elo is above {self.anchor}. " if self.anchor else ""
        return printable(f"{above}{self.method}{everywhere}")

    def label(self, row: Row, without: str | None = None) -> str:
        """Returns a row's name in a picture."""
        keys = [key for key in self.varying if key != without and row[key] is not None]
        ends = [key.rpartition(".")[2] for key in keys]
        names = ends if len(set(ends)) == len(ends) else keys
        words = (
            f"{name}={row[key]}".removeprefix("player=")
            for key, name in zip(keys, names, strict=True)
        )
        return ", ".join(words) or (f"by {without}" if without else "the config")

    def csv(self) -> str:
        """Returns every column, with figures as plain numbers."""
        return as_csv(self.rows)

    def text(self) -> str:
        """Lays the table out for a terminal."""
        return f"{self._laid_out('plain', str)}\n{self.caption}"

    def markdown(self) -> str:
        """Writes the table in GitHub's Markdown."""
        return f"{self._laid_out('pipe', _as_markdown)}\n\n{_as_markdown(self.caption)}\n"

    def latex(self) -> str:
        """Returns a tabular for the package booktabs, with the caption as a comment."""
        # tabulate's booktabs would escape our cells again.
        tabular = self._laid_out("latex_raw", _as_latex)
        for rule in "toprule", "midrule", "bottomrule":
            tabular = tabular.replace("\n\\hline\n", f"\n\\{rule}\n", 1)
        return f"% {_as_latex(self.caption)}\n{tabular}\n"

    def html(self) -> str:
        """Returns a table element."""
        header, *lines = ([html.escape(cell) for cell in line] for line in self._cells())
        count = len(self.varying)

        def row(line: list[str], tag: str) -> str:
            keys = (f'<{tag} class="key">{cell}</{tag}>' for cell in line[:count])
            figures = (f"<{tag}>{cell}</{tag}>" for cell in line[count:])
            return f"<tr>{''.join([*keys, *figures])}</tr>\n"

        body = "".join(row(line, "td") for line in lines)
        return f"<table>\n<thead>{row(header, 'th')}</thead>\n<tbody>\n{body}</tbody></table>"

    def _cells(self) -> list[list[str]]:
        """Returns the header and the rows, for people."""
        is_finished = all(row.get("status", "finished") == "finished" for row in self.rows)
        shown = [name for name in _FIGURES if name in self.rows[0] and name not in self.keys]
        shown = [
            n for n in shown if n in _ALWAYS_SHOWN or any(row[n] is not None for row in self.rows)
        ]
        shown = [name for name in shown if not (name == "status" and is_finished)]
        lines = [[*self.varying, *(_FIGURES[name][0] for name in shown)]]
        for row in self.rows:
            figures = ("" if row[name] is None else _FIGURES[name][1](row) for name in shown)
            lines.append([*("" if row[k] is None else str(row[k]) for k in self.varying), *figures])
        return [[printable(cell) for cell in line] for line in lines]

    def _laid_out(self, style: str, escape: Callable[[str], str]) -> str:
        header, *lines = ([escape(cell) for cell in line] for line in self._cells())
        sides = ["left" if n < len(self.varying) else "right" for n in range(len(header))]
        return tabulate(lines, header, style, disable_numparse=True, colalign=sides)


def _no_formulas(cells: Any) -> list[Any]:
    """Puts a quote before a text that a spreadsheet would otherwise run as a formula."""
    texts = (printable(cell) if isinstance(cell, str) else cell for cell in cells)
    return [f"'{c}" if isinstance(c, str) and re.match(r"\s*[=+\-@]", c) else c for c in texts]


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$])", r"\\\1", html.escape(text, quote=False))


def _as_latex(text: str) -> str:
    if re.fullmatch(r"[+-][0-9.]+%?( to [+-][0-9.]+%?)?", text):  # with true minus signs
        return re.sub(r"[+-][0-9.]+", r"$\g<0>$", text).replace("%", r"\%")
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in text))
