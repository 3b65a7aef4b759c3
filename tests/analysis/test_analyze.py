from xml.etree import ElementTree

import numpy as np
import pytest

from jaxgames import UsageError, agent, analyze, make
from jaxgames.formats.record import Move, Problem, Record

ttt, perfect = make("tictactoe"), agent("alphabeta:depth=9")
NAME = "<script>$\\frac$ & \x1b"
# O's edge reply loses a drawn game, and X then wins by force.
RECORD = Record(
    "a.sgf", ttt, tuple(Move(n % 2, a) for n, a in enumerate([0, 1, 4, 8, 6, 3, 2])), black=NAME
)


def test_a_whole_game_marks_its_one_mistake(tmp_path):
    view = analyze(RECORD, perfect, out=tmp_path / "game.svg")
    assert view.values.tolist() == [0, 0, 1, 1, 1, 1, 1, 1]
    assert [str(mistake) for mistake in view.mistakes] == ["Move 2, b1, loses 1.00; better is b2"]
    picture = ElementTree.parse(tmp_path / "game.svg")
    assert "<script>$\\frac$ & \\x1b (Black)" in "".join(picture.getroot().itertext())
    assert not picture.findall(".//{*}script")


@pytest.mark.slow
def test_a_position_seen_by_a_tree_search(tmp_path):
    view = analyze(RECORD, agent("uct:simulations=200"), 6, out=tmp_path / "position.png")
    assert view.variation == [2] and view.visits.sum() == 200 and view.visits.argmax() == 2
    assert view.values[2] == view.value == 1 and np.isnan(view.values[0])
    assert view.policy[[2, 5, 7]] == pytest.approx(1 / 3)
    assert (tmp_path / "position.png").read_bytes().startswith(b"\x89PNG")


def test_a_position_seen_by_an_agent_without_a_tree():
    view = analyze(RECORD, perfect, 1)
    assert view.visits is None and view.values[1:].tolist() == [-1, -1, -1, 0, -1, -1, -1, -1]
    assert ttt.outcome(final := ttt.replay([0, *view.variation])) == 0 and final.over


@pytest.mark.parametrize(
    ("record", "settings", "message"),
    [
        (RECORD, {"move": 8}, "from 0 to 7"),
        (RECORD, {"move": 7}, "the game is over"),
        (RECORD, {"out": "a.gif"}, r"\.png or \.svg"),
        (
            Record("b.sgf", ttt, error=Problem(3, "c1 is occupied")),
            {},
            "b.sgf: move 3: c1 is occupied",
        ),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_analysed_is_refused(record, settings, message):
    with pytest.raises(UsageError, match=message):
        analyze(record, perfect, **settings)
