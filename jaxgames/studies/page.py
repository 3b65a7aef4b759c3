"""One HTML page with a table and its pictures. It has no script, and loads nothing."""

import base64
import html
from collections.abc import Mapping

from jaxgames.base.text import printable
from jaxgames.studies.table import Table

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; }
main { max-width: 58rem; margin: 2rem auto; padding: 0 1rem; }
h1, p { overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; }
h2 { font-size: 1.1rem; margin-top: 2rem; }
p { color: #555; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; min-width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .6rem; text-align: right; white-space: nowrap; }
thead th { border-bottom: 1px solid #222; }
tbody tr:nth-child(even) { background: #f4f5f7; }
.key { text-align: left; }
td.key { white-space: normal; overflow-wrap: anywhere; min-width: 5rem; }
img { width: 30rem; max-width: 100%; }
"""


def html_page(title: str, table: Table, pictures: Mapping[str, bytes]) -> str:
    """Makes the report's page, in which `pictures` are PNGs by their headings."""
    title = html.escape(printable(title))
    sections = "".join(
        f'<h2>{name.capitalize()}</h2>\n<img alt="A chart of {name}" '
        f'src="data:image/png;base64,{base64.b64encode(png).decode()}">\n'
        for name, png in pictures.items()
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{_STYLE}</style>
</head>
<body><main>
<h1>{title}</h1>
<div class="wide">{table.html()}</div>
<p>{html.escape(table.caption)}</p>
{sections}</main></body>
</html>
"""
