"""Records that nobody here made."""

import re

import pytest

from jaxgames import make, records


def margin(result):
    found = re.fullmatch(r"([BW])\+([0-9.]+)", result or "")
    return float(found[2]) * (1 if found[1] == "B" else -1) if found else None


@pytest.mark.optimised
@pytest.mark.slow
def test_every_9x9_game_replays_and_scores_as_recorded(data):
    found = list(records(data / "go9x9"))
    assert len(found) == 49_894 + 4438 + 400 and not any(record.error for record in found)
    scored = [r for r in found if "goquest" not in r.file and margin(r.result)]
    assert len(scored) == 684 and all(record.score == margin(record.result) for record in scored)


@pytest.mark.optimised
@pytest.mark.slow
def test_every_finished_wthor_game_gives_its_score(data):
    found = list(records(data / "othello" / "wthor-2001-2021.tar.gz"))
    finished = [record for record in found if record.score is not None]
    assert not any(record.error for record in found) and len(finished) > 0.99 * len(found) > 50_000
    assert all(record.score == (margin(record.result) or 0) for record in finished)


def test_wthor_and_its_transcript_agree(data):
    binary, text = (list(records(data / "othello" / f"WTH_1985.{end}")) for end in ("wtb", "pgn"))
    assert len(binary) == 954
    assert [(r.moves, r.result, r.error) for r in binary] == [
        (r.moves, r.result, None) for r in text
    ]


def test_the_nogo_games_replay(data):
    found = list(records(data / "nogo" / "hahanogo-games", game=make("nogo")))
    assert len(found) == 30 and not any(record.error for record in found)
    assert sum(len(record.moves) for record in found) == 1679


@pytest.mark.slow
def test_files_as_programs_save_them(data):
    found = {record.file.rpartition("/")[2]: record for record in records(data / "sgf-samples")}
    assert len(found) == 21 and not any(record.error for record in found.values())
    assert found["utf16le.sgf"].moves == found["utf8bom.sgf"].moves
    assert (found["fox-65495949.SGF"].komi, found["nihon-kiin.sgf"].komi) == (7.5, 6.5)
    assert [found[f"{language}.sgf"].black for language in ("chinese", "korean")] == [
        "古力",
        "이세돌",
    ]
