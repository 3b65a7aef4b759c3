"""One of mctx's own policies as an agent, on our game and around our model."""

import cyclopts
import jax
import mctx

import jaxgames
from jaxgames import evaluators, search, testing


class MuZero(jaxgames.Agent):
    simulations: int = 16

    @jax.jit
    def act(self, game, key, states, memory=None):
        key = key[0] if key.ndim else key  # mctx takes one key for all games
        legal = jax.vmap(game.legal)(states)
        output = mctx.muzero_policy(
            params=None,
            rng_key=key,
            root=search.root(game, self.evaluator, key, states),
            recurrent_fn=search.recurrent_fn(game, self.evaluator),
            num_simulations=self.simulations,
            invalid_actions=~legal,
            dirichlet_fraction=0.0,
            temperature=0.0,
        )
        value = output.search_tree.summary().value
        return jaxgames.Decision(output.action, output.action_weights * legal, value), None


def main(*, smallest: bool = False):
    """Check the agent, and print its score against the same model without search."""
    game = jaxgames.make("tictactoe" if smallest else "othello")
    model = evaluators.Heuristic() if smallest else jaxgames.load("othello8")
    testing.check_agent(MuZero(evaluator=model, simulations=4), game, games=4)
    print("simulations  score against the policy alone")
    for simulations in [4] if smallest else [4, 16, 64]:
        players = (
            MuZero(evaluator=model, simulations=simulations),
            jaxgames.agent("policy", model=model),
        )
        result = jaxgames.match(game, *players, 4 if smallest else 40, progress=False)
        interval = f"{result.score_low:.0%} to {result.score_high:.0%}"
        print(f"{simulations:11}  {result.score:.0%} ({interval})")


if __name__ == "__main__":
    cyclopts.run(main)
