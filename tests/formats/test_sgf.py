import gzip
import io
import sys
import tarfile
import zipfile

import pytest
from sgfmill import sgf

from jaxgames import UsageError, make, records
from jaxgames.formats import sgf as reader
from jaxgames.formats import sources
from jaxgames.formats.record import Move, Record
from jaxgames.formats.sgf import read_sgf
from jaxgames.formats.sgf_encoding import decode_sgf
from jaxgames.formats.sgf_writer import to_sgf

CLEAN = "(;GM[1]SZ[9]KM[7.5]RE[B+R];B[ee];W[cc];B[];W[ia])"
MOVES = (Move(0, 40), Move(1, 20), Move(0, 81), Move(1, 8))


def read(text, game=None):
    data = text.encode() if isinstance(text, str) else text
    (record,) = read_sgf(decode_sgf(data, None).text, "", game)
    return record


def check(tmp_path, *texts, game=None):
    (tmp_path / "games.sgf").write_text("\n".join(texts))
    return list(records(tmp_path / "games.sgf", game=game))


def as_sgf(actions, colours="BW" * 50, root="SZ[9]"):
    points = ("" if a == 81 else chr(97 + a % 9) + chr(97 + a // 9) for a in actions)
    return f"(;{root}" + "".join(f";{c}[{p}]" for c, p in zip(colours, points, strict=False)) + ")"


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        CLEAN.replace(";", "\r\n;\r\n"),
        CLEAN.replace("B[]", "B[tt]"),
        CLEAN.replace("7.5", "750"),
        CLEAN.replace("7.5", "375"),
        CLEAN.replace("7.5", "3.75"),
        b"(;CA[GB2312]PB[\xc9\xf1\xb5]" + CLEAN[7:].encode(),  # a name cut inside a character
        CLEAN.replace("7.5", " 7,50 "),
        CLEAN.replace("KM[7.5]", "KO[7目半]"),
        CLEAN.replace("(;", "(\n"),
        "From: a friend\n\n" + CLEAN + "\n-- \nsignature",
        "(;GaMe[1]SiZe[9]KoMi[7.5]REsult[B+R];Black[ee];White[cc];Black[];White[ia])",
        "(;SZ[9]KM[7.5]RE[B+R](;B[ee](;W[cc](;B[](;W[ia])(;W[aa])))(;W[dd];B[ff])))",
        "(;SZ[9]KM[7.5]RE[B+R]B[ee];C[a (;B[aa\\]) comment];W[cc];B[];W[ia])",
    ],
)
def test_files_as_people_have_them_read_like_clean_ones(data):
    record = read(data)
    assert (record.game.size, record.komi, record.result) == (9, 7.5, "B+R")
    assert (record.moves, record.error) == (MOVES, None)


@pytest.mark.parametrize(
    ("name", "label", "encoding"),
    [
        ("能ソ表", "Shift_JIS", "cp932"),  # each ends in the byte of a backslash
        ("古力", "GB2312", "gbk"),
        ("이세돌", "EUC-KR", "cp949"),
        ("Müller", "ISO-8859-1", "latin-1"),
        ("Müller", "ISO-8859-1", "utf-8"),
        ("Müller", "", "utf-8"),
        ("이세돌 九단과 조훈현", "", "cp949"),
        ("井山裕太と一力遼のたたかい", "", "cp932"),
    ],
)
def test_names_survive_their_encodings(name, label, encoding):
    record = read(CLEAN.replace("RE[", f"PB[{name}]CA[{label}]RE[").encode(encoding))
    assert (record.black, record.moves) == (name, MOVES)


@pytest.mark.parametrize("label", ["", "CA[cp1252]", "CA[TIS-620]", "CA[cp437]", "CA[nonsense]"])
def test_moves_do_not_depend_on_the_guess(label):
    for byte in range(128, 256):
        record = read(f"(;{label}PB[Jos".encode() + bytes([byte]) + b"]" + CLEAN[2:].encode())
        assert (record.moves, record.result) == (MOVES, "B+R")


def test_one_variation_for_each_move_is_no_deep_recursion():
    assert len(read("(;SZ[9]" + "(;B[](;W[]" * 2500 + ")" * 5001).moves) == 5000


@pytest.mark.parametrize(
    ("text", "move", "reason"),
    [
        ("", None, "no SGF game found"),
        (CLEAN[:-9], None, "breaks off at line 1"),
        ("(;SZ[9];B[ee];W[jj])", 2, "[jj] is not a point of the 9x9 board"),
        ("(;SZ[21])", None, "from 1 to 19"),
        ("(;GM[3])", None, "GM[3] is none of"),
        ("(;KM[lots])", None, "not a number"),
        ("(;HA[4];W[aa])", None, "does not say where its stones are"),
        ("(;SZ[9];B[ee];AW[aa];W[bb])", 2, "in the middle of the game"),
        ("(;SZ[9];B[aa]);W[bb])", None, "moves follow the game's closing"),
        ("(;[x])", None, "a value without a property"),
        pytest.param("(;" * 20_001, None, "nest deeper than 20,000", id="deep"),
        pytest.param("(;" + ";B[]" * 10_001 + ")", 10_001, "longer than 10,000", id="long"),
        pytest.param(
            "(;C[" + "x" * reader.MAX_GAME_BYTES + "])", None, "larger than 4 MB", id="large"
        ),
    ],
)
def test_a_bad_file_says_why(text, move, reason):
    assert read(text).error.move == move and reason in read(text).error.reason


def test_a_file_never_causes_an_import(tmp_path, monkeypatch):
    (tmp_path / "named_by_a_file.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    assert "name it with --game" in read("(;JG[named_by_a_file.Game])").error.reason
    assert "named_by_a_file" not in sys.modules


def test_the_first_illegal_move_is_named(tmp_path):
    found = check(
        tmp_path,
        as_sgf([1, 2, 9, 12, 19, 20, 11, 10, 11]),
        as_sgf([1, 40, 9, 0, 5]),
        as_sgf([40, 41, 40]),
        "(;SZ[9]AB[ba][ab]AW[aa])",
    )
    assert [record.error for record in found] == [
        (9, "C8 retakes a ko at once"),
        (4, "A9 is suicide"),
        (3, "E5 is occupied"),
        (None, "this is no position of go: the chain on A9 has no liberty"),
    ]


def test_what_real_games_do_is_read(tmp_path):
    cycle = [1, 9, 3, 10, 11, 80] + [0, 2, 1, 81] * 20
    found = check(
        tmp_path,
        as_sgf([40, 41, 42], colours="BBW"),
        as_sgf(cycle),
        as_sgf([40, 81, 81, 0, 81, 81]),
        as_sgf([0], colours="W", root="SZ[9]KM[0.5]HA[4];AB[cc:dd]"),
    )
    assert [(len(record.moves), record.error) for record in found] == [
        (3, None),
        (86, None),
        (6, None),
        (1, None),
    ]
    assert [found[2].score, found[3].score] == [-7.5, -1.5]


@pytest.mark.parametrize(
    "broken", ["(;GM[1];B[aa];W?(;B[bb]))", "(;GM[1];B[aa]", "(;GM[1]C[cut he"]
)
def test_a_broken_game_does_not_hide_the_rest_of_its_collection(broken, tmp_path):
    found = check(tmp_path, CLEAN, broken, CLEAN.replace("GM[1]", "EV[Meijin (3)]"), CLEAN)
    assert [record.moves for record in found] == [MOVES, (), MOVES, MOVES]
    assert "line 2" in found[1].error.reason


def test_a_tar_archive_that_was_cut_short_says_so(tmp_path):
    (tmp_path / "a.sgf").write_text(CLEAN)
    with tarfile.open(tmp_path / "t.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in "a.sgf", "b.sgf":
            archive.add(tmp_path / "a.sgf", name)
    (tmp_path / "t.tar").write_bytes((tmp_path / "t.tar").read_bytes()[:1100])
    good, cut = records(tmp_path / "t.tar")
    assert good.moves == MOVES and "cut short" in cut.error.reason


def test_folders_and_archives_are_read_in_place_past_bad_files(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 2**17)
    members = {
        "a.sgf": CLEAN,
        "b.SGF": "(;B[",
        "../c.sgf": CLEAN,
        "README.txt": "Games.",
        "._a.sgf": "\0",
    }
    members["bad.sgf.gz"] = "no gzip"
    members["bomb.sgf"] = " " * 2**20
    (folder := tmp_path / "in" / "deep").mkdir(parents=True)
    with (
        zipfile.ZipFile(folder / "z.zip", "w") as zipped,
        tarfile.open(folder / "t.tar.gz", "w:gz") as tarred,
    ):
        for name, text in members.items():
            zipped.writestr(name, text)
            (member := tarfile.TarInfo(name)).size = len(text)
            tarred.addfile(member, io.BytesIO(text.encode()))
    (folder / "g.sgf.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (folder / "x.zip").write_text("no archive")
    before = set(tmp_path.rglob("*"))
    found = {
        record.file.removeprefix(f"{folder}/"): record.error is None for record in records(tmp_path)
    }
    inside = {
        "a.sgf": True,
        "b.SGF": False,
        "../c.sgf": True,
        "bad.sgf.gz": False,
        "bomb.sgf": False,
    }
    assert found == {"g.sgf.gz": True, "x.zip": False} | {
        f"{archive}/{name}": is_good
        for archive in ("t.tar.gz", "z.zip")
        for name, is_good in inside.items()
    }
    assert set(tmp_path.rglob("*")) == before
    with pytest.raises(UsageError, match="no file or folder"):
        records(tmp_path / "missing")


def test_what_we_write_sgfmill_and_we_read():
    name = "a]b\\ (;B[aa]) é"
    record = Record("", make("go", komi=150), MOVES, (0,), (1, 2), black=name, white="x\x1b\ny")
    theirs = sgf.Sgf_game.from_bytes(to_sgf(record))
    assert (theirs.get_player_name("b"), theirs.get_komi()) == (name, 150)
    assert [node.get_move() for node in theirs.get_main_sequence()[1:3]] == [
        ("b", (4, 4)),
        ("w", (6, 2)),
    ]
    ours = read(to_sgf(record))
    assert (ours.moves, ours.komi, ours.black, ours.white) == (MOVES, 150, name, "x\\x1b\\ny")
    assert (ours.black_stones, ours.white_stones) == ((0,), (1, 2))


@pytest.mark.parametrize(
    "spec", ["nogo:size=4x5", "othello:size=6", "tictactoe", "gomoku:size=7,connect=4"]
)
def test_every_game_round_trips(spec):
    game = make(spec)
    record = read(to_sgf(Record("", game, (Move(0, 7),))))
    assert (repr(record.game), record.moves) == (repr(game), (Move(0, 7),))
