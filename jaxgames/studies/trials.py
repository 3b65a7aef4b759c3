"""The cells of a sweep, each checked as far as it can be without running it."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxgames import learners
from jaxgames.arena.code import code_of
from jaxgames.arena.match import MatchConfig, require_playable
from jaxgames.arena.players import AGENTS, Player, agent, spec_of_agent
from jaxgames.arena.saving import signature
from jaxgames.base import inputs
from jaxgames.base.devices import one_device
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import Report
from jaxgames.config.defaults import Defaults
from jaxgames.config.settings import build, find_class, keys_of, values_of
from jaxgames.config.specs import require_known
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Uniform
from jaxgames.games.registry import spec_of
from jaxgames.learners.base import Learner
from jaxgames.runs.config import (
    LEARNERS,
    LIMITS,
    Config,
    Source,
    make_game,
    player_for,
    pop_section,
    read_config,
    read_values,
    refuse_in_vain,
)
from jaxgames.runs.prepared import NO_OPPONENT, UNTRAINED, PreparedRun, untrained_agent
from jaxgames.solver.truth import SolvedConfig
from jaxgames.storage import migrations
from jaxgames.storage.provenance import Provenance
from jaxgames.storage.traces import Tracer
from jaxgames.studies.cells import label_of
from jaxgames.studies.grid import Combination

Opponents = Sequence[str | Player] | Mapping[str, Player]

_MATCH_KEYS = [
    "game",
    "agent",
    "opponents",
    "games",
    "seed",
    "opening_plies",
    *keys_of(SolvedConfig),
]
_DEFAULT_GAMES = 100


@dataclasses.dataclass(frozen=True)
class Trial:
    """One combination of the grid: a `config` to train and then rate, or a `player` to rate."""

    values: dict[str, Any]  # of the grid's keys, as they were understood; None where one is ignored
    identity: str  # the same whatever the grid; after a dash, the part that a run's limits decide
    game: Rules
    terms: MatchConfig
    solved: SolvedConfig
    config: Config | None = None
    player: Player | None = None
    code: Provenance = dataclasses.field(default_factory=Provenance)  # once it has been checked

    @property
    def label(self) -> str:
        """As the command line would give it."""
        return label_of(self.values)

    @property
    def ignored(self) -> set[str]:
        """The keys that do nothing in this cell."""
        if self.config:
            return self.config.ignored
        is_ours = self.player and type(self.player) in AGENTS.values()
        return {f"agent.{key}" for key in self.player._ignored()} if is_ours else set()  # type: ignore[union-attr]


class Design(NamedTuple):
    """All that a sweep will do. The first opponent is the anchor."""

    cells: list[Trial]
    opponents: dict[str, Player]
    working_folder: Path | None  # where its relative paths were found, if it has any


@dataclasses.dataclass(frozen=True)
class Designer:
    """Makes a sweep's cells, with the defaults and the working folder that it began with."""

    defaults: Defaults
    working_folder: Path | None
    games: int | None
    is_new: bool
    starts_engines: bool
    tracer: Tracer

    def design(
        self,
        source: Source,
        combinations: list[Combination],
        opponents: Opponents | None,
        report: Report,
    ) -> Design:
        """Refuses the whole grid for any cell that could not start."""
        base = self._read_base(source)
        for combination in combinations:
            _refuse_common_keys(base, combination.overrides)
        with inputs.reading(self.working_folder) as read:
            cells = self._distinct_cells(base, combinations)
            _require_same_terms(cells)
            named = _find_opponents(opponents or base.get("opponents"), cells, self.defaults)
            # No check depends on the seed, and some read all the records.
            codes: dict[str, Provenance] = {}
            for number, cell in enumerate(cells):
                if (setting := label_of(cell.values | {"seed": None})) not in codes:
                    report(number, f"checking {cell.label}")
                    with _blaming(cell.values):
                        codes[setting] = self._check(cell, list(named.values()), read)
                cells[number] = dataclasses.replace(cell, code=codes[setting])
        return Design(cells, named, read.folder)

    def _read_base(self, source: Source) -> dict[str, Any]:
        if not isinstance(source, Mapping):
            return read_values(source, self.defaults)
        # An agent with its model has no text, so those of a match config stay objects.
        players = {key: source[key] for key in ("agent", "opponents") if key in source}
        if _is_league(players.get("opponents")):
            del players["opponents"]
        rest = {key: source[key] for key in source if key not in players}
        return read_values(rest, self.defaults) | players

    def _distinct_cells(self, base: dict[str, Any], combinations: list[Combination]) -> list[Trial]:
        """Makes the cells. Those that differ only in keys which do nothing there become one."""
        is_match = bool(base.keys() & {"agent", "opponents", "solved"})
        make = self._match_cell if is_match else self._training_cell
        cells: dict[str, Trial] = {}
        in_vain, have_effect = set[str](), set[str]()
        for combination in combinations:
            with _blaming(combination.shown(values := combination.overrides)):
                cell = make(base, values)
                idle = cell.ignored & values.keys()
                in_vain |= cell.config.in_vain(values) if cell.config else idle
                have_effect |= _keys_of(cell) - cell.ignored
                if idle:
                    cell = make(base, {key: values[key] for key in values if key not in idle})
                    keys = sorted(values, key="seed".__eq__)
                    cell = dataclasses.replace(cell, values={k: cell.values.get(k) for k in keys})
            cell = dataclasses.replace(cell, values=combination.shown(cell.values))
            same = cells.setdefault(cell.identity, cell)
            if same is not cell and not (idle and same.label == cell.label):
                raise UsageError(f"the cells {same.label} and {cell.label} are the same")
        if self.is_new or len(cells) < len(combinations):
            refuse_in_vain(in_vain - have_effect, " in any cell")
        return list(cells.values())

    def _training_cell(self, base: dict[str, Any], values: dict[str, Any]) -> Trial:
        config = read_config(base, values, self.defaults, self.working_folder)
        evaluation, known = config.plan.evaluation, config.values()
        games = (evaluation.final_games or _DEFAULT_GAMES) if self.games is None else self.games
        terms = MatchConfig(games=games, seed=0, opening_plies=evaluation.opening_plies)
        limits = [known[key] for key in LIMITS]
        return Trial(
            values=_understood(values, known, config.game),
            identity=f"{signature(config.deciding())}-{signature(limits)[:6]}",
            game=config.game,
            terms=self.defaults.applied_to(terms),
            solved=build(SolvedConfig, values_of(evaluation)),
            config=config,
        )

    def _match_cell(self, base: dict[str, Any], values: dict[str, Any]) -> Trial:
        given = {"games": _DEFAULT_GAMES, "seed": 0, "opening_plies": None} | base | values
        given |= {} if self.games is None else {"games": self.games}
        given = migrations.config(given, self.defaults.version)
        game_settings, settings = pop_section(given, "game"), pop_section(given, "agent")
        require_known("key of a match config", given, _MATCH_KEYS)
        if isinstance(player := given.get("agent"), str):
            player = agent(player, **settings)
        elif isinstance(player, Player):
            require_known("agent setting", settings, keys_of(type(player)))
            player = player.replace(**settings)
        else:
            raise UsageError('a match config needs an agent, such as agent = "runs/nogo"')
        game = self.defaults.applied_to(make_game(given.get("game"), game_settings))
        terms = self.defaults.applied_to(build(MatchConfig, given))
        player = self.defaults.applied_to(player)
        known = values_of(terms) | {f"agent.{k}": value for k, value in values_of(player).items()}
        return Trial(
            _understood(values, known, game),
            signature(game, player, terms.seed),
            game,
            terms,
            build(SolvedConfig, given),
            player=player,
        )

    def _check(self, cell: Trial, opponents: list[Player], read: inputs.Inputs) -> Provenance:
        """Returns the cell's own code and inputs, once it is sure that the cell can start."""
        if cell.config:
            with one_device():
                prepared = PreparedRun(cell.config, False, self.starts_engines)
            player, code = prepared.player(Uniform()), prepared.code(self.tracer)
            read.folder = prepared.inputs.folder or read.folder
        else:
            assert cell.player is not None
            player, code = cell.player, code_of(cell.game, [cell.player], self.tracer)
        cell.solved.positions(player.adapt(cell.game), progress=False)
        games, plies = cell.terms.games, cell.terms.opening_plies
        require_playable(cell.game, [player, *opponents], games, plies, self.starts_engines)
        return code


def _keys_of(cell: Trial) -> set[str]:
    return set(cell.config.values() if cell.config else cell.values)


def _require_same_terms(cells: list[Trial]) -> None:
    if len({cell.label for cell in cells}) < len(cells):
        raise UsageError("two values of the grid read the same; give a model by its folder")
    if len({(cell.terms.games, cell.terms.opening_plies) for cell in cells}) > 1:
        raise UsageError("all cells are rated on the same openings, so those cannot be swept")
    if len({signature(cell.solved) for cell in cells}) > 1:
        raise UsageError(
            "all cells are rated on the same solved positions, so those cannot be swept"
        )


def _understood(values: dict[str, Any], known: dict[str, Any], game: Rules) -> dict[str, Any]:
    """Returns a cell's values with the types that their settings gave them, and the seed last."""
    known = known | {f"game.{key}": value for key, value in values_of(game).items()}
    known["game"] = (
        spec_of(game) if isinstance(values.get("game"), Rules) else str(values.get("game"))
    )
    keys = sorted(values, key=lambda key: key == "seed")
    understood = {key: known.get(key, str(values[key])) for key in keys}
    # A kind that a migration has renamed keeps its name, or two rows would read the same.
    return understood | {key: str(values[key]) for key in keys if key.endswith("network.kind")}


def _find_opponents(given: Any, cells: list[Trial], defaults: Defaults) -> dict[str, Player]:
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
        if isinstance(each, str):
            player = _untrained(cells) if each == UNTRAINED else player_for(defaults, each)
        else:
            player = defaults.applied_to(each)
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


@contextlib.contextmanager
def _blaming(values: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(
            f"{error} (in the cell {label_of(values)})" if values else error
        ) from error


def _refuse_common_keys(base: dict[str, Any], values: dict[str, Any]) -> None:
    """Refuses to sweep the terms of the matches. A learner may have a key of such a name, too."""
    if common := {"opponents", "games", "opening_plies"} & values.keys():
        name = (base | values).get("learner", "alphazero")
        if common := common - {*keys_of(find_class("learner", name, LEARNERS, Learner))}:
            raise UsageError(
                f"{min(common)} is common to all cells, and cannot be swept; "
                "set it in a match config, or give --opponent or --games"
            )


def _is_league(opponents: Any) -> bool:
    """Tells a learner's section `opponents` from the players that a match config names so."""
    is_table = isinstance(opponents, Mapping) and opponents.keys() <= {*keys_of(learners.Opponents)}
    return is_table or isinstance(opponents, learners.Opponents)
