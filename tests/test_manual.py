import json
import re
import runpy

import pytest

from jaxgames import agent
from jaxgames.config.specs import parse_pairs
from jaxgames.evaluators import Uniform
from jaxgames.runs.config import read_config
from jaxgames.runs.presets import presets
from tests.support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("experiments/*/*.md")])
TUTORIALS = "adding-a-game.md", "any-game.md"  # which start with a file for test_extending.py
PRINTED = {
    "README.md": r"White \(O\) to move after E5 -0\.[01]",
    "agents.md": r"\[-?0\.( +-?0\.){8}\].*value=0, score=None, best_moves=\['b2'\]",
    "chess-and-backgammon.md": r"RNBQKB1R w KQkq - 2 3 Nxe5\n.*White \(O\) to play",
    "experiments.md": r"0\.25\n",
    "loop.md": r"score +[789]\d\.\d%.*512 positions",
    "export.md": r"[A-J][1-9] -?0\.\d",
    "muzero.md": r"\(4, 3, 3, 32\)",
    "games.md": r"White \(O\) to move after c3\n-?0\.[01]",
    "sweeps.md": r"'status': 'finished', 'flops': None}\] {} .*index.html",
    "pgx.md": r"\(1024, 8, 8, 2\) \(1024, 2\) False",
}


def python_in(text):
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def examples(page):
    return python_in(page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.name not in TUTORIALS],
    ids=lambda p: p.name,
)
@pytest.mark.slow
def test_the_examples_run(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.py").write_text("\n".join(examples(page)))
    runpy.run_path("page.py", run_name="__main__")
    assert re.search(PRINTED[page.name], capsys.readouterr().out, re.DOTALL)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page} links to {path}#{anchor}"


def test_every_training_command_has_a_valid_config():
    pattern = r"jaxgames train ([\w-]+)((?: [\w.]+=[^\s`]+)*)(?![\w/])"
    commands = [found for page in PAGES for found in re.findall(pattern, page.read_text())]
    commands = [command for command in commands if command[0] in presets()]
    assert len(commands) > 10
    for preset, words in commands:
        if "hexgame" not in words:
            read_config(preset, parse_pairs(words.split()))


def stated_defaults(page):
    """Yields each key of a page's tables of defaults, with the plain value that stands by it."""
    row = r"^\| (`[^|]*`) \| ([^|]*) \|(?!\n\|--)"
    for keys, values in re.findall(row, page.read_text(), re.MULTILINE):
        names, said = re.findall(r"`([\w.]+)`", keys), values.replace("`", "").split(", ")
        for name, value in zip(names, said, strict=False):
            yield names[0].rpartition(".")[0] * name.startswith(".") + name, value


@pytest.mark.parametrize(
    ("page", "learners"),
    [
        ("training.md", ["alphazero"]),
        ("muzero.md", ["muzero"]),
        ("classic-learners.md", ["fitted-patterns", "td-patterns", "shortlist", "td-table"]),
    ],
)
def test_the_stated_defaults_are_the_real_ones(page, learners):
    real = {}
    for learner in learners:
        real |= read_config({"game": "tictactoe", "learner": learner}).values()
    stated = [pair for pair in stated_defaults(ROOT / "docs" / page) if pair[0] in real]
    assert len(stated) > 5
    for key, value in stated:
        spellings = {str(real[key]).lower().removesuffix(".0") or "none"}
        assert value.lower() in spellings | {"automatic"} if value else not real[key], key


def test_the_stated_settings_of_the_searches_are_the_real_ones():
    text = (ROOT / "docs/agents.md").read_text()
    rows = re.findall(
        r"^\| (`.*`) \| (all|puct|gumbel|uct)[a-z, ]* \| ((?:[\d.]+|true|false|, )+) \|", text, re.M
    )
    assert len(rows) > 10
    for keys, kind, values in rows:
        player = agent(kind.replace("all", "puct"), model=Uniform())
        real = [getattr(player, key) for key in re.findall(r"\w+", keys)]
        assert real == json.loads(f"[{values}]"), keys
