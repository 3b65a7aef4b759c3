"""The sections of a config for learning from self-play."""

from typing import Annotated

import pydantic

from jaxgames import training
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Fraction, Frozen, Natural, NonNegative, Positive
from jaxgames.config.plugins import Pluggable
from jaxgames.core.rules import Rules


class SelfPlay(Frozen):
    """A config's `[selfplay]` section.

    Attributes:
        games: How many are played at once.
        moves: Those made in each game in an iteration.
        replay: The positions to keep. More are kept if a game could not otherwise end in time.
        one_pass: Whether the updates go through the iteration's own positions, with no replay.
        ownership_weight: The weight of a loss for predicting whose each point is at the end, by
            `game.owned`. With None, that target is not kept.
        score_weight: The same for the final margin.
        score_utility: The share of a win's worth that depends on its margin, in the search and in
            the value's targets. That share is `tanh(margin / score_scale)`.
        score_scale: A wide margin, in points.
        opening_plies: Each game starts with up to this many moves that are drawn from the policy,
            with no search, and are not learnt from.
        opening_temperature: Divides the logits of those.
        fast_simulations: If above 0, most moves get only so many, and teach the policy nothing.
        full_share: The share of the moves that then get the full search.
        teacher: A model that plays all the games in place of the network, which may be of any
            other kind. This hands what one network knows to the next.
    """

    games: Count = 256
    moves: Count = 32
    replay: Count = 65_536
    one_pass: bool = False
    ownership_weight: NonNegative | None = None
    score_weight: NonNegative | None = None
    score_utility: Annotated[NonNegative, pydantic.Field(lt=1)] | None = None
    score_scale: Positive = 4.0
    opening_plies: Annotated[int, pydantic.Field(ge=0, le=1000)] = 0
    opening_temperature: Positive = 1.0
    fast_simulations: Natural = 0
    full_share: Annotated[Positive, pydantic.Field(le=1)] = 0.25
    teacher: str = ""

    def heads(self) -> dict[str, float]:
        """Gives the weight of each further head that is to be trained, by its name."""
        weights = {"ownership": self.ownership_weight, "score": self.score_weight}
        return {head: weight for head, weight in weights.items() if weight is not None}

    def capacity(self, game: Rules) -> int:
        """Gives the positions of `game` to keep, so that none goes before its result is known."""
        return self.games * max(self.replay // self.games, game.max_plies + self.moves)

    def _ignored(self) -> list[str]:
        is_read = {
            "score_scale": self.score_utility is not None,
            "opening_temperature": self.opening_plies,
            "full_share": self.fast_simulations,
        }
        return [key for key in is_read if not is_read[key]]


class Targets(Pluggable):
    """A config's `[targets]` section: what the value learns.

    Attributes:
        kind: `result`, the game's; `lambda`, a lambda-return over the search's values; or the
            import path of a function from `(game, trajectory)` to `training.Examples` of the same
            [T, B] shape. Its keyword parameters are further keys. The trajectory reaches back a
            whole game, so each position's targets are made again until its game has ended.
        td_lambda: For `lambda`: from 0, the next search value, to 1, the result.
    """

    kind: str = "result"
    td_lambda: Fraction = 0.8

    NOUN, KINDS = "targets", dict.fromkeys(("result", "lambda"))
    SHARED, ARGUMENTS = ("td_lambda",), 2

    def __call__(self, game: Rules, trajectory: training.Trajectory) -> training.Examples:
        """Makes [T, B] examples from a `trajectory` of `game`."""
        if self.kind == "result":
            return training.examples(trajectory, bootstrap=False)
        if self.kind == "lambda":
            return training.examples(trajectory, self.td_lambda)
        made = self.make()(game, trajectory)
        if not isinstance(made, training.Examples) or made.value.shape != trajectory.value.shape:
            raise UsageError(
                f"the targets {self.kind} should return training.Examples with the trajectory's "
                "two leading axes, as training.examples does"
            )
        return made

    def _ignored(self) -> list[str]:
        return ["td_lambda"] if self.kind == "result" else super()._ignored()


class Loss(Pluggable):
    """A config's `[loss]` section.

    Attributes:
        kind: `policy_value`, which is `training.policy_value_loss` with `optimizer.value_weight`
            and the weights in `[selfplay]`; or the import path of a function from
            `(outputs, batch)` to the total and a dict of metrics. Its keyword parameters are
            further keys.
    """

    kind: str = "policy_value"

    NOUN, KINDS, ARGUMENTS = "loss", dict.fromkeys(("policy_value",)), 2
