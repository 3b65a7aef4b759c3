import contextlib
import tarfile
import time
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxgames import UsageError, make, records, training_games
from jaxgames.cli.main import main
from jaxgames.config.specs import parse_grid, parse_spec
from jaxgames.formats import sources
from jaxgames.formats.record import Move
from jaxgames.formats.spelling import standard_result
from jaxgames.runs.presets import read_toml
from tests.formats.test_othello_records import WIPEOUT, read
from tests.formats.test_sgf import CLEAN, MOVES

START = "-------- " * 3 + "---O*--- ---*O--- " + "-------- " * 3
PLAYED = "".join(f"{'BW'[n % 2]}[{move}/-1.0/0.3]" for n, move in enumerate(WIPEOUT.split()))
GGF = f"1 (;GM[Othello]PB[A]PW[B]TY[8]RE[+64.000]BO[8 {START}*]{PLAYED};)\n"
PGN = '[Black "A"]\n[White "B"]\n[Result "64-0"]\n\n1. e6 f4 2. e3 f6\n3. g5 d6 4. e7 f5 5. c5\n'


def parsed(text, suffix=".sgf"):
    data = text.encode() if isinstance(text, str) else text
    return list(sources._Reader(None, None, [], []).parse(data, suffix, ""))


@pytest.mark.parametrize(
    ("text", "black"),
    [
        (CLEAN.lower(), ""),
        (CLEAN.title(), ""),
        (CLEAN.replace("W[cc]", "W[cc]C[Heron [3d]: good luck\nOtter [1k]: (you too) :]]"), ""),
        (CLEAN.replace("RE[", "PB[[Pond]Heron]RE["), "[Pond]Heron"),
        (CLEAN.replace("RE[", "PB[Heron [3d]]RE["), "Heron [3d]"),
        (CLEAN.replace(";W", "W").replace(";B[]", "B[]"), ""),
        *((CLEAN.replace("7.5", komi), "") for komi in ("7½", "7.5 points", "3又3/4子", "7집반")),
        (CLEAN.replace("B+R", "Black won by resignation"), ""),
    ],
)
def test_sgf_with_slips_reads_like_a_clean_file(text, black):
    (record,) = parsed(text)
    assert (record.game.size, record.komi, record.result, record.black) == (9, 7.5, "B+R", black)
    assert (record.moves, record.error) == (MOVES, None)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("RE[", "PB[A], RE["),
        CLEAN.replace(";W[cc]", "C[a] b ?;W[cc]"),
        CLEAN.replace("SZ", "size"),
    ],
)
def test_a_repair_never_swallows_a_move_or_a_result(text):
    assert parsed(text)[0].error


@pytest.mark.parametrize(
    ("standard", "spellings"),
    [
        (
            "B+R",
            "黑中盘胜|黒中押し勝ち|흑 불계승|b+r|B + Resign|White resigned|211手完 黒中押し勝ち",
        ),
        ("W+2.5", "白胜2.5目|白2目半勝ち|백 2집반승|w+2,5|White wins by 2.5|W 2.5|白胜1又1/4子"),
        ("W+0.5", "白半目勝ち|백 반집승"),
        ("W+T", "白超时胜|Black lost on time"),
        ("0", "jigo|和棋|DRAW"),
        ("Black, then White", "Black, then White"),
    ],
)
def test_results_are_spelt_as_sgf_does(standard, spellings):
    assert {standard_result(text) for text in spellings.split("|")} == {standard}


def test_fox_counts_komi_in_hundredths_of_points_or_stones():
    found = parsed("".join(f"(;SZ[9]AP[foxwq]KM[{komi}])" for komi in (350, 375, 650, 750)))
    assert [record.komi for record in found] == [7, 7.5, 6.5, 7.5]


@pytest.mark.parametrize(("rules", "points"), [("", 2), ("AGA", 1), ("Tromp-Taylor", 0)])
def test_a_handicap_is_compensated_by_the_files_rules(rules, points):
    (record,) = parsed(f"(;SZ[9]KM[0.5]RU[{rules}]HA[2]AB[cc][gg];W[ee])")
    assert (record.komi, record.game.komi) == (0.5, 0.5 + points)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ggf", GGF),
        ("a.txt", GGF),
        ("a.pgn", PGN.upper()),
        ("a.pgn", PGN.replace("]\n", "] ")),
        ("a.pgn", "Games from the club, 2024\n" + PGN),
        ("a.pgn", PGN.replace("f4", "f4?! $2 {the\n1. c4 (line} (1... f6 (1... d6) 2. f5)")),
        ("a.pgn", PGN.replace("f6\n", "f6 ; d3 is better\n").replace("c5", "c5!! 1-0")),
        ("a.pgn", PGN.replace("\n\n", '\n[FEN "8/8/8/3pP3/3Pp3/8/8/8 b - - 0 1"]\n')),
    ],
)
def test_othello_in_each_form_and_joined(name, text, tmp_path):
    first, second = read(tmp_path / name, 2 * text)
    assert " ".join(first.game.move_name(move.action) for move in first.moves) == WIPEOUT
    assert (first.black, first.white, first.result, first.score) == ("A", "B", "B+64", 64)
    assert (second.moves, second.result, second.error) == (first.moves, "B+64", None)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (PGN.replace("f4", "f4 (f6"), "parentheses"),
        (PGN.replace("f4", "f4 {oh"), "is not a point"),
        (PGN.replace('"64-0"', "64-0"), "is not a point"),
        ('[FEN "8/8 b"]\n1. f5', "no position"),
        (GGF[:-20], "breaks off"),
        (GGF.replace("TY[8]", "TY[8a]"), "anti-Othello"),
    ],
)
def test_what_cannot_be_read_says_why(text, reason):
    assert reason in parsed(text, ".txt")[0].error.reason


def test_a_draw_and_a_title():
    first, second = parsed("Club games\rf5d6c3 1/2-1/2\rRound two\rf5f6e6\r", ".txt")
    assert (first.result, len(first.moves), second.moves[1]) == ("0", 3, Move(None, 45))


def test_no_file_of_a_folder_is_passed_over_in_silence(tmp_path):
    for name in "a.sgf", "b.sgf.bak", "notes.txt":
        (tmp_path / name).write_text("Notes." if name == "notes.txt" else CLEAN)
    with pytest.warns(UserWarning, match=r"passed over: b\.sgf\.bak, notes\.txt$"):
        assert len(list(records(tmp_path))) == 1


def test_training_names_each_file_that_it_cannot_read(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 2**17)
    (tmp_path / "large.sgf").write_text(CLEAN * 10_000)
    (tmp_path / "a.sgf").write_text(CLEAN)
    with tarfile.open(cut := tmp_path / "cut.tar", "w") as archive:
        archive.add(tmp_path / "large.sgf", "inside.sgf")
    cut.write_bytes(cut.read_bytes()[:5000])
    with pytest.warns(UserWarning) as caught:
        games = list(training_games(tmp_path, make("go")))
    said = "\n".join(str(warning.message) for warning in caught)
    assert "large.sgf: the file is larger than" in said and "cut.tar: cannot be read" in said
    assert games[0] == ([40, 20, 81, 8], 1)


def test_training_reads_any_size_and_a_start_that_is_written_out(tmp_path):
    (tmp_path / "a.txt").write_text("e4c5b4\ne4e5d5\n")
    (tmp_path / "a.ggf").write_text(GGF)
    small = training_games(tmp_path / "a.txt", make("othello", size=6))
    ((line, outcome),) = training_games(tmp_path / "a.ggf", make("othello"))
    assert [len(line) for line, _ in small] == [3, 3] and (len(line), outcome) == (9, 1)


@st.composite
def damaged(draw, *samples):
    """A sample with pieces cut out, repeated, or replaced by any bytes or by its format's signs."""
    data = draw(st.sampled_from(samples)).encode()
    signs = st.text('[](){};\\"\n .-/:=,019aBW', max_size=4).map(str.encode)
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(data)))
        end = draw(st.integers(start, min(start + 12, len(data))))
        new = draw(st.binary(max_size=4) | signs | st.just(2 * data[start:end]))
        data = data[:start] + new + data[end:]
    return data


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    damaged(CLEAN, CLEAN.lower(), GGF, PGN, WIPEOUT, "(;SZ[9]HA[2]AB[aa:bb]KO[6目半]PL[W])")
    | st.binary(max_size=200),
    st.sampled_from([".sgf", ".pgn", ".ggf", ".wtb"]),
)
def test_any_bytes_give_games_or_a_reason(data, suffix):
    for record in parsed(data, suffix):
        assert record.error.reason if record.error else record.game


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(damaged('game = "go"\n[a.b]\nc = [1, {d = 2.5}]\n', "puct:a=1,b='x'", 'k=["a", 2]'))
def test_any_settings_give_values_or_a_usage_error(tmp_path_factory, data):
    (path := tmp_path_factory.getbasetemp() / "any.toml").write_bytes(data)
    text = data.decode(errors="replace")
    for parse in lambda: read_toml(path), lambda: parse_spec(text)[1], lambda: parse_grid([text]):
        with contextlib.suppress(UsageError):
            assert isinstance(parse(), dict)


@pytest.mark.parametrize("suffix", [".sgf", ".pgn", ".ggf"])
def test_no_repeated_sign_takes_quadratic_time(suffix):
    # Linear work on these takes a fraction of a second, and quadratic work many minutes.
    began = time.process_time()
    for sign in *"[](){;\\ \n1a", "] ", "a[", '[a "', "(;", "C[x]y", "1.", ")\n(AB[", "; ":
        for head in "", "(;GM[Othello]C[a] ":
            assert parsed(head + sign * (60_000 // len(sign)), suffix)
    assert time.process_time() - began < 60


@pytest.mark.parametrize(("name", "encoding"), [("Chèvre", "latin-1"), ("Jiří Šimák", "cp1250")])
def test_a_guessed_encoding_is_told_of_and_a_given_one_decides(name, encoding, tmp_path, capsys):
    text = CLEAN.replace("RE[", f"PB[{name}]RE[")
    (path := tmp_path / "game.sgf").write_bytes(text.encode(encoding))
    with pytest.warns(UserWarning, match=r"guessed.*game\.sgf.*--encoding decides"):
        assert [record.moves for record in records(path)] == [MOVES]
    with warnings.catch_warnings(action="error"):
        assert [record.black for record in records(path, encoding=encoding)] == [name]
    assert main(["records", str(path), "--encoding", encoding]) == 0
    assert name in capsys.readouterr().out
