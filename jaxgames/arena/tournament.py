"""A round robin. Each match is saved as it ends, so the same call again plays only the rest."""

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from jaxgames.arena.cached import kept_match
from jaxgames.arena.code import code_of
from jaxgames.arena.match import MatchConfig, adapt, play_match
from jaxgames.arena.players import Player
from jaxgames.arena.ratings import Fit
from jaxgames.arena.result import MatchResult
from jaxgames.arena.saving import describe_player, read_match
from jaxgames.arena.unfinished import Unfinished
from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.files import check_folder, own_folder, set_aside, write_json
from jaxgames.base.progress import progress_bar
from jaxgames.config.defaults import Defaults
from jaxgames.config.settings import defaults_of, values_of
from jaxgames.core.rules import Rules
from jaxgames.games.registry import spec_of
from jaxgames.storage import migrations
from jaxgames.storage.provenance import OnChange, require_choice
from jaxgames.storage.traces import Tracer

FORMAT, VERSION = "jaxgames-tournament", 2
MARKER, RESULTS = "tournament.json", "results.json"


@dataclasses.dataclass(frozen=True)
class Standing:
    """One player's line of the table. Elo is above the anchor, with a 95% interval."""

    name: str
    elo: float
    elo_low: float
    elo_high: float
    games: int
    score: float
    seconds_per_move: float | None


@dataclasses.dataclass(frozen=True)
class TournamentResult:
    """What a round robin came to. Printing it gives a table.

    Attributes:
        anchor: The player whose rating is 0.
        standings: Strongest first, each with `name`, `elo`, `elo_low`, `elo_high`, `games`, `score`
            and `seconds_per_move`.
        cross_table: Each player's score against each other.
        matches: Each match's result, by its two players' names.
    """

    anchor: str
    standings: list[Standing]
    cross_table: dict[str, dict[str, float]]
    matches: dict[tuple[str, str], MatchResult] = dataclasses.field(repr=False)

    def summary(self) -> dict[str, Any]:
        """Returns the figures without the games, ready for JSON."""
        return {
            "anchor": self.anchor,
            "standings": [vars(standing) for standing in self.standings],
            "cross_table": self.cross_table,
            "matches": [
                {"first": a, "second": b, **m.summary()} for (a, b), m in self.matches.items()
            ],
        }

    def __str__(self) -> str:
        names = [standing.name for standing in self.standings]
        ranks, rows = [str(rank) for rank in range(1, len(names) + 1)], []
        for rank, row in zip(ranks, self.standings, strict=True):
            interval = f"{row.elo_low:+.0f} to {row.elo_high:+.0f}"
            time = "" if row.seconds_per_move is None else f"{1000 * row.seconds_per_move:.3f}"
            scores = (
                "-" if n == row.name else f"{self.cross_table[row.name][n]:.0%}" for n in names
            )
            figures = f"{row.elo:+.0f}", "anchor" if row.name == self.anchor else interval
            rows.append([rank, row.name, *figures, f"{row.score:.0%}", time, *scores])
        header = ["", "player", "Elo", "95% interval", "score", "ms/move", *ranks]
        sides = ["right", "left", *["right"] * (len(header) - 2)]
        lines = [tabulate(rows, header, "plain", disable_numparse=True, colalign=sides)]
        for (first, second), result in self.matches.items():
            if result.irregular():
                lines.append(f"{first} against {second}: {result.irregular()}")
        return "\n".join(lines)


def tournament(
    game: Rules,
    players: Mapping[str, Player],
    games: int = 100,
    *,
    anchor: str | None = None,
    seed: int = 0,
    opening_plies: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    changed_code: OnChange = "refuse",
) -> TournamentResult:
    """Plays a round robin, and rates all players in one Elo fit.

    Args:
        game: The rules.
        players: Two or more, by name.
        games: An even number, for every two of them.
        anchor: The name of the one whose rating is 0. By default, the first.
        seed: Decides the openings and all other chance.
        opening_plies: Random moves that start each pair. By default, enough to vary them well.
        out: A folder for the results and the games. The same call resumes there, and players may be
            added at the end.
        progress: Whether to show progress on standard error.
        changed_code: If you have edited code that saved matches ran: `continue` keeps them, and
            `restart` sets them aside and plays them again.

    Returns:
        The standings, and each match.
    """
    if not isinstance(players, Mapping) or len(players) < 2:
        raise UsageError("a tournament needs two or more players, each under a name")
    names, terms = list(players), MatchConfig(games=games, seed=seed, opening_plies=opening_plies)
    if (anchor := anchor or names[0]) not in names:
        raise unknown("anchor", anchor, names)
    rules, tracer = adapt(game, list(players.values())), Tracer()
    if out is not None:
        out = Path(out).expanduser()
        defaults = Defaults.read(read_tournament(out))
        players = {name: defaults.applied_to(player) for name, player in players.items()}
        terms = defaults.applied_to(terms)
    pairings = sorted(itertools.combinations(range(len(names)), 2), key=lambda pair: pair[::-1])
    matches = {}
    with (
        _claim(out, game, players, terms, anchor, changed_code, tracer),
        progress_bar("tournament", len(pairings), progress) as report,
    ):
        for number, (i, j) in enumerate(pairings):

            def report_games(done: float, remark: str, number: int = number) -> None:
                report(number + done / terms.games, f"match {number + 1}/{len(pairings)}, {remark}")

            pair = [(names[n], players[names[n]]) for n in (i, j)]
            (_, first), (_, second) = pair
            own = _terms_of(terms, i, j)
            if out is None:
                matches[i, j] = play_match(rules, (first, second), own, report_games, Unfinished())
            else:
                folder, code = match_folder(Path(out), i, j), code_of(game, [first, second], tracer)
                matches[i, j] = kept_match(folder, game, pair, own, report_games, code)
        result = _tabulate(names, anchor, matches)
        if out is not None:
            write_json(Path(out, RESULTS), result.summary())
    return result


def read_tournament(folder: Path) -> dict[str, Any]:
    """Returns what tournament.json holds, which in a new folder is only its format."""
    return migrations.tournament(check_folder(folder, MARKER, FORMAT, VERSION), folder)


def match_folder(tournament: Path, first: int, second: int) -> Path:
    """Returns the folder of the match between two players, counted from 0."""
    return tournament / "matches" / f"{first + 1:02d}-{second + 1:02d}"


def _terms_of(terms: MatchConfig, i: int, j: int) -> MatchConfig:
    """Gives a match openings of its own, since the fit takes matches to be independent."""
    return terms.replace(seed=int(np.random.SeedSequence([terms.seed, i, j]).generate_state(1)[0]))


@contextlib.contextmanager
def _claim(
    out: str | os.PathLike[str] | None,
    game: Rules,
    players: Mapping[str, Player],
    terms: MatchConfig,
    anchor: str,
    on_change: OnChange,
    tracer: Tracer,
) -> Iterator[None]:
    if out is None:
        yield
        return
    plan = {"game": spec_of(game), **values_of(terms)}
    entries = [describe_player(*player) for player in players.items()]
    with own_folder(Path(out), MARKER, FORMAT, VERSION):
        saved = read_tournament(Path(out))
        changes = [
            f"another {key} (was {saved[key]})"
            for key in plan
            if saved.get(key, plan[key]) != plan[key]
        ]
        # The matches say who played, so one who has finished none, such as a mistyped engine, may
        # still be put right.
        edited, everyone = {}, list(players.values())
        for folder in sorted(Path(out).glob("matches/[0-9]*-[0-9]*")):
            if not (match := read_match(folder)):
                continue
            places = [int(number) - 1 for number in folder.name.split("-")]
            for place, before in zip(places, match.header["players"], strict=True):
                now = entries[place] if place < len(entries) else None
                if not (now and _is_same(before, now, players[now["name"]])):
                    changes.append(f"the player {before['name']!r} changed, moved or left out")
            own = _terms_of(terms, *places)
            if (match.header["seed"], match.result.games) != (own.seed, own.games):
                changes.append("another seed or number of games")
            code = code_of(game, [everyone[n] for n in places if n < len(everyone)], tracer)
            if files := code.changes(match.header["code"]):
                edited[folder] = files
        if changes:
            raise UsageError(f"cannot resume {out} with {changes[0]}; give a new --out")
        require_choice(on_change, sorted({*itertools.chain(*edited.values())}), str(out))
        for folder in edited if on_change == "restart" else ():
            set_aside(folder, Path(out, "old"))
        kept = {"version": VERSION, "defaults": vars(Defaults.read(saved).completed())}
        write_json(Path(out, MARKER), saved | plan | {"anchor": anchor, "players": entries} | kept)
        yield


def _is_same(before: dict[str, Any], now: dict[str, Any], player: Player) -> bool:
    """Compares players, apart from how long an engine is waited for and how many run at once."""
    # A setting that the saved player lacks is newer than the tournament, which had its default.
    defaults, ignored = defaults_of(player), {"timeout": None, "processes": None}
    first, second = (e | {"settings": defaults | e["settings"] | ignored} for e in (before, now))
    if "evaluator" in first.keys() & second.keys() and first["evaluator"] != second["evaluator"]:
        second["evaluator"] = migrations.evaluator_name(player.evaluator)  # type: ignore[union-attr]
    return first.items() <= second.items()


def _tabulate(
    names: list[str], anchor: str, matches: dict[tuple[int, int], MatchResult]
) -> TournamentResult:
    samples = {pair: result._sample() for pair, result in matches.items()}
    fit = Fit(len(names), samples, names.index(anchor))
    elos, margins = fit.elos, [fit.margin([number]) for number in range(len(names))]
    cross: dict[str, dict[str, float]] = {name: {} for name in names}
    games, seconds, moves = np.zeros((3, len(names)))
    for (i, j), result in matches.items():
        cross[names[i]][names[j]], cross[names[j]][names[i]] = result.score, 1 - result.score
        games[[i, j]] += result.games
        seconds[[i, j]] += result.seconds
        moves[[i, j]] += result.timed_moves
    standings = [
        Standing(
            name=name,
            elo=float(elos[i]),
            elo_low=float(elos[i] - margins[i]),
            elo_high=float(elos[i] + margins[i]),
            games=int(games[i]),
            score=float(np.mean(list(cross[name].values()))),
            seconds_per_move=float(seconds[i] / moves[i]) if moves[i] else None,
        )
        for i, name in enumerate(names)
    ]
    by_name = {(names[i], names[j]): result for (i, j), result in matches.items()}
    return TournamentResult(anchor, sorted(standings, key=lambda s: -s.elo), cross, by_name)
