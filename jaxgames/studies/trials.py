"""The cells of a sweep, each checked as far as it can be without running it."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from jaxgames.arena.match import MatchConfig, require_playable
from jaxgames.arena.players import Player, agent, spec_of_agent
from jaxgames.arena.saving import signature
from jaxgames.base.devices import one_device
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import Report
from jaxgames.base.provenance import Code, code_of
from jaxgames.base.settings import build, changed_values, keys_of, values_of
from jaxgames.base.specs import require_known
from jaxgames.core.game import Game
from jaxgames.evaluators.base import Uniform
from jaxgames.games.registry import spec_of
from jaxgames.runs.config import (
    LIMITS,
    MAY_CHANGE,
    Config,
    Source,
    make_game,
    pop_section,
    read_config,
    read_values,
)
from jaxgames.runs.prepared import NO_OPPONENT, UNTRAINED, PreparedRun, untrained_agent
from jaxgames.solver.truth import SolvedConfig

Opponents = Sequence[str | Player] | Mapping[str, Player]

_MATCH_KEYS = ["game", "agent", "opponents", *keys_of(MatchConfig), *keys_of(SolvedConfig)]
_DEFAULT_GAMES = 100


@dataclasses.dataclass(frozen=True)
class Trial:
    """One combination of the grid: a `config` to train and then rate, or a `player` to rate."""

    values: dict[str, Any]  # of the grid's keys, as they were understood
    identity: str  # the same whatever the grid; after a dash, the part that a run's limits decide
    game: Game
    terms: MatchConfig
    solved: SolvedConfig
    config: Config | None = None
    player: Player | None = None

    def code(self, *opponents: Player) -> Code:
        """The user's own code that it runs, and that some `opponents` do."""
        return (
            self.config.code(*opponents)
            if self.config
            else code_of(self.game, self.player, *opponents)
        )

    @property
    def label(self) -> str:
        """As the command line would give it."""
        return label_of(self.values)


class Design(NamedTuple):
    """All that a sweep will do. The first opponent is the anchor."""

    cells: list[Trial]
    opponents: dict[str, Player]


def design(
    source: Source,
    combinations: list[dict[str, Any]],
    opponents: Opponents | None,
    games: int | None,
    report: Report,
) -> Design:
    """Refuses the whole grid for any cell that could not start."""
    if common := {"opponents", "games", "opening_plies"} & set(combinations[0]):
        raise UsageError(
            f"{common.pop()} is common to all cells, and cannot be swept; "
            "set it in a match config, or give --opponent or --games"
        )
    base = _read_base(source)
    is_match = bool(base.keys() & {"agent", "opponents", "solved"})
    cells: dict[str, Trial] = {}
    for values in combinations:
        with _blaming(values):
            cell = (_match_cell if is_match else _training_cell)(base, values, games)
        if cell.identity in cells:
            raise UsageError(
                f"the cells {cells[cell.identity].label} and {cell.label} are the same"
            )
        cells[cell.identity] = cell
    checked = list(cells.values())
    if len({cell.label for cell in checked}) < len(checked):
        raise UsageError("two values of the grid read the same; give a model by its folder")
    if len({(cell.terms.games, cell.terms.opening_plies) for cell in checked}) > 1:
        raise UsageError("all cells are rated on the same openings, so those cannot be swept")
    if len({signature(cell.solved) for cell in checked}) > 1:
        raise UsageError(
            "all cells are rated on the same solved positions, so those cannot be swept"
        )
    named = _find_opponents(opponents or base.get("opponents"), checked)
    for number, cell in enumerate(checked):
        # No check depends on the seed, and some read all the records.
        if cell.values.get("seed") == checked[0].values.get("seed"):
            report(number, f"checking {cell.label}")
            with _blaming(cell.values):
                _check(cell, list(named.values()))
    return Design(checked, named)


def label_of(values: Mapping[str, Any]) -> str:
    """`key=value` words."""
    return " ".join(f"{key}={value}" for key, value in values.items()) or "the config as it is"


def _read_base(source: Source) -> dict[str, Any]:
    if not isinstance(source, Mapping):
        return read_values(source)
    # An agent with its model has no text, so those of a match config stay objects.
    players = {key: source[key] for key in ("agent", "opponents") if key in source}
    return read_values({key: source[key] for key in source if key not in players}) | players


def _training_cell(base: dict[str, Any], values: dict[str, Any], games: int | None) -> Trial:
    config = read_config(base, values)
    evaluation = config.plan.evaluation
    games = (evaluation.final_games or _DEFAULT_GAMES) if games is None else games
    changed = changed_values(config.plan) | changed_values(config.learner)
    deciding = {key: changed[key] for key in changed if not MAY_CHANGE.fullmatch(key)}
    limits = {key: changed[key] for key in LIMITS if key in changed}
    return Trial(
        values=_understood(values, config.values(), config.game),
        identity=f"{signature(config.game, deciding)}-{signature(limits)[:6]}",
        game=config.game,
        terms=MatchConfig(games=games, seed=0, opening_plies=evaluation.opening_plies),
        solved=build(SolvedConfig, values_of(evaluation)),
        config=config,
    )


def _match_cell(base: dict[str, Any], values: dict[str, Any], games: int | None) -> Trial:
    given = {"games": _DEFAULT_GAMES, "seed": 0, "opening_plies": None} | base | values
    given |= {} if games is None else {"games": games}
    game_settings, settings = pop_section(given, "game"), pop_section(given, "agent")
    require_known("key of a match config", given, _MATCH_KEYS)
    game, terms, player = (
        make_game(given.get("game"), game_settings),
        build(MatchConfig, given),
        given.get("agent"),
    )
    if isinstance(player, str):
        player = agent(player, **settings)
    elif isinstance(player, Player):
        require_known("agent setting", settings, keys_of(type(player)))
        player = player.replace(**settings)
    else:
        raise UsageError('a match config needs an agent, such as agent = "puct:model=runs/nogo"')
    known = values_of(terms) | {f"agent.{key}": value for key, value in values_of(player).items()}
    identity = signature(game, player, terms.seed)
    return Trial(
        _understood(values, known, game),
        identity,
        game,
        terms,
        build(SolvedConfig, given),
        player=player,
    )


def _understood(values: dict[str, Any], known: dict[str, Any], game: Game) -> dict[str, Any]:
    """With the types that their settings gave them. The seed comes last."""
    known = known | {f"game.{key}": value for key, value in values_of(game).items()}
    known["game"] = (
        spec_of(game) if isinstance(values.get("game"), Game) else str(values.get("game"))
    )
    keys = sorted(values, key=lambda key: key == "seed")
    return {key: known.get(key, str(values[key])) for key in keys}


def _find_opponents(given: Any, cells: list[Trial]) -> dict[str, Player]:
    given = given or [cell.config.plan.evaluation.opponent for cell in cells if cell.config]
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        given = {_name_of(each, number): each for number, each in enumerate(listed, 1)}
    given = {name: each for name, each in given.items() if each != NO_OPPONENT}
    is_rated = given or cells[0].solved.solved
    if not is_rated or not all(isinstance(each, str | Player) for each in given.values()):
        raise UsageError(
            'a sweep needs opponents, such as opponents = ["mc:playouts=32"], or solved positions'
        )
    distinct: dict[str, tuple[str, Player]] = {}
    for name, each in given.items():
        player = (
            _untrained(cells)
            if each == UNTRAINED
            else agent(each)
            if isinstance(each, str)
            else each
        )
        distinct.setdefault(signature(player), (name, player))
    return dict(distinct.values())


def _name_of(opponent: Any, number: int) -> str:
    with contextlib.suppress(UsageError):  # an agent with a model has no text
        return spec_of_agent(opponent) if isinstance(opponent, Player) else str(opponent)
    return f"opponent {number}"


def _untrained(cells: list[Trial]) -> Player:
    config = cells[0].config
    if config is None or len({cell.game.shape for cell in cells}) > 1:
        raise UsageError(
            "untrained is no opponent that all these cells can meet; add an --opponent"
        )
    return untrained_agent(dataclasses.replace(config, plan=config.plan.replace(seed=0)))


def _check(cell: Trial, opponents: list[Player]) -> None:
    player = cell.player
    if cell.config:
        with one_device():
            PreparedRun(cell.config, progress=False)
        player = agent(cell.config.plan.evaluation.agent, model=Uniform())
    assert player is not None
    cell.solved.positions(player.adapt(cell.game), progress=False)
    require_playable(cell.game, [player, *opponents], cell.terms.games, cell.terms.opening_plies)


@contextlib.contextmanager
def _blaming(values: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(
            f"{error} (in the cell {label_of(values)})" if values else error
        ) from error
