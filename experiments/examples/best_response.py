"""Trains a best response to a frozen model, and reports how far that model can be exploited."""

from pathlib import Path

import cyclopts

import jaxgames
from experiments.examples.sizes import FULL, SMALLEST


def main(*, smallest: bool = False, out: Path = Path("runs/examples")):
    """Train a model by self-play, and then from its weights an exploiter for each side."""
    config = (SMALLEST if smallest else FULL) | {"evaluation.final_games": 0}
    frozen = jaxgames.train(config, out=out / "best_response" / "frozen")
    game, victim = jaxgames.make(config["game"]), f"policy:model={frozen.folder}"

    def score(model, side):
        players = jaxgames.agent("policy", model=model), jaxgames.agent(victim)
        result = jaxgames.match(game, *players, 8 if smallest else 1000)
        return getattr(result, f"as_{side}").score

    print("Side    its own copy  best response")
    gains = []
    for side in "first", "second":
        against = {"agents": victim, "share": 1.0, "side": side}
        # The matches start from random openings, so training must meet many too.
        more = {"selfplay.opening_plies": 6, "selfplay.opening_temperature": 100.0}
        exploiter = jaxgames.train(
            config,
            {"initial_model": frozen.folder, "opponents": against, **more},
            out=out / "best_response" / side,
        )
        scores = score(frozen.model, side), score(exploiter.model, side)
        print(f"{side:6}  {scores[0]:12.1%}  {scores[1]:13.1%}")
        gains.append(scores[1] - scores[0])
    # No player gains against one that is perfect. A better response may gain more than ours.
    print(f"Exploitability: at least {100 * sum(gains) / 2:.0f} points of score")


if __name__ == "__main__":
    cyclopts.run(main)
