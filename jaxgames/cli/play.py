"""The commands in which players meet. Their docstrings are the help."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import jaxgames
from jaxgames.cli.options import Browser, ChangedCode, Json, Port
from jaxgames.config.specs import ENGINES, format_spec, parse_spec
from jaxgames.protocols.process import PROCESSES, TIMEOUT

_Timeout = Annotated[float, Parameter(help="Seconds that an engine has for each answer.")]
_Processes = Annotated[int, Parameter(help="Games at once, and so processes, for an engine.")]
_OpeningPlies = Annotated[
    int | None,
    Parameter(help="Random moves that start each pair. By default, enough to vary them well."),
]


def match(
    game: str,
    first: str,
    second: str,
    /,
    *,
    games: int = 100,
    seed: int = 0,
    opening_plies: _OpeningPlies = None,
    out: Path | None = None,
    timeout: _Timeout = TIMEOUT,
    processes: _Processes = PROCESSES,
    openings: Path | None = None,
    sprt: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    as_json: Json = False,
) -> None:
    """Play two agents against each other, in colour-swapped pairs of games.

    Args:
        game: A game, such as nogo or go:size=13,komi=6.5.
        first: The agent whose result is given, such as runs/nogo or puct:model=nogo9-v2.
        second: Its opponent, such as mc:playouts=32 or "gtp:gnugo --mode gtp".
        games: An even number.
        seed: Decides the openings and all other chance.
        out: A new folder for the result, and an SGF file of each game. The same command
            again goes on with a match that was stopped.
        openings: A book to draw the openings from: any games that `records` reads.
        sprt: Two leads in Elo, such as 0,20. Stop once a sequential test can tell which the first
            agent has, or at --games.
    """
    rules, names = jaxgames.make(game), (first, second)
    one, other = (_player(spec, timeout, processes) for spec in names)
    result = jaxgames.match(
        rules,
        one,
        other,
        games,
        seed=seed,
        opening_plies=opening_plies,
        out=out,
        names=names,
        openings=openings,
        sprt=sprt,  # type: ignore[arg-type]
    )
    print(json.dumps(result.summary()) if as_json else f"{first} against {second}\n{result}")


def tournament(
    game: str,
    /,
    *agents: str,
    games: int = 100,
    anchor: str | None = None,
    seed: int = 0,
    opening_plies: _OpeningPlies = None,
    out: Path | None = None,
    timeout: _Timeout = TIMEOUT,
    processes: _Processes = PROCESSES,
    changed_code: ChangedCode = "refuse",
    as_json: Json = False,
) -> None:
    """Play a round robin, and rate all agents in one Elo fit.

    Args:
        game: A game, such as othello.
        agents: Two or more agents.
        games: An even number, for every two agents.
        anchor: The agent whose rating is 0. By default, the first.
        seed: Decides the openings and all other chance.
        out: A folder for the results and the games. The same command again resumes there.
    """
    players = {}
    for number, spec in enumerate(agents, 1):
        players[f"{spec} #{number}" if spec in players else spec] = _player(
            spec, timeout, processes
        )
    result = jaxgames.tournament(
        jaxgames.make(game),
        players,
        games,
        anchor=anchor,
        seed=seed,
        opening_plies=opening_plies,
        out=out,
        changed_code=changed_code,
    )
    print(json.dumps(result.summary()) if as_json else result)


def play(
    game: str,
    agent: str,
    /,
    *,
    colour: Annotated[Literal["black", "white"] | None, Parameter(alias="--color")] = None,
    out: Path | None = None,
    seed: int | None = None,
    learn: bool = False,
    browser: Browser = False,
    port: Port = 0,
) -> None:
    """Play an agent yourself.

    Args:
        game: A game, such as othello.
        agent: Your opponent, such as alphabeta:depth=6.
        colour: Yours. By default, that which moves first.
        out: A new file for the game. By default, the next free games/GAME-N.sgf, or .pgn in chess.
        seed: Makes the agent's moves repeatable.
        learn: Let the agent's table learn from the game, and keep it for the same command again.
            The agent greedy, with no model, starts from an empty table.
    """
    rules, player = jaxgames.make(game), jaxgames.agent(agent)
    if browser and learn:
        raise jaxgames.UsageError("a table learns only in the terminal; leave out --browser")
    if browser:
        jaxgames.serve_play(rules, player, colour=colour, out=out, seed=seed, name=agent, port=port)
        return
    table = _table_file(rules, agent) if learn else None
    jaxgames.play(rules, player, colour=colour, out=out, seed=seed, name=agent, learn=table)


def gtp(
    game: str,
    agent: str,
    /,
    *,
    seed: int = 0,
    handicap_compensation: Literal["chinese", "aga", "none"] = "chinese",
) -> None:
    """Serve an agent to a GUI or a referee, by the Go Text Protocol on standard input and output.

    Args:
        game: A game, such as go or othello. The controller can change the size and the komi.
        agent: An agent, such as uct:simulations=2000.
        seed: Decides the agent's chance.
        handicap_compensation: White's points for N handicap stones in Go: N, N - 1, or none.
    """
    rules, player = jaxgames.make(game), jaxgames.agent(agent)
    jaxgames.serve_gtp(rules, player, seed=seed, handicap_compensation=handicap_compensation)


def uci(agent: str, /, *, game: str = "chess", seed: int = 0) -> None:
    """Serve an agent to a chess GUI, by the Universal Chess Interface on standard input and output.

    Args:
        agent: An agent, such as uct or alphabeta:depth=4.
        game: Chess, with any settings that the agent's model needs.
        seed: Decides the agent's chance.
    """
    jaxgames.serve_uci(jaxgames.agent(agent), game=jaxgames.make(game), seed=seed)


def _table_file(game: "jaxgames.Rules", agent: str) -> Path:
    """Where `--learn` keeps its table: never in a run's snapshot, which belongs to the run."""
    from jaxgames.arena.players import AGENTS
    from jaxgames.config.settings import changed_values
    from jaxgames.models.loading import is_model, run_and_iteration, shipped_path

    model = None if agent.partition(":")[0] in ENGINES else agent
    if model and (model in AGENTS or not is_model(model)):
        name, settings = parse_spec(model)
        model = settings.get("model") if name in AGENTS or not is_model(name) else name
    if model is None or shipped_path(model):
        name = re.sub(r"[^\w.=-]", "-", format_spec(game.name, changed_values(game)))
        return Path("games", f"{name}-table.npz")
    path = Path(model).expanduser().resolve()
    if path.is_file() and path.parent.name != "snapshots":
        return path
    if path.is_file():
        return path.parent.parent / f"played-from-{path.stem.lstrip('0') or 0}.npz"
    run, iteration = run_and_iteration(path)
    return run / ("played.npz" if iteration is None else f"played-from-{iteration}.npz")


def _player(spec: str, timeout: float, processes: int) -> Any:
    is_engine = spec.partition(":")[0] in ENGINES
    return jaxgames.agent(spec, **{"timeout": timeout, "processes": processes} if is_engine else {})
