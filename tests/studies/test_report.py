import csv
import html.parser
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.cli.main import main

LABELS = ["=1+1", "<script>document.title='run'</script>", "_a|b & 50% $\\frac$ \\input{x}\x1b"]
PICTURES = {"strength-by-time", "strength-by-evaluations", "strength-by-flops", "ratings"}


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def report(folder, out, **options):
    return jaxgames.report(folder, out=out, games=8, progress=False, **options)


@pytest.fixture(scope="module")
def played(tmp_path_factory, tiny_run):
    folder = tmp_path_factory.mktemp("tournament")
    players = map(jaxgames.agent, ["random", "random", f"policy:model={tiny_run.folder}"])
    players = dict(zip(LABELS, players, strict=True))
    game = jaxgames.make("tictactoe")
    result = jaxgames.tournament(game, players, 8, anchor=LABELS[1], out=folder, progress=False)
    return result, jaxgames.report(folder).page.parent


def test_a_runs_snapshots_are_rated_against_each_other(tiny_run, tmp_path):
    rows = report(tiny_run, tmp_path, snapshots=4).rows
    assert [row["iteration"] for row in rows] == [0, 2, 4, 6] and rows[0]["elo_high"] == 0
    for row in rows[1:]:
        assert row["evaluations"] == tiny_run.metrics[row["iteration"] - 1]["evaluations"]
        assert row["elo_low"] < row["elo"] < row["elo_high"]
    matches = {path: path.stat().st_mtime_ns for path in tmp_path.glob("matches/*/match.json")}
    assert len(matches) == 6 and report(tiny_run, tmp_path, snapshots=4).rows == rows
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in matches.items())


@pytest.mark.slow
def test_a_sweeps_report_has_its_table_and_curves(swept, tmp_path, capsys):
    assert main(["report", str(swept.folder), "--out", str(tmp_path), "--games", "8"]) == 0
    assert "In all rows, iterations=2" in capsys.readouterr().out
    assert (tmp_path / "table.csv").read_text() == (swept.folder / "results.csv").read_text()
    for kind in "png", "pdf", "svg", "csv":
        assert {path.stem for path in tmp_path.glob(f"*.{kind}")} - {"table"} == PICTURES
    with (tmp_path / "strength-by-flops.csv").open() as file:
        ends = {point["line"]: point for point in csv.DictReader(file)}
    assert [(float(end["elo"]), float(end["flops"])) for end in ends.values()] == [
        (row["elo"], row["flops"]) for row in swept.rows
    ]


@pytest.mark.slow
def test_a_tournaments_table_is_its_own_even_when_unfinished(played, tmp_path):
    result, folder = played
    rows = report(folder.parent, tmp_path / "whole").rows
    standings = {standing.name: standing for standing in result.standings}
    assert [row["elo"] for row in rows] == [round(s.elo, 1) for s in result.standings]
    for row in rows:
        assert row["games"] == (standing := standings[row["player"]]).games
        assert row["elo_low"] == pytest.approx(standing.elo_low, abs=0.1)
        assert row["score"] == pytest.approx(standing.score, abs=1e-4)
        assert (row["evaluations"] > 0) == (row["player"] == LABELS[2])
    part = shutil.copytree(folder.parent, tmp_path / "part", ignore=shutil.ignore_patterns("*-03"))
    last = report(part, None).rows[-1]
    assert (last["player"], last["elo"], last["status"]) == (LABELS[2], None, "0 of 2 matches")


def test_labels_stay_text_in_every_format(played):
    _, folder = played
    page = Page((folder / "index.html").read_text())
    assert "script" not in page.tags and LABELS[1] in page.texts
    assert len(page.links) == 4 and all(link.startswith("data:image/png") for link in page.links)
    with (folder / "table.csv").open() as file:
        assert "'=1+1" in [row["player"] for row in csv.DictReader(file)]
    latex, markdown = ((folder / f"table.{kind}").read_text() for kind in ("tex", "md"))
    assert r"\_a\textbar{}b \& 50\% \$\textbackslash{}frac\$ \textbackslash{}input\{x\}" in latex
    lines = [line for line in markdown.splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in lines} == {9} and "<" not in markdown
    assert "\x1b" not in latex + markdown


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium package")
def test_a_browser_shows_the_labels_and_runs_none(played, tmp_path):
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)  # without which it refuses root
    command = ["chromium", *flags, "--dump-dom", (played[1] / "index.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>tournament" in shown and LABELS[1] in Page(shown).texts


def test_what_a_folder_names_is_not_imported_unless_trusted(tiny_run, tmp_path):
    run = shutil.copytree(tiny_run.folder, tmp_path / "run")
    config = (run / "config.toml").read_text()
    for ours in "tictactoe", "alphazero", "batchnorm", "policy":
        (run / "config.toml").write_text(config.replace(f'= "{ours}', '= "planted.Code'))
        for command in jaxgames.report, jaxgames.export:
            with pytest.raises(UsageError, match="If you trust it, add --trust"):
                command(run)
    with pytest.raises(UsageError, match="cannot import the agent 'planted"):
        jaxgames.report(run, trust=True)
    with pytest.raises(UsageError, match="holds no run, tournament or sweep"):
        jaxgames.report(tmp_path)


def test_selfplay_examples_are_exported_in_the_order_of_their_games(tiny_run, tmp_path):
    assert main(["export", str(tiny_run.folder), "--out", str(tmp_path / "a.npz")]) == 0
    with np.load(tmp_path / "a.npz") as file:
        examples = dict(file)
    assert len(examples["value"]) == 160 and examples["version"] == 2
    game = jaxgames.make(str(examples["game"]))
    for row in range(0, 160, 7):
        state = game.setup(*(examples[name][row] for name in ("black", "white", "turn")))
        np.testing.assert_array_equal(examples["planes"][row], game.observe(state))
        np.testing.assert_array_equal(examples["legal"][row], game.legal(state))
    np.testing.assert_allclose((examples["policy"] * examples["legal"]).sum(axis=1), 1, rtol=1e-5)
    goes_on = np.flatnonzero((np.diff(examples["ply"]) == 1) & (np.arange(159) % 20 != 19))
    assert len(goes_on) > 100 and examples["value"].any()
    np.testing.assert_array_equal(examples["value"][goes_on], -examples["value"][goes_on + 1])
    with pytest.raises(UsageError, match=r"an \.npz file"):
        jaxgames.export(tiny_run, out=tmp_path / "a.txt")
