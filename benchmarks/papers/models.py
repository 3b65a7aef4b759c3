"""The shipped models against outside engines."""

from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from experiments.engines import GNUGO, grhino, stockfish

_GO = "go:size=9,komi=7.5"


def against_engines(request: Request) -> Table:
    """Each model plays with its own search. Only the strongest at NoGo meets every opponent."""

    def searching(model: str, simulations: int) -> str:
        return f"{model}:simulations={request.pick(simulations, 16, 2)}"

    level, (depth, empties) = request.pick(3, 3, 1), request.pick((8, 18), (4, 10), (2, 4))
    nogo = [(searching("nogo9-v2", 800), opponent) for opponent in request.opponents]
    nogo.append((searching("nogo9", 800), request.opponents[0]))
    othello = [f"othello8-patterns:depth={depth},solve_empties={empties}"]
    othello += [searching("othello8-v2", 800), searching("othello8", 800)]
    matches = [
        *(("nogo", player, opponent) for player, opponent in nogo),
        *(("othello", player, grhino(level)) for player in othello),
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
