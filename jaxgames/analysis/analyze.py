"""An agent's view of a record, as a picture."""

import os
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxgames.agents.base import Agent
from jaxgames.analysis.position import draw_moves, draw_position
from jaxgames.analysis.views import GameView, PositionView, view_game, view_position
from jaxgames.base.errors import UsageError
from jaxgames.base.plotting import entitle, require_picture, save_picture
from jaxgames.base.progress import progress_bar
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import seed_key
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import Record

WORST_MISTAKES = 5


def analyze(
    record: Record,
    agent: Agent,
    move: int | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: bool = True,
) -> PositionView | GameView:
    """Shows what an agent thinks of one position of a record, or of the whole game.

    Args:
        record: One of `jaxgames.records`.
        agent: The one to ask.
        move: The moves after which to look. Without it, every position is valued.
        out: A .png or .svg file for the picture.
        seed: Decides the agent's chance.
        progress: Whether to show progress on standard error.

    Returns:
        For a position, its `policy`, `values` and `visits` by action, its `variation` and its
        `value`. For a game, Black's `values` by move, and the worst `mistakes`.
    """
    if out is not None:
        require_picture(Path(out))
    line = replayed(record, agent, move)
    key = seed_key(seed)
    first = line.game.sides[0]
    players = players_of(record, line.game)
    view: PositionView | GameView
    if move is None:
        with progress_bar("analyze", len(line.states), progress) as report:
            view = view_game(line, agent, key, WORST_MISTAKES, report)
        figure = _draw_game(view, first)
        entitle(figure, players + (f", {record.result}" if record.result else ""))
    else:
        following = record.moves[move : move + 1]
        state = line.facing(following[0].colour or 0) if following else line.state
        if state.over:
            raise UsageError(f"the game is over after move {move}, so there is no move to analyse")
        view = view_position(line.game, agent, key, state)
        figure = (draw_position if line.game.places_stones else draw_moves)(line.game, state, view)
        caption = (
            f"After move {move}: {line.game.sides[state.turn]} to move, value {view.value:+.2f}"
        )
        played = (
            f", and played {line.game.move_name(following[0].action, state)}" if following else ""
        )
        entitle(figure, players, caption + played)
    if out is not None:
        save_picture(figure, Path(out))
    return view


def players_of(record: Record, game: Rules) -> str:
    """Says who played a `record` of `game`, and on which side."""
    named = zip(record.players, game.sides, strict=True)
    return " against ".join(f"{name} ({side})" if name else side for name, side in named)


def replayed(record: Record, agent: Agent, move: int | None) -> GameHistory:
    """Replays a `record` up to any `move`, under rules that suit the `agent`."""
    if not isinstance(agent, Agent):
        raise UsageError("only our own agents can analyse; GTP does not say what an engine thinks")
    game, last = record.require_sound(move), len(record.moves)
    if move is not None and not 0 <= move <= last:
        raise UsageError(f"move should be from 0 to {last}, the length of the game, not {move}")
    # A record's ko rule and move limit are no news to warn a model of.
    own = {name: getattr(game, name) for name in getattr(game, "_for_records", ())}
    game = agent.adapt(game.replace(**{name: getattr(type(game), name) for name in own})).replace(
        **own
    )
    return GameHistory.from_record(game, record, move)


def _draw_game(view: GameView, side: str) -> Figure:
    figure = Figure(figsize=(11, 4), layout="constrained")
    panel, moves = figure.subplots(), np.arange(len(view.values))
    panel.axhline(0, color="#888", linewidth=0.8)
    panel.fill_between(moves, view.values, color="C0", alpha=0.12)
    panel.plot(moves, view.values, color="C0")
    for rank, mistake in enumerate(view.mistakes, 1):
        span = [mistake.move - 1, mistake.move]
        label = f"{rank}. {mistake}"
        panel.plot(span, view.values[span], color="C3", linewidth=2.5, label=label)
        marker = {"boxstyle": "circle,pad=0.2", "color": "C3"}
        panel.text(
            mistake.move,
            view.values[mistake.move],
            str(rank),
            color="w",
            fontsize=8,
            ha="center",
            va="center",
            bbox=marker,
        )
    if view.mistakes:
        figure.legend(
            loc="outside right center",
            frameon=False,
            fontsize=9,
            handlelength=0,
            title="Worst mistakes",
        )
    panel.set(xlabel="moves played", ylabel=f"value for {side}", ylim=(-1.1, 1.1))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.grid(alpha=0.25)
    panel.spines[["top", "right"]].set_visible(False)
    return figure
