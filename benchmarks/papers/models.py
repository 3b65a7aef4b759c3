"""The shipped models against outside engines."""

from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from experiments.engines import GNUGO, grhino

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
