"""The script around the tables. CI also measures every table, at its smallest."""

import json
import re

import numpy as np
import pytest
from scipy import stats

from benchmarks.papers import __main__ as papers
from benchmarks.papers import gumbel, nogo, results, scaling
from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from jaxgames import UsageError
from jaxgames.arena.referee import Played
from jaxgames.arena.result import MatchResult
from jaxgames.runs.config import TODAY, read_config
from jaxgames.studies.grid import expand


@pytest.mark.slow
def test_a_small_table_is_stored_with_its_origin_and_says_that_it_is_no_reproduction(
    tmp_path, capsys
):
    papers.main("alphabeta", size="smallest", seed=3, out=tmp_path)
    printed, path = capsys.readouterr().out, tmp_path / "smallest-seed=3" / "alphabeta.json"
    stored = json.loads(path.read_text())
    assert (stored["seed"], stored["commits"]) == (3, [results.commit()])
    assert "JAX" in stored["hardware"][0] and stored["command"].startswith("python -m benchmarks")
    same, minimax, alphabeta = (row["value"] for row in stored["table"]["rows"])
    assert same == "2 of 2" and alphabeta < minimax
    assert "no reproduction" in printed and printed.strip() == str(results.Result.load(path))


def test_table_one_counts_each_seat_and_names_the_stand_in(tmp_path, monkeypatch):
    # Black wins 9 of the 10 games in which we are Black, and 3 of the other 10.
    outcomes = [1] * 9 + [-1] + [1] * 3 + [-1] * 7
    result = MatchResult.from_games([Played((), o, "") for o in outcomes], (0, 0), (0, 0))
    monkeypatch.setattr(Request, "match", lambda *_: result)
    table = nogo.with_nogo9(Request(tmp_path, "quick", 0, ["gtp:rival 5", "uct"], 1, 8, "", "", 2))
    *seats, other = table.rows
    assert (other.value, other.published) == (0.8, "") and "`uct`" in other.measure
    for row, wins, published in zip(seats, (9, 7), ("97%", "96%"), strict=True):
        wilson = stats.binomtest(wins, 10).proportion_ci(method="wilson")
        assert (row.value, row.low, row.high) == pytest.approx((wins / 10, *wilson))
        assert row.published == published
    assert "could not be obtained. `gtp:rival 5` stood in" in table.notes[-1]


def test_table_one_says_how_early_an_opponent_resigned(tmp_path, monkeypatch):
    ends = (9, "resignation"), (30, "resignation"), (41, "resignation"), (71, "rules")
    played = [Played(tuple(range(plies)), 1, "", ending) for plies, ending in ends]
    result = MatchResult.from_games(played, (0, 0), (0, 0))
    monkeypatch.setattr(Request, "match", lambda *_: result)
    table = nogo.with_nogo9(Request(tmp_path, "quick", 0, ["gtp:rival 5"], 1, 8, "", "", 2))
    assert re.findall("[0-9]+", table.notes[-1].partition("resigned")[2]) == ["3", "9", "30"]


def test_a_table_that_fails_does_not_stop_the_next(tmp_path, monkeypatch):
    monkeypatch.setitem(papers.TABLES, "go9", lambda _: Table("Title", [Row("a", "", 0.5)], []))
    with pytest.raises(UsageError, match="nogo9: unknown agent 'nobody'"):
        papers.main("nogo9", "go9", size="smallest", opponents=["nobody"], out=tmp_path)
    assert [path.name for path in tmp_path.glob("*/*.json")] == ["go9.json"]


@pytest.mark.parametrize(
    ("tables", "options", "cause"),
    [
        (["alfago"], {}, "did you mean 'alphago'"),
        ([], {"size": "quick", "record": True}, "cannot be recorded"),
        ([], {"records": "missing.sgf"}, "no missing.sgf"),
        ([], {"minutes": 0}, "--minutes"),
        ([], {"level5_games": 5}, "should be even"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tables, options, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        papers.main(*tables, **options, out=tmp_path)
    assert not any(tmp_path.iterdir())


def test_the_frontier_leaves_out_a_player_that_a_cheaper_one_beats():
    flops, elos = np.array([1e5, 1e3, 1e4, 1e6]), np.array([300, 100, 400, 900])
    assert np.array(scaling.frontier(flops, elos)).tolist() == [[3, 4, 6], [100, 400, 900]]


@pytest.mark.parametrize(("table", "game"), [(gumbel, "go:size=9"), (scaling, "hex:size=9")])
def test_every_cell_at_a_papers_size_is_a_valid_config(table, game, tmp_path):
    config, grid = table.settings(Request(tmp_path, "paper", 0, [], 1, 8, "", "", 2))
    for cell in expand(grid, TODAY):
        assert read_config(config, cell).values()["game"].startswith(game)


def test_the_manual_shows_what_is_recorded():
    assert results.PAGE.read_text() == results.page(list(papers.TABLES))


def test_a_table_of_version_1_opens():
    result = results.Result.load(results.ROOT / "tests" / "samples" / "table-v1.json")
    assert (result.seed, result.commits) == (0, ["b7c1f42", "b9749a7"])
    assert result.table.rows[0].cells() == ["Score, 100 games", "88.0%", "78.6% to 92.9%", "80%"]
