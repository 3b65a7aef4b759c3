"""The shipped models against outside engines."""

import itertools
import time
from collections.abc import Sequence

import jax

import jaxgames
from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from benchmarks.timing import repeat
from experiments.engines import GNUGO, grhino, stockfish

_GO = "go:size=9,komi=7.5"


def against_engines(request: Request) -> Table:
    """Each model plays with its own search. At NoGo, `nogo9` meets only the first opponent."""

    def searching(model: str, simulations: int) -> str:
        return f"{model}:simulations={request.pick(simulations, 16, 2)}"

    level, (depth, empties) = request.pick(3, 3, 1), request.pick((8, 18), (4, 10), (2, 4))
    at_nogo = [(searching("nogo9-v2", 800), opponent) for opponent in request.opponents]
    at_nogo.append((searching("nogo9", 800), request.opponents[0]))
    at_othello = [f"othello8-patterns:depth={depth},solve_empties={empties}"]
    at_othello += [searching("othello8-v2", 800), searching("othello8", 800)]
    matches = [
        *(("nogo", player, opponent) for player, opponent in at_nogo),
        *(("othello", player, grhino(level)) for player in at_othello),
        (_GO, searching("go9", 400), GNUGO),
        *((_GO, searching("go9", 100), opponent) for opponent in request.go_opponents),
    ]
    names = {grhino(level): f"GRhino at level {level}", GNUGO: "GNU Go"}
    rows = []
    for game, player, opponent in matches:
        result = request.match(game, player, opponent, request.pick(100, 4, 2))
        name = names.get(opponent, f"`{opponent}`")
        rows.append(Row.of_match(f"`{player}` against {name}", "", result))
    note = (
        "Go has positional superko and komi 7.5. GNU Go 3.8 plays at level 10, with Chinese rules."
    )
    return Table("The shipped models against outside engines", rows, [note])


def nogo(request: Request) -> Table:
    """The strongest NoGo model against each opponent, with its own search and with no playouts."""
    budget, rows = f"simulations={request.pick(800, 16, 2)}", []
    players = f"nogo9-v3:{budget}", f"puct:model=nogo9-v3,{budget}"
    for opponent, player in itertools.product(request.opponents, players):
        result = request.match("nogo", player, opponent, request.pick(100, 4, 2))
        rows.append(Row.of_match(f"`{player}` against `{opponent}`", "", result))
    note = (
        "The model's own search takes a fifth of a leaf's value from four random playouts, and "
        "`puct` asks the network alone. Both keep their trees between moves. Their constants were "
        "chosen with earlier snapshots, and with other seeds and openings."
    )
    return Table("NoGo against an outside engine", rows, [note])


def othello(request: Request) -> Table:
    """The strongest Othello model against one opponent, and the time of its moves."""
    player = "othello8-fitted" + request.pick("", ":max_nodes=10000", ":max_nodes=100")
    opponent = request.othello_opponent or grhino(request.pick(3, 3, 1))
    name = f"`{opponent}`" if request.othello_opponent else "GRhino"
    result = request.match("othello", player, opponent, request.pick(100, 4, 2))
    seconds = _seconds_a_move(
        player, [each.moves for each in result.played[: request.pick(4, 1, 1)]]
    )
    rows = [
        Row.of_match(f"`{player}` against {name}", "", result),
        Row("Its mean seconds a move", "", result.seconds[0] / result.timed_moves[0], style=".2f"),
        Row(f"The slowest of {len(seconds)} moves, timed alone", "", max(seconds), style=".2f"),
    ]
    note = "The search's constants were chosen with other seeds. It runs on one core."
    return Table("Othello against an outside engine", rows, [note])


def _seconds_a_move(spec: str, games: Sequence[Sequence[int]]) -> list[float]:
    """Times a player in each of Black's positions in some games of Othello."""
    game, player, key = jaxgames.make("othello"), jaxgames.agent(spec), jax.random.key(0)

    def seconds(moves: Sequence[int]) -> float:
        states = jax.block_until_ready(repeat(game.replay(moves), 1))
        start = time.perf_counter()
        jax.block_until_ready(player.act(game, key, states))
        return time.perf_counter() - start

    seconds([])  # which compiles the search
    return [seconds(moves[:ply]) for moves in games for ply in range(0, len(moves), 2)]


def backgammon(request: Request) -> Table:
    """`backgammon-td` against GNU Backgammon, with neither looking beyond its own turn."""
    result = request.match(
        "backgammon", "backgammon-td", "gnubg:plies=0", request.pick(2000, 20, 2)
    )
    points = 2 * result.score - 1 if result.points is None else result.points  # if no gammon fell
    rows = [
        Row.of_match("`backgammon-td` against GNU Backgammon at 0 plies", "", result),
        Row("Its points a game", "", points, style="+.3f"),
    ]
    note = "Both play for money, without the cube. The two games of a pair have the same dice."
    return Table("Backgammon against GNU Backgammon", rows, [note])


def chess(request: Request) -> Table:
    """`chess-td` against Stockfish at the lowest rating that it offers."""
    milliseconds, rows, times = request.pick(50, 10, 1), [], []
    for depth in request.pick((2, 3), (2,), (1,)):
        player, opponent = f"chess-td:depth={depth}", stockfish(1350, milliseconds)
        result = request.match("chess", player, opponent, request.pick(100, 4, 2))
        rows.append(Row.of_match(f"`{player}` against Stockfish at `UCI_Elo` 1350", "", result))
        times.append(f"{1000 * result.seconds[0] / max(result.timed_moves[0], 1):.0f} ms")
    note = (
        f"Stockfish has one thread and {milliseconds} ms a move. Ours follows captures for four "
        f"more plies, and takes {' and '.join(times)}."
    )
    return Table("Chess against Stockfish", rows, [note])
