"""Records as HexGui, benzene, Little Golem, Gomocup and KataGo write them."""

import itertools

import jax
import numpy as np
import pytest

from jaxgames import make, records
from jaxgames.formats.sgf_writer import to_sgf
from tests.support import random_games

HEX = "(;FF[4]GM[11]SZ[5]PB[a]PW[b]"
AFTER_SIDES = ";W[c3];B[b2];W[d3];B[b3];W[e3];B[b4];W[d4];B[b5])"
GOLEM = (
    "(;FF[4]EV[hex.cv.5]PB[a]PW[b]SZ[5]RE[B];W[cc];B[aa];W[cb];B[ab];W[ca];B[ac];W[cd];B[ad];W[ce])"
)
FIVE = "SZ[15];B[ah];W[cc];B[bh];W[dc];B[ch];W[ec];B[eh];W[aa];B[fh];W[fc];B[dh];W[gc])"
GO = "(;SZ[5]HA[2]KM[3.5]RU[{}]{};W[da];B[ca];W[db];B[cc];W[dc];B[ce];W[dd];B[];W[de];B[];W[])"
KATAGO = "koPOSITIONALscoreAREAtaxNONEsui1"


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.sgf", game=None):
        (tmp_path / name).write_text(text)
        return list(records(tmp_path, game=game and make(game)))

    return read


@pytest.mark.parametrize(
    ("text", "score", "result", "black"),
    [
        (f"{HEX};B[b1];W[swap-pieces]{AFTER_SIDES}", 1, None, "b"),
        (f"{HEX};B[b1];W[swap-sides]{AFTER_SIDES}", 1, None, "b"),
        (
            f"{HEX};B[b1];W[swap-pieces];B[a1];W[b2];B[b1];W[c2];B[c1];W[d2];B[d1];W[e2])",
            -1,
            None,
            "a",
        ),
        (f"{HEX};B[b1];W[swap-pieces];W[resign])", None, "B+R", "b"),
        (f"{HEX}RE[B+];B[c3];W[c2];B[d2];W[resign])", None, "B+", "a"),
        (f"{HEX};B[c3];W[c2];B[forfeit])", None, "W+F", "a"),
        (GOLEM, 1, "B+", "a"),
        (f"(;GM[4]RU[1]{FIVE}", -1, None, ""),
        (GO.format("Chinese", ";B[cb];B[cd]"), -0.5, None, ""),
        (GO.format(KATAGO, "AB[cb][cd]"), 1.5, None, ""),
        (GO.format(f"{KATAGO}whbN-1", "AB[cb][cd]"), 0.5, None, ""),
        (GO.format(f"{KATAGO}whbN", "AB[cb][cd]"), -0.5, None, ""),
    ],
)
def test_a_record_is_read_as_its_program_meant_it_and_is_written_so(
    text, score, result, black, read
):
    (record,) = read(text)
    assert (record.error, record.score, record.result, record.black) == (None, score, result, black)
    (again,) = read(to_sgf(record).decode())
    assert (again.moves, again.score) == (record.moves, score)


def test_little_golems_files_are_found_in_a_folder_with_or_without_the_game(read):
    for game in None, "hex":
        (record,) = read(GOLEM.replace("EV[hex.cv.5]", ""), "a.hsgf", game)
        assert (record.game.name, record.score) == ("hex", 1)


def test_rules_that_we_lack_are_named(read):
    assert "'4' are neither" in read(f"(;GM[4]RU[4]{FIVE}")[0].error.reason
    assert "after the end" in read(f"(;GM[4]{FIVE}")[0].error.reason
    assert "swap=true" in read(f"{HEX};B[b1];W[swap-pieces];B[a1])", game="hex")[0].error.reason


def test_a_text_file_of_any_games_moves_is_a_transcript(read):
    found = read("H8 J9 K10\nH8\n", "book.txt", "gomoku")
    assert [(len(record.moves), record.error) for record in found] == [(3, None), (1, None)]


def test_exactly_so_many_in_a_row_win_as_a_count_along_each_line_finds():
    def runs(stones):
        lines = [*stones, *stones.T]
        lines += [grid.diagonal(k) for grid in (stones, stones[::-1]) for k in range(-4, 5)]
        return {len(list(run)) for line in lines for on, run in itertools.groupby(line) if on}

    overlines = 0
    for states, *_ in random_games(make("gomoku:size=5,connect=3,exact=true"), 64):
        own, other = jax.device_get((states.mover.to_grid(), states.opponent.to_grid()))
        for mover, opponent, is_over in zip(own, other, states.over, strict=True):
            assert is_over == (3 in runs(opponent) or np.all(mover | opponent))
            overlines += max(runs(opponent), default=0) > 3 and not is_over
    assert overlines > 3
