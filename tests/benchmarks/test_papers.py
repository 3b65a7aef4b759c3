"""The script around the tables. CI also measures every table, at its smallest."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from benchmarks.papers import __main__ as papers
from benchmarks.papers import gumbel, nogo, results, scaling
from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from jaxgames import UsageError, agent, search
from jaxgames.arena.referee import Played
from jaxgames.arena.result import MatchResult
from jaxgames.config.settings import values_of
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


def table_one(monkeypatch, folder, opponents, played):
    """Returns the table if every match has these games, and the players that it asked for."""
    result, players = MatchResult.from_games(played, (0, 0), (0, 0)), []
    run = SimpleNamespace(folder="nogo9-paper", metrics=[{"games": 9, "seconds": 60}])
    monkeypatch.setattr(Request, "train", lambda *_: run)
    monkeypatch.setattr(Request, "match", lambda *given: players.append(given[2]) or result)
    return nogo.table_one(Request(folder, "full", 0, opponents)), players


def test_table_one_counts_each_seat_and_names_the_stand_in(tmp_path, monkeypatch):
    # Black wins 9 of the 10 games in which we are Black, and 3 of the other 10.
    played = [Played((), outcome, "") for outcome in [1] * 9 + [-1] + [1] * 3 + [-1] * 7]
    table, _ = table_one(monkeypatch, tmp_path, ["gtp:rival 5", "uct"], played)
    assert [row.published for row in table.rows] == ["97%", "96%", "", "", "97%", "96%"]
    assert ["`uct`" in row.measure for row in table.rows] == [0, 0, 1, 1, 0, 0]
    for row, wins in zip(table.rows, (9, 7) * 3, strict=True):
        wilson = stats.binomtest(wins, 10).proportion_ci(method="wilson")
        assert (row.value, row.low, row.high) == pytest.approx((wins / 10, *wilson))
    assert "could not be obtained. `gtp:rival 5` stood in" in table.notes[-1]


def test_table_one_has_the_assumed_search_whatever_a_model_carries(tmp_path, monkeypatch):
    _, players = table_one(monkeypatch, tmp_path, ["uct"], [Played((), 1, "")] * 2)
    assumed = search.Puct(simulations=400, c_puct=5.0, unvisited_from_parent=False)
    assert len(players) == 2
    for player in players:
        assert values_of(agent(player)) == values_of(assumed)


def test_table_one_says_how_early_an_opponent_resigned(tmp_path, monkeypatch):
    ends = (9, "resignation"), (30, "resignation"), (41, "resignation"), (71, "rules")
    played = [Played(tuple(range(plies)), 1, "", ending) for plies, ending in ends]
    table, _ = table_one(monkeypatch, tmp_path, ["gtp:rival 5"], played)
    assert re.findall("[0-9]+", table.notes[-1].partition("resigned")[2]) == ["3", "9", "30"]


def test_a_table_that_fails_does_not_stop_the_next(tmp_path, monkeypatch):
    monkeypatch.setitem(papers.TABLES, "scaling", lambda _: Table("Title", [Row("a", "", 0.5)], []))
    with pytest.raises(UsageError, match="models: unknown agent 'nobody'"):
        papers.main("models", "scaling", size="smallest", opponents=["nobody"], out=tmp_path)
    assert [path.name for path in tmp_path.glob("*/*.json")] == ["scaling.json"]


@pytest.mark.parametrize(
    ("tables", "options", "cause"),
    [
        (["alfago"], {}, "did you mean 'alphago'"),
        ([], {"size": "quick", "record": True}, "cannot be recorded"),
        ([], {"records": "missing.sgf"}, "no missing.sgf"),
        ([], {"seed": -1}, "--seed"),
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
    config, grid = table.settings(Request(tmp_path, "paper", 0))
    for cell, *_ in expand(grid, TODAY):
        assert read_config(config, cell).values()["game"].startswith(game)


def test_the_manual_shows_what_is_recorded():
    assert results.PAGE.read_text() == results.page(list(papers.TABLES))


def test_a_table_of_version_1_opens():
    result = results.Result.load(results.ROOT / "tests" / "samples" / "table-v1.json")
    assert (result.seed, result.commits) == (0, ["b7c1f42", "b9749a7"])
    assert result.table.rows[0].cells() == ["Score, 100 games", "88.0%", "78.6% to 92.9%", "80%"]
