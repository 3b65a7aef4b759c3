"""PGN and EPD, against python-chess's reading of the same files."""

import io
import zipfile

import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, agent, make, records
from jaxgames.formats.history import GameHistory
from tests.support import TINY

chess, chess_pgn = pytest.importorskip("chess"), pytest.importorskip("chess.pgn")

MATE = '[White "Legal"]\n[Black "Saint Brie"]\n[Result "1-0"]\n\n1. e4 e5 2. Nf3 d6 3. Bc4 Bg4 4. Nc3 g6 5. Nxe5 Bxd1 6. Bxf7+ Ke7 7. Nd5# 1-0\n'  # noqa: E501


def read(tmp_path, text, name="games.pgn", encoding="utf-8", **options):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return list(records(tmp_path / name, **options))


def plain(record):
    return record.summary(), record.moves


def final_fen(record):
    return record.game.position_text(GameHistory.from_record(record.game, record).state)


def games_in(text):
    stream = io.StringIO(text)
    return list(iter(lambda: chess_pgn.read_game(stream), None))


def test_a_game_has_its_colours_its_result_and_its_score(tmp_path):
    (record,) = read(tmp_path, MATE)
    assert (record.white, record.black, record.result) == ("Legal", "Saint Brie", "W+")
    assert (record.outcome(), record.score, record.error, len(record.moves)) == (1, 1, None, 13)
    assert final_fen(record) == games_in(MATE)[0].end().board().fen()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (MATE.replace("\n", "\r\n"), "utf-8-sig"),
        (MATE.replace("\n", "\r"), "utf-16"),
        (MATE.replace(". ", ".").replace("\n", " ").replace("1-0 ", ""), "ascii"),
        (
            MATE.replace("e5 2.", "{a (note\n\n1-0} 1... e5!? $1 (1... c5 (1... e6) *) ; Qh5\n2."),
            "ascii",
        ),
        (MATE.replace("Nf3", "♘f3 ±").replace("Bc4", "Bf1-c4").replace('"', "“"), "utf-8"),
    ],
)
def test_a_game_as_people_save_it(text, encoding, tmp_path):
    assert plain(*read(tmp_path, text, encoding=encoding)) == plain(*read(tmp_path, MATE))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('[Variant "Atomic"]\n' + MATE, "the variant 'Atomic' is not supported"),
        (MATE.replace("Nc3", "Nc4"), "move 7: Nc4 is not legal"),
        (MATE.replace("Nc3", "--"), "move 7: -- is a null move"),
        (MATE.replace("g6", "(g6"), "move 8: a ( has no partner"),
        (MATE.replace("g6", "{g6"), "move 8: a { has no partner"),
        ('[FEN "8/8/8/8/8/8/8/k7 w - - 0 1"]\n' + MATE, "one king"),
    ],
)
def test_a_bad_game_says_why_and_loses_no_other(text, reason, tmp_path):
    bad, good = read(tmp_path, text + MATE)
    assert reason in str(bad.error) and plain(good) == plain(*read(tmp_path, MATE))


def test_chess_is_told_from_othello_by_its_first_move(tmp_path):
    for moves, name in ("g1f3 c7c5", "chess"), ("1. e4 e5", "chess"), ("1. c4 e3", "othello"):
        (record,) = read(tmp_path, f'[Event "?"]\n\n{moves} *\n')
        assert (record.game.name, record.error) == (name, None)


def test_lines_of_moves_and_of_positions(tmp_path):
    lines = read(tmp_path, "e2e4 e7e5\r\n\r\nd4 d5 c4\r\n", "book.txt", game=make("chess"))
    assert [(len(each.moves), each.error) for each in lines] == [(2, None), (3, None)]
    first, second = read(tmp_path, 'k7/8/1K6/8/8/8/8/7R b - - bm Kb8; id "a";\nk7 w\n', "a.epd")
    assert (first.turn, first.comment) == (1, 'bm Kb8; id "a";') and "8 ranks" in str(second.error)


@pytest.mark.slow
def test_real_files_are_read_as_by_python_chess(data):
    count = 0
    for file in sorted((data / "chess/pgn").iterdir()):
        for record, peer in zip(records(file), games_in(file.read_text("utf-8-sig")), strict=True):
            if "fischer" in file.name:
                assert "'fischerandom' is not supported" in str(record.error)
            elif "anastasian" in file.name:
                assert str(record.error).startswith("move 82: Z0 is a null move")
            else:
                assert bool(record.error) == bool(peer.errors)
                assert final_fen(record) == peer.end().board().fen()
                assert record.white == peer.headers["White"].strip("?")
                count += 1
    assert count > 100


@pytest.mark.slow
@pytest.mark.parametrize("book", ["2moves_v2.pgn", "noob_2moves.epd"])
def test_a_match_from_a_real_book_is_stored_as_pgn_that_others_read(book, data, tmp_path):
    text = zipfile.ZipFile(data / f"chess/{book}.zip").read(book).decode()
    (tmp_path / book).write_text(text[: text.index("\n[Event" if "pgn" in book else "\n", 20_000)])
    game, players = (
        make("chess:boards=1,max_moves=150"),
        (agent("alphabeta:depth=2"), agent("random")),
    )
    result = jaxgames.match(
        game, *players, 8, openings=tmp_path / book, out=tmp_path / "m", names=('a "b"', "c")
    )
    files = sorted((tmp_path / "m/games").iterdir())
    for number, (file, played) in enumerate(zip(files, result.played, strict=True)):
        (record,), (peer,) = records(file), games_in(file.read_text())
        assert not peer.errors and final_fen(record) == peer.end().board().fen()
        assert peer.headers["Result"] == ("1/2-1/2", "1-0", "0-1")[played.outcome]
        assert record.outcome() == played.outcome and record.players[number // 4] == 'a "b"'
        assert ("epd" in book) == (
            peer.board().fen() != chess.STARTING_FEN and peer.board().board_fen() in text
        )
    assert result.score > 0.7 and result.distinct_games == 8


@pytest.mark.slow
def test_records_serve_analysis_and_training(tmp_path):
    (record,) = read(tmp_path, MATE)
    view = jaxgames.analyze(record, agent("alphabeta:depth=2"), out=tmp_path / "game.png")
    assert view.mistakes[0].played == "f3e5" and view.values[-1] == 1
    assert list(jaxgames.training_games(str(tmp_path / "games.pgn"), make("chess"))) == [
        ([m.action for m in record.moves], 1)
    ]
    (tmp_path / "games.pgn").write_text(
        "".join(f"1. {f}3 {g}6 2. Kf2 1-0\n" for f in "f" for g in "abcdefgh")
    )
    config = {key: TINY[key] for key in ("network", "optimizer", "evaluation")}
    config |= {"game": "chess:boards=1,max_moves=8", "learner": "supervised", "iterations": 1}
    run = jaxgames.train(config | {"records": tmp_path / "games.pgn"}, out=tmp_path / "run")
    assert np.isfinite(jaxgames.load(run).weights["policy"]["kernel"]).all()
    with pytest.raises(
        UsageError, match="opening 1 cannot be played: it is no even game of gardner"
    ):
        jaxgames.match(
            make("gardner"),
            agent("random"),
            agent("random"),
            openings=read(tmp_path, '[Variant "Standard"]\n1. e4 *')[0].file,
        )
