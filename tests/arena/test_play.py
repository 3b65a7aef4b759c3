import io

import pytest

import jaxgames
from jaxgames import UsageError, agent, make
from jaxgames.cli.main import main
from jaxgames.evaluators.table.table import TableConfig
from jaxgames.models.loading import save_snapshot
from tests.support import KEY

ttt = make("tictactoe")
TOP_ROW = "a1 b1 c1 a2 b2 c2 a3 b3 c3"  # a move on a taken point is refused, and the next is read


@pytest.fixture
def sit(monkeypatch, tmp_path):
    def sit(typed, player="greedy", game="tictactoe", seed=0):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.stdin", io.StringIO(typed.replace(" ", "\n") + "\n"))
        return main(["play", game, player, "--learn", "--seed", str(seed)])

    return sit


def test_a_person_who_always_plays_the_same_way_soon_stops_winning(sit, tmp_path):
    for seed in range(12):
        assert sit(TOP_ROW, seed=seed) == 0
    games = [next(jaxgames.records(tmp_path / f"games/tictactoe-{n}.sgf")) for n in range(1, 13)]
    results = [game.result for game in games]
    assert "B+" in results and "B+" not in results[-4:]


def test_a_resignation_teaches_and_an_unfinished_game_does_not(sit, tmp_path):
    path = tmp_path / "games" / "tictactoe-table.npz"
    sit("b2 quit")
    assert jaxgames.load(path).filled() == 0
    sit("b2 resign")
    table = jaxgames.load(path)
    assert [table(ttt, KEY, ttt.replay(line))[1] for line in ([], [4])] == [-0.125, 0.25]
    sit("resign", f"greedy:model={path}")
    assert jaxgames.load(path)(ttt, KEY, ttt.init())[1] == -0.5625


def test_a_runs_own_snapshots_stay_as_they_are(sit, tmp_path):
    save_snapshot(tmp_path / "run", 3, ttt, TableConfig().empty(ttt))
    for model in "run", "run", "run@3", "run/snapshots/000003.npz":
        sit("resign", f"greedy:model={model}")
    assert jaxgames.load(tmp_path / "run").filled() == 0
    for name in "played.npz", "played-from-3.npz":
        assert jaxgames.load(tmp_path / "run" / name).visits.sum() == 2


def test_only_a_table_of_that_game_learns(tiny_run, tmp_path):
    save_snapshot(tmp_path, 0, ttt, TableConfig().empty(ttt))
    (tmp_path / "notes.txt").write_text("mine")
    for game, player, file, message in (
        (ttt, agent("greedy", model=tiny_run), "new.npz", "only a table learns"),
        (ttt, agent("mc"), "new.npz", "only a table learns"),
        (ttt, agent("random"), "new.npz", "only a table learns"),
        (ttt, agent("greedy"), "snapshots", "is a folder"),
        (ttt, agent("greedy"), "notes.txt", "not a jaxgames model"),
        (make("nogo"), agent("greedy"), "snapshots/000000.npz", "cannot play nogo"),
    ):
        with pytest.raises(UsageError, match=message):
            jaxgames.play(game, player, learn=tmp_path / file)
    assert (tmp_path / "notes.txt").read_text() == "mine" and not (tmp_path / "new.npz").exists()
