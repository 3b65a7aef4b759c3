import io
import subprocess

import pytest

from jaxgames import Agent, agent, make, serve_gtp
from jaxgames.games.go.handicap import star_points
from tests.support import COMMAND, GNUGO, needs_gnugo

REQUIRED = """protocol_version name version known_command list_commands quit
boardsize clear_board komi play genmove"""


def talk(script, game="go", player=None, **rules):
    output = io.StringIO()
    serve_gtp(make(game), player or agent("random"), script.split(";"), output, **rules)
    assert output.getvalue().endswith("\n\n")
    return [response.strip() for response in output.getvalue().split("\n\n")[:-1]]


def test_framing():
    script = "7 protocol_version # hello;;# only a comment;\tname\r\n;8 bogus;9;10 quit;name"
    assert talk(script) == ["=7 2", "= jaxgames", "?8 unknown command", "?9 unknown command", "=10"]
    listed, known, unknown = talk("list_commands;known_command undo;known_command _switch")
    assert set(REQUIRED.split()) < set(listed.split()) and (known, unknown) == ("= true", "= false")


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("play b", "syntax error"),
        ("play red A1", "syntax error"),
        ("play b 11", "syntax error"),
        ("komi nan", "syntax error"),
        ("boardsize -1", "syntax error"),
        ("time_settings 1 2", "syntax error"),
        ("boardsize 25", "unacceptable size"),
        ("play b K1", "illegal move"),
        ("play b A1;play w a1", "illegal move"),
        ("undo", "cannot undo"),
        ("loadsgf no/such.sgf", "cannot load file"),
        ("fixed_handicap 10", "invalid number of stones"),
        ("play b A1;fixed_handicap 2", "board not empty"),
        ("set_free_handicap A1 A1", "bad vertex list"),
    ],
)
def test_a_bad_line_gets_the_standard_text_and_ends_nothing(script, error):
    assert talk(f"{script};protocol_version")[-2:] == [f"? {error}", "= 2"]


def test_one_colour_can_move_twice_and_undo_takes_back():
    *_, before, _, _, after = talk("play b A1;play black B1;showboard;genmove b;undo;showboard")
    assert " 1 X X . . ." in before and after == before


@pytest.mark.slow
def test_komi_and_size_take_effect():
    script = "play b E5;komi 0.5;final_score;boardsize 3;final_score;play b B2;komi 9;final_score"
    assert [text for text in talk(script) if text != "="] == ["= B+80.5", "= W+0.5", "= 0"]


def test_play_goes_on_after_two_passes():
    assert talk("play b pass;play w pass;play b A1;time_left b 10 0") == ["="] * 4


@pytest.mark.slow
def test_a_model_refuses_a_size_that_it_cannot_serve(tiny_run):
    script = "play b b2;boardsize 4;play w b2;boardsize 3;play w b2"
    responses = talk(script, "tictactoe", agent("policy", model=tiny_run))
    assert responses == ["=", "? unacceptable size", "? illegal move", "=", "="]


def test_othello_passes_and_scores():
    moves = zip("bw" * 5, ["e6", "f4", "e3", "f6", "g5", "d6", "e7", "f5", "c5"], strict=False)
    script = ";".join(f"play {colour} {move}" for colour, move in moves)
    responses = talk(
        f"final_score;play b pass;{script};genmove w;play b pass;final_score", "othello"
    )
    assert responses == ["? cannot score", "? illegal move", *["="] * 9, "= pass", "=", "= B+64"]


def test_nogo_resigns_without_a_move():
    assert talk("komi 7.5;play b pass;play b A1;genmove w", "nogo:size=1x2")[1:] == [
        "? illegal move",
        "=",
        "= resign",
    ]


def test_loadsgf_sets_size_komi_and_position(tmp_path):
    (path := tmp_path / "a.sgf").write_text("(;SZ[3]KM[1];B[bb];W[aa];B[bb])")
    responses = talk(
        f"loadsgf {path} 2;final_score;loadsgf {path};loadsgf {path} 3;undo;final_score"
    )
    assert responses == ["= white", "= B+8", "? cannot load file", "= black", "=", "= B+8"]


def test_an_agent_that_prints_and_fails_harms_nothing(capsys):
    class Noisy(Agent):
        def act(self, game, key, states, memory=None):
            print("thinking")
            raise RuntimeError("line one\n\nline two")

    failure, name = talk("genmove b;name", "go", Noisy())
    assert failure.startswith("? internal error") and name == "= jaxgames"
    assert not capsys.readouterr().out


@needs_gnugo
@pytest.mark.parametrize("size", [7, 8, 9, 13, 19])
def test_fixed_handicaps_are_gnu_gos(size):
    game = make("go", size=size)
    script = f"boardsize {size}\n" + "".join(
        f"clear_board\nfixed_handicap {n}\n" for n in range(2, 10)
    )
    answers = subprocess.check_output([GNUGO, "--mode", "gtp"], input=script, text=True).split(
        "\n\n"
    )
    for count, answer in enumerate(answers[2:-1:2], 2):
        expected = set(answer.split()[1:]) if answer.startswith("=") else set()
        assert set(map(game.move_name, star_points(game, count))) == expected


@pytest.mark.slow
def test_the_command_writes_only_the_protocol_whatever_it_reads():
    script = b"\xff\xfe\x00junk\n1 genmove b\n" + b"x" * 100_000 + b"\nplay b z99\n2 name"
    done = subprocess.run(
        [*COMMAND, "gtp", "nogo:size=1x2", "random"], input=script, capture_output=True
    )
    unknown, move, *rest = done.stdout.decode().split("\n\n")
    assert done.returncode == 0 and unknown == "? unknown command" and move in ("=1 A1", "=1 B1")
    assert rest == ["? unknown command", "? illegal move", "=2 jaxgames", ""]
