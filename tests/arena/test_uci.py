"""UCI both ways: Stockfish as a player, and our agents under python-chess's client."""

import contextlib
import io
import sys
import time

import pytest

from jaxgames import UsageError, agent, make, match, serve_uci
from jaxgames.config.specs import code_named
from jaxgames.evaluators import Heuristic
from tests.support import COMMAND, STOCKFISH, needs_stockfish

chess, chess_engine = pytest.importorskip("chess"), pytest.importorskip("chess.engine")

game = make("chess")
MATE_IN_ONE = "6k1/5ppp/8/8/8/8/8/R3K3 w Q - 0 1"
SLOW_ENGINE = """
import sys, time
for line in sys.stdin:
    print(line, end="", file=open(sys.argv[1], "a"))
    time.sleep(0.3 * line.startswith("go"))
    print({"uci": "uciok", "isready": "readyok", "go": "bestmove e2e4"}.get(line.split()[0], ""), flush=True)
"""  # noqa: E501


@needs_stockfish
@pytest.mark.slow
@pytest.mark.parametrize("terms", ["nodes=200", "tc=5+0.05 option.UCI_LimitStrength=true"])
def test_stockfish_beats_random_play_from_either_side(terms):
    result = match(game, agent(f"uci:{STOCKFISH} {terms}"), agent("random"), 2)
    assert result.endings == {"rules": 2} and result.score == 1


@needs_stockfish
def test_what_an_engine_cannot_do_is_refused_before_a_game():
    with pytest.raises(UsageError, match="did you mean 'UCI_Elo'"):
        agent(f"uci:{STOCKFISH} option.UCI_Elos=1350").start(game)
    with pytest.raises(UsageError, match="nodes cannot be 'many'"):
        agent(f"uci:{STOCKFISH} nodes=many")
    with pytest.raises(UsageError, match="UCI is for chess, and not for gardner"):
        match(make("gardner"), agent(f"uci:{STOCKFISH}"), agent("random"))
    assert code_named("uci:stockfish") == ["runs the command stockfish"]


def test_an_engine_hears_its_clock_and_moves_taken_back_and_loses_on_time(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_ENGINE)
    command = f"uci:{sys.executable} {tmp_path}/slow.py {tmp_path}/log"
    result = match(game, agent(f"{command} tc=0.2+1"), agent("random"), 2, opening_plies=0)
    assert [each.result for each in result.played] == ["B+T", "W+T"]
    with contextlib.closing(agent(f"{command} depth=3").start(game)) as session:
        session.begin(game.init())
        for line in "a3 a6 h3 h6", "a3 b6":
            names = line.split()
            session.choose(
                [game.parse_move(name, game.replay(names[:n])) for n, name in enumerate(names)],
                game.replay(line),
            )
    heard = (tmp_path / "log").read_text()
    assert "go wtime 200 btime 200 winc 1000 binc 1000\n" in heard and "go depth 3\n" in heard
    assert f"position fen {chess.STARTING_FEN} moves a2a3 b7b6\n" in heard


def test_a_bad_position_gets_a_reason_and_no_move():
    lines = ["joho", "position startpos moves e2e5", "go", "position fen " + MATE_IN_ONE, "go"]
    lines += ["go searchmoves e1e2", "position startpos moves" + " g1f3 g8f6 f3g1 f6g8" * 3, "go"]
    serve_uci(agent("greedy"), lines, responses := io.StringIO())
    said = [line for line in responses.getvalue().splitlines() if "info depth" not in line]
    assert said[:4] == [
        "info string e2e5 is not legal",
        "bestmove 0000",
        "bestmove a1a8",
        "bestmove e1e2",
    ]
    assert chess.Move.from_uci(said[4].split()[1]) in chess.Board().legal_moves


@pytest.mark.slow
def test_a_tree_search_counts_nodes_and_answers_the_end_of_the_input():
    lines = ["position fen " + MATE_IN_ONE, "go nodes 300", "go infinite searchmoves e1c1"]
    serve_uci(agent("puct", model=Heuristic()), lines, responses := io.StringIO())
    assert [line for line in responses.getvalue().splitlines() if "best" in line] == [
        "bestmove a1a8",
        "bestmove e1c1",
    ]


@pytest.mark.slow
def test_python_chess_plays_our_agent_with_clocks_and_stops_it():
    with chess_engine.SimpleEngine.popen_uci(
        [*COMMAND, "uci", "uct:simulations=20"], timeout=600
    ) as engine:
        engine.ping()
        board = chess.Board()
        for _ in range(12):
            board.push(engine.play(board, chess_engine.Limit(white_clock=3, black_clock=3)).move)
        with engine.analysis(chess.Board(MATE_IN_ONE)) as analysis:
            time.sleep(3)
            analysis.stop()
            assert analysis.wait().move.uci() == "a1a8"
            assert analysis.info["score"].white().score() > 500
    assert board.ply() == 12
