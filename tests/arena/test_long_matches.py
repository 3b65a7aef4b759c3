import shutil

import numpy as np
import pytest

from jaxgames import UsageError, agent, make, match, records, tournament
from jaxgames.arena import match as matches
from jaxgames.arena.ratings import Sample
from jaxgames.arena.saving import load_match
from jaxgames.arena.sequential import SequentialTest
from jaxgames.base.files import locked
from tests.support import ROOT

ttt, random = make("tictactoe"), agent("random")


def play(games=100, **terms):
    return match(ttt, random, random, games, progress=False, **terms)


def test_a_folder_that_is_in_use_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(UsageError, match="in use"):
        play(out=tmp_path)


@pytest.mark.filterwarnings("error")
def test_a_matchs_folder_is_read_with_no_word_about_its_own_files(tmp_path):
    play(4, out=tmp_path)
    assert len(list(records(tmp_path))) == 4


def test_a_stopped_match_keeps_its_whole_batches(tmp_path, monkeypatch):
    whole, play_games, calls = play(), matches.play_games, []

    def stopping_once(*arguments):
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return play_games(*arguments)

    monkeypatch.setattr(matches, "play_games", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        play(out=tmp_path)
    with pytest.raises(UsageError, match="part of a match with other"):
        play(out=tmp_path, seed=1)
    assert play(out=tmp_path).played == whole.played and len(calls) == 3


def test_an_unfinished_match_of_version_1_goes_on(tmp_path, monkeypatch):
    shutil.unpack_archive(ROOT / "tests" / "samples" / "unfinished-match-v1.zip", tmp_path)
    whole, play_games, calls = play(), matches.play_games, []
    monkeypatch.setattr(matches, "play_games", lambda *each: calls.append(1) or play_games(*each))
    assert play(out=tmp_path).played == whole.played and len(calls) == 1


@pytest.mark.parametrize("name", ["tournament.json", "results.json", "matches/01-02/match.json"])
def test_a_tournament_goes_on_past_a_file_that_was_cut_short(name, tmp_path):
    def standings(**terms):
        players = dict.fromkeys("abc", random)
        result = tournament(ttt, players, 8, out=tmp_path, progress=False, **terms)
        return [(row.name, row.elo) for row in result.standings]

    before, kept = standings(), tmp_path / "matches/02-03/match.json"
    stamp = kept.stat().st_mtime_ns
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:50])
    with pytest.raises(UsageError, match="another seed"):
        standings(seed=1)
    assert standings() == before and kept.stat().st_mtime_ns == stamp


@pytest.mark.parametrize(("elo", "wrong"), [(0, "elo1"), (40, "elo0")])
def test_the_sequential_test_errs_once_in_twenty_at_most(elo, wrong):
    generator, errors, lengths = np.random.default_rng(0), 0, []
    for _ in range(400):
        scores = generator.binomial(2, 1 / (1 + 10 ** (-elo / 400)), 4096) / 2
        test, pairs = SequentialTest.between((0, 40)), 0
        while not test.accepted:
            test = test.after(Sample(scores[: (pairs := pairs + 32)], pairs))
        errors, lengths = errors + (test.accepted == wrong), [*lengths, pairs]
    # A test of fixed length needs 410 pairs for the same errors.
    assert 0.01 < errors / 400 < 0.06 and np.mean(lengths) < 300


def test_a_match_stops_once_its_test_has_decided(tmp_path):
    result = play(2048, sprt=(0, 200), out=tmp_path)
    assert result.sprt.accepted == "elo0" and result.games <= 128 and "accepts +0" in str(result)
    assert load_match(tmp_path).summary() == result.summary()
    assert play(64, sprt=(0, 1)).sprt.accepted is None
    with pytest.raises(UsageError, match="two rising Elo"):
        play(sprt=(5, 0))


def test_openings_come_from_a_book(tmp_path):
    (book := tmp_path / "book.pgn").write_text("a1 b2 c3\nb2 a1\nb1 b2 a3\nc1 c2\n")
    played, lines = play(16, openings=book).played, [(0, 4, 8), (4, 0), (1, 4, 6), (2, 5)]
    for line in lines:  # each at its whole length, and from both sides
        assert sum(game.moves[: len(line)] == line for game in played) == 4
    assert all(ttt.replay(list(game.moves)).over and game.ending == "rules" for game in played)
    assert len({game.moves[:3] for game in play(64, openings=book, opening_plies=1).played}) > 12
    book.write_text("a1 b2\na1 a1\n")
    with pytest.raises(UsageError, match="opening 2 cannot be played: move 2"):
        play(8, openings=book)


@pytest.mark.slow
def test_xot_is_a_book(data):
    path = data / "othello" / "xot-openings.txt"
    game, book = make("othello"), set(path.read_text().lower().split())
    played = match(game, random, random, 20, openings=path).played
    assert {"".join(map(game.move_name, each.moves[:8])) for each in played} <= book
