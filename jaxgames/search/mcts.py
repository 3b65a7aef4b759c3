"""Monte Carlo tree search over any evaluator. Subclasses supply the rule that selects moves."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import mctx
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.base.frozen import Count, repeat, take
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.decision import Decision
from jaxgames.core.game import Game
from jaxgames.core.sampling import MASKED, batch_keys, fold, mask_logits
from jaxgames.core.state import State
from jaxgames.evaluators.base import Evaluator, evaluate
from jaxgames.search import tree as trees

_ROOT, _NOISE, _SIMULATIONS, _CHOICE = range(4)
_TO_LOWER = "simulations, or the number of games"


class TreeSearch(Agent):
    """The loop of select, expand and back up. Hooks with names in the singular take one tree."""

    simulations: Count = 32
    sensible: bool = False  # search only `game.candidates`: no filling of eyes, no early pass
    engine: Literal["jaxgames", "mctx"] = "jaxgames"

    @jax.jit
    def act(
        self, game: Game, key: Array, states: State, memory: Any = None
    ) -> tuple[Decision, Any]:
        keys = batch_keys(key, states)
        tree = self.search(game, keys, states, memory)
        decision = jax.vmap(self._decide)(fold(keys, _CHOICE), tree, states)
        value = jnp.where(states.over, tree.raw_values[:, trees.ROOT], decision.value)
        policy = decision.policy * ~tree.root_invalid_actions
        memory = tree.replace(extra_data=None) if self._kept > 1 else None
        return Decision(decision.action, policy, value), memory

    def blank_memory(self, game: Game, states: State) -> Any:
        self.check_memory(game, states, _TO_LOWER)
        return trees.blank(states, self._nodes, game.num_actions) if self._kept > 1 else None

    @jax.jit
    def search(self, game: Game, key: Array, states: State, memory: Any = None) -> mctx.Tree:
        """The finished trees, for those who want more than the decision."""
        keys = batch_keys(key, states)
        self.check_memory(game, states, _TO_LOWER)
        logits, values = self._evaluate(game, fold(keys, _ROOT), states)
        is_invalid = logits == MASKED
        logits, extra = jax.vmap(self._add_noise)(fold(keys, _NOISE), logits)
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
        keys = fold(keys, _SIMULATIONS)
        if self.engine == "mctx":

            def expand(_: None, key: Array, actions: Array, states: State) -> tuple[Any, State]:
                return self._expand(game, batch_keys(key, states), states, actions)

            return self._mctx(keys[0], root, expand, is_invalid, extra)

        if memory is None:
            tree = trees.blank(states, self._nodes, game.num_actions)
        else:
            tree = jax.vmap(trees.subtree, (0, 0, None))(memory, states, self._kept)
        tree = trees.with_root(tree, root).replace(
            root_invalid_actions=is_invalid, extra_data=extra
        )
        lanes = jnp.arange(len(keys), dtype=jnp.int32)

        choices = trees.Choices(*jnp.full((2, len(keys), self._nodes), -1, jnp.int32))
        if memory is not None:
            kept = repeat(jnp.arange(self._kept, dtype=jnp.int32), len(keys))
            choices = trees.reconsider(
                tree,
                choices,
                jnp.where(tree.node_visits[:, : self._kept] > 0, kept, -1),
                self._select,
            )

        def simulate(number: Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
            tree, choices, past = carry
            edge, paths = trees.descend(
                game, tree, choices, jax.vmap(self._select_root)(tree), past
            )
            parents = take(tree.embeddings, (lanes, edge.parent)).replace(past=edge.past)
            step, children = self._expand(game, fold(keys, number), parents, edge.action)
            node = self._kept + number
            tree = trees.attach(tree, node, edge, step, children)
            first = self._first_choices(tree, jnp.full_like(lanes, node), step.prior_logits)
            choices = choices._replace(action=choices.action.at[:, node].set(first))
            return tree, trees.reconsider(tree, choices, paths, self._select), edge.past

        start = tree, choices, states.past
        return lax.fori_loop(jnp.int32(0), jnp.int32(self.simulations), simulate, start)[0]

    def _add_noise(self, key: Array, logits: Array) -> tuple[Array, Any]:
        """The root's logits for the search, and the tree's `extra_data`."""
        raise NotImplementedError

    def _select(self, tree: mctx.Tree, node: Array) -> Array:
        raise NotImplementedError

    def _select_root(self, tree: mctx.Tree) -> Array:
        return self._select(tree, jnp.int32(trees.ROOT))

    def _first_choices(self, tree: mctx.Tree, nodes: Array, logits: Array) -> Array:
        """The choice at a new node of each tree, which has these logits."""
        return jax.vmap(self._select)(tree, nodes)

    def _decide(self, key: Array, tree: mctx.Tree, state: State) -> Decision:
        raise NotImplementedError

    def _mctx(
        self,
        key: Array,
        root: mctx.RootFnOutput,
        expand: mctx.RecurrentFn,
        invalid: Array,
        extra: Any,
    ) -> mctx.Tree:
        """The same search by mctx's own loop."""
        raise NotImplementedError

    @property
    def leaf_evaluator(self) -> Evaluator:
        """What is asked about each new node."""
        return self.evaluator

    @property
    def _kept(self) -> int:
        """The nodes that a search may inherit. The root always has a place."""
        return 1

    @property
    def _nodes(self) -> int:
        return self._kept + self.simulations

    def _evaluate(self, game: Game, keys: Array, states: State) -> tuple[Array, Array]:
        logits, values = evaluate(self.leaf_evaluator, game, keys, states)
        allowed = jax.vmap(game.candidates if self.sensible else game.legal)(states)
        return mask_logits(logits, allowed), values

    def _expand(
        self, game: Game, keys: Array, states: State, actions: Array
    ) -> tuple[mctx.RecurrentFnOutput, State]:
        children = jax.vmap(game.step)(states, actions)
        logits, values = self._evaluate(game, keys, children)
        # A forfeit, or a step in a finished game, leaves the turn where it was.
        result = jnp.where(children.turn == states.turn, values, -values)
        step = mctx.RecurrentFnOutput(
            reward=jnp.where(children.over, result, 0),
            discount=jnp.where(children.over, 0, jnp.float32(-1)),
            prior_logits=logits,
            value=values,
        )
        return step, children

    def check_memory(self, game: Game, states: State, settings: str) -> None:
        """Refuses trees that would not fit, and names the `settings` to lower."""
        games = states.turn.shape[0]
        stored = states if self.engine == "mctx" else states.replace(past=None)
        per_level = games * game.num_actions * trees.BYTES_PER_EDGE + bytes_of(stored)
        # mctx copies the tree as it goes, and reuse holds the old one while it builds the new.
        copies = 2 if self.engine == "mctx" or self._kept > 1 else 1
        check_memory(
            copies * self._nodes * per_level,
            f"a search of {self.simulations:,} simulations in {games:,} games at once",
            settings,
        )
