import shlex
import subprocess
import sys
import time
import uuid
from pathlib import Path

import numpy as np
import psutil
import pytest

from jaxgames import UsageError, agent, make, match, records
from jaxgames.games.go.dead_stones import adjudicate
from tests.support import GNUGO, GRHINO, grids, needs_gnugo, needs_grhino

ttt = make("tictactoe")


@pytest.fixture
def fake():
    """Makes engines, and checks afterwards that no process of theirs is left."""
    tag = uuid.uuid4().hex

    def engine(habit, **settings):
        words = [sys.executable, str(Path(__file__).with_name("fake_engine.py")), habit, tag]
        return agent(f"gtp:{shlex.join(words)}", **settings)

    yield engine
    deadline = time.monotonic() + 10
    while any(tag in (p.info["cmdline"] or []) for p in psutil.process_iter(["cmdline"])):
        assert time.monotonic() < deadline, "an engine was left behind"
        time.sleep(0.05)


def test_a_loose_engine_plays_whole_games_in_waves(fake):
    result = match(ttt, fake("loose", processes=2), agent("random"), 10, opening_plies=1)
    assert (result.games, result.endings) == (10, {"rules": 10})
    for number, (moves, *_) in enumerate(result.played):
        for ply in range(2 if number < 5 else 1, len(moves), 2):
            assert moves[ply] == min(set(range(9)) - set(moves[:ply]))


@pytest.mark.parametrize(
    ("habit", "ending", "letter", "detail"),
    [
        ("resign", "resignation", "R", "Black resigned"),
        ("illegal", "illegal move", "F", "b2 is occupied"),
        ("garbage", "illegal move", "F", r"'\x1b[2J' is not a point"),
        ("refuse", "refusal", "F", "answered 'genmove b' with '? no'"),
        ("crash", "crash", "F", "status 1 at 'genmove b': out of luck"),
        ("hang", "time-out", "T", "did not answer 'genmove b' in 2 s"),
        ("flood", "time-out", "T", "did not answer"),
    ],
)
@pytest.mark.slow
def test_each_fault_is_recorded_as_what_it_is(habit, ending, letter, detail, fake, tmp_path):
    result = match(ttt, fake(habit, timeout=2), agent("random"), 2, out=tmp_path)
    assert (result.losses, result.endings) == (2, {ending: 2})
    assert detail in result.played[0].detail and ending in str(result)
    assert [record.result for record in records(tmp_path)] == [f"W+{letter}", f"B+{letter}"]


def test_no_engine_outlives_a_referee_that_is_killed(fake):
    script = (
        "import os, sys; from jaxgames.protocols.gtp.client import Connection;"
        "Connection(sys.argv[1:], 60).ask('clear_board'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, *fake("hang").words]).returncode == -9


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "it is empty"),
        ("'open", "closing quotation"),
        ("no-such-engine", "cannot start"),
        ("false", "exited with status 1"),
    ],
)
def test_an_engine_that_cannot_start_is_the_users_mistake(command, message):
    with pytest.raises(UsageError, match=message):
        match(ttt, agent(f"gtp:{command}"), agent("random"), 2)


def test_no_shell_sees_the_command(tmp_path):
    with pytest.raises(UsageError, match="exited"):
        match(
            ttt, agent(f"gtp:true ; touch {tmp_path}/a $(touch {tmp_path}/b)"), agent("random"), 2
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("opinions", "dead"),
    [
        ((None, None), [9]),
        ((None, {9}), [9]),  # admitted
        (({9}, set()), [9]),  # claimed, denied, and confirmed
        ((set(), {3, 12, 21}), []),  # a living wall is claimed in vain
    ],
)
@pytest.mark.slow
def test_dead_stones_do_not_decide_a_game(opinions, dead):
    game = make("go")
    rows = [".X.XXOO.O", "OXXXXOOOO", ".X.XXOO.O"] + ["XXXXXOOOO"] * 6
    state = game.setup(*grids(" ".join(rows)))
    assert game.margin(state) < 0
    assert adjudicate(game, state, opinions) == (dead, 1.5 if dead else game.margin(state))


@needs_gnugo
@pytest.mark.slow
def test_gnu_go_wins_cleans_up_and_agrees_with_our_records(tmp_path):
    gnugo = agent(f"gtp:{GNUGO} --mode gtp --level 1 --chinese-rules --positional-superko --seed 1")
    result = match(make("go"), gnugo, agent("mc:playouts=1"), 4, out=tmp_path)
    assert (result.wins, result.endings) == (4, {"rules": 4})
    for record in records(tmp_path):
        script = f"loadsgf {record.file}\nfinal_score\n"
        answers = subprocess.check_output(gnugo.words, input=script, text=True).split()
        assert not record.error and answers[-1] == record.result


@needs_gnugo
@pytest.mark.slow
def test_gnu_go_names_its_dead_stones():
    game, walls = make("go"), np.column_stack([np.arange(4, 81, 9), np.arange(5, 81, 9)]).ravel()
    session = agent(f"gtp:{GNUGO} --mode gtp").start(game)
    try:
        assert session.dead_stones([*walls, 20, 0, 56, 81, 81]) == {0}
    finally:
        session.close()


@needs_grhino
@pytest.mark.slow
def test_grhino_plays_through_passes(tmp_path):
    result = match(
        make("othello"), agent(f"gtp:{GRHINO} --level=1"), agent("random"), 16, out=tmp_path
    )
    assert result.endings == {"rules": 16} and result.wins >= 14
    assert any(64 in game.moves for game in result.played)
    assert [abs(record.score) for record in records(tmp_path)] == [
        float(g.result[2:] or 0) for g in result.played
    ]


def test_an_engine_that_does_not_know_komi_plays_with_a_warning(fake):
    with pytest.warns(UserWarning, match="does not know the command komi"):
        session = fake("loose").start(make("go", size=3))
    try:
        assert session.choose([], None) == 6
    finally:
        session.close()
