"""Monte Carlo tree search over any evaluator. Subclasses supply the rule that selects moves."""

from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import mctx
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.agents.base import Agent
from jaxgames.agents.passing import without_losing_pass
from jaxgames.base.devices import is_cpu
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Positive, SettingError, repeat, take
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.decision import Decision
from jaxgames.core.game import Game
from jaxgames.core.sampling import MASKED, batch_keys, choose, fold, mask_logits
from jaxgames.core.state import State
from jaxgames.evaluators.base import Evaluator
from jaxgames.search import expansion, leaves, parallel
from jaxgames.search import tree as trees
from jaxgames.search.node import Node

_ROOT, _NOISE, _SIMULATIONS, _CHOICE = range(4)
_TO_LOWER = "simulations, or the number of games"

Engine = Literal["auto", "sequential", "parallel"]


class TreeSearch(Agent):
    """Monte Carlo tree search around any evaluator, for a batch of games.

    Override a step to change it: `root_noise`, `select`, `backup` or `decide`. Each is written for
    one game, and runs under `jit` and `vmap`. Only `select` has no default here.

    Attributes:
        evaluator: Gives each new node its logits and its value.
        simulations: New nodes for each move.
        sensible: Whether to search only `game.candidates`: no filling of eyes, and no early pass.
        safe_pass: Whether to play on where a pass would lose, as in Go with dead stones standing.
        engine: All give the same visits. `sequential` walks each path node by node, and `parallel`
            updates all of a path at once. `auto` takes the first on a CPU or for a `backup` of
            your own, and otherwise the second.
        leaves: The most simulations that share one call of the evaluator. Above 1, a search in a
            few games at once is faster and may be weaker, and walks its paths node by node.
        prior_temperature: Divides the evaluator's logits. Above 1, the search tries more moves.

    Example:
        ```python
        class Optimistic(search.Puct):
            def select(self, node):
                return node.best(node.q + node.prior / jnp.sqrt(1 + node.visits))
        ```
    """

    simulations: Count = 32
    sensible: bool = False
    safe_pass: bool = True
    engine: Engine = "auto"
    leaves: Count = 1
    prior_temperature: Positive = 1.0

    _IS_ONE_LEAF_A_MOVE: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.engine == "parallel" and self._is_own("backup"):
            raise SettingError(f"engine=parallel would ignore the backup of {type(self).__name__}")
        if self.leaves > 1 and self._is_own("backup"):
            raise SettingError(f"leaves above 1 would ignore the backup of {type(self).__name__}")
        if self.leaves > 1 and self.engine == "parallel":
            raise SettingError(f"leaves should be 1 with engine={self.engine}, not {self.leaves}")

    def root_noise(self, key: Array, logits: Array) -> Array:
        """Perturbs the root's logits before the search. By default there is no noise.

        Args:
            key: One random key.
            logits: float32[A], with the largest at 0 and illegal moves far below.

        Returns:
            The logits [A] to search with. Illegal moves are masked again afterwards.
        """
        return logits

    def select(self, node: Node) -> Array:
        """Chooses the move that a simulation follows from a node.

        It is asked when the node is made and after each visit, and its answer is kept until the
        next. So it can depend only on the node itself.

        Args:
            node: The statistics so far. `node.best(scores)` picks a legal move.

        Returns:
            An int32 action.
        """
        raise NotImplementedError(f"{type(self).__name__} should define select")

    def select_root(self, root: Node) -> Array:
        """Chooses the action that a simulation follows from the `root`: by default, `select`."""
        return self.select(root)

    def backup(self, node: Node, value: Array) -> Array:
        """Gives a node on a simulation's path its new value: by default, the mean of its visits.

        Its parent then has that as the move's Q, negated if the move changes the turn.

        Args:
            node: Its `visits` and `q` include this simulation; its `value` and `total_visits` do
                not yet.
            value: What this simulation found at its leaf, for the side to move at `node`.

        Returns:
            The node's value, in float32.
        """
        return trees.updated_mean(node.value, node.total_visits, value)

    def decide(self, key: Array, root: Node) -> Decision:
        """Turns a finished search into a move: by default, the most visited one.

        Args:
            key: One random key.
            root: The root after the last simulation.

        Returns:
            For one game: the action, the policy [A] that self-play learns from, and the value.
        """
        return decide_by_visits(key, root, 0.0)

    @jax.jit
    def act(
        self, game: Game, key: Array, states: State, memory: Any = None
    ) -> tuple[Decision, Any]:
        keys = batch_keys(key, states)
        tree = self.search(game, keys, states, memory)
        decision = jax.vmap(lambda key, tree: self.decide(key, _root_of(tree)))(
            fold(keys, _CHOICE), tree
        )
        value = jnp.where(states.over, tree.raw_values[:, trees.ROOT], decision.value)
        policy = decision.policy * ~tree.root_invalid_actions
        memory = tree.replace(extra_data=None) if self._kept > 1 else None
        return Decision(
            decision.action.astype(jnp.int32), policy.astype(jnp.float32), value.astype(jnp.float32)
        ), memory

    def blank_memory(self, game: Game, states: State) -> Any:
        self.check_memory(game, states, _TO_LOWER)
        return trees.empty(states, self._nodes, game.num_actions) if self._kept > 1 else None

    @jax.jit
    def search(self, game: Game, key: Array, states: State, memory: Any = None) -> mctx.Tree:
        """Searches, for those who want more than the decision.

        Args:
            game: The rules.
            key: One random key, or [B] of them.
            states: [B] positions.
            memory: What the last call of `act` returned, if subtrees are reused.

        Returns:
            The B finished trees.
        """
        keys = batch_keys(key, states)
        self.check_memory(game, states, _TO_LOWER)
        tree = self._planted(game, keys, states, memory)
        if self.leaves > 1:
            return self._in_rounds(game, keys, tree, states.past, 0, self.simulations)
        recurrent_fn, keys = self._recurrent_fn(game), fold(keys, _SIMULATIONS)

        def expand(number: Array, actions: Array, parents: State) -> Any:
            return recurrent_fn(None, fold(keys, number), actions, parents)

        if self._is_parallel:
            return parallel.simulate(game, tree, states.past, self._kept, expand, self._rules)
        return self._sequentially(game, tree, states.past, memory is not None, expand)

    def _root(self, game: Game, keys: Array, states: State) -> tuple[mctx.RootFnOutput, Array, Any]:
        """With the moves that it may not try, and the tree's `extra_data`."""
        root = expansion.root(
            game,
            self.leaf_evaluator,
            fold(keys, _ROOT),
            states,
            sensible=self.sensible,
            prior_temperature=self.prior_temperature,
        )
        logits = root.prior_logits
        if self.safe_pass and game.passing == "free":
            logits = mask_logits(logits, without_losing_pass(game, states, logits > MASKED))
        prepared, extra = jax.vmap(self._prepare_root)(fold(keys, _NOISE), logits)
        return root.replace(prior_logits=prepared), logits == MASKED, extra

    def _recurrent_fn(self, game: Game) -> mctx.RecurrentFn:
        return expansion.recurrent_fn(
            game,
            self.leaf_evaluator,
            sensible=self.sensible,
            prior_temperature=self.prior_temperature,
        )

    def _planted(self, game: Game, keys: Array, states: State, memory: Any) -> mctx.Tree:
        """The trees before the first simulation."""
        root, is_invalid, extra = self._root(game, keys, states)
        if memory is None:
            tree = trees.empty(states, self._nodes, game.num_actions)
        else:
            tree = jax.vmap(trees.subtree, (0, 0, None))(memory, states, self._kept)
        return trees.with_root(tree, root).replace(
            root_invalid_actions=is_invalid, extra_data=extra
        )

    def _in_rounds(
        self, game: Game, keys: Array, tree: mctx.Tree, past: Any, start: ArrayLike, stop: ArrayLike
    ) -> mctx.Tree:
        """Some rounds of `leaves` simulations each."""
        recurrent_fn, keys = self._recurrent_fn(game), fold(keys, _SIMULATIONS)

        def expand(numbers: Array, actions: Array, parents: State) -> Any:
            many = jax.vmap(fold, (None, 0))(keys, numbers), actions, parents
            found = recurrent_fn(None, *jax.tree.map(lambda leaf: lax.collapse(leaf, 0, 2), many))
            return jax.tree.map(lambda leaf: leaf.reshape(*actions.shape, *leaf.shape[1:]), found)

        width = min(self.leaves, self.simulations)
        rounds = leaves.Rounds(width, self._virtual_loss, self._IS_ONE_LEAF_A_MOVE, start, stop)
        return leaves.simulate(game, tree, past, self._kept, expand, self._rules, rounds)

    def _sequentially(
        self, game: Game, tree: mctx.Tree, past: Any, is_reused: bool, expand: parallel.Expand
    ) -> mctx.Tree:
        """The simulations, each with a loop down its path and one back up."""
        games = jnp.arange(len(tree.parents), dtype=jnp.int32)
        choices = trees.Choices(*jnp.full((2, len(games), self._nodes), -1, jnp.int32))
        if is_reused:
            kept = repeat(jnp.arange(self._kept, dtype=jnp.int32), len(games))
            in_use = jnp.where(tree.node_visits[:, : self._kept] > 0, kept, -1)
            choices = trees.reconsider(tree, choices, in_use, self._select)

        def simulate(number: Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
            tree, choices, past = carry
            edge, paths = trees.descend(
                game, tree, choices, jax.vmap(self._select_root)(tree), past
            )
            parents = take(tree.embeddings, (games, edge.parent)).replace(past=edge.past)
            step, children = expand(number, edge.action, parents)
            node = self._kept + number
            tree = trees.attach(tree, node, edge, step, children, self.backup)
            first = self._first_choices(tree, jnp.full_like(games, node), step.prior_logits)
            choices = choices._replace(action=choices.action.at[:, node].set(first))
            return tree, trees.reconsider(tree, choices, paths, self._select), edge.past

        start = tree, choices, past
        return lax.fori_loop(jnp.int32(0), jnp.int32(self.simulations), simulate, start)[0]

    @property
    def _virtual_loss(self) -> float:
        return 0.0

    @property
    def _rules(self) -> parallel.Rules:
        return parallel.Rules(self._select_root, lambda tree: self._select(tree, jnp.int32(0)))

    @property
    def _is_parallel(self) -> bool:
        if self.engine != "auto":
            return self.engine == "parallel"
        return not (is_cpu() or self.leaves > 1 or self._is_own("backup"))

    def _prepare_root(self, key: Array, logits: Array) -> tuple[Array, Any]:
        """Returns the root's logits for the search and, as `extra_data`, noise that breaks ties."""
        noise_key, tie_key = jax.random.split(key)
        noisy = mask_logits(self.root_noise(noise_key, logits).astype(jnp.float32), logits > MASKED)
        return noisy, jax.random.bits(tie_key, logits.shape, jnp.uint32)

    def _select(self, tree: mctx.Tree, node: Array) -> Array:
        return self._action("select", self.select(Node(tree=tree, index=node)))

    def _select_root(self, tree: mctx.Tree) -> Array:
        return self._action("select_root", self.select_root(_root_of(tree)))

    def _action(self, rule: str, chosen: Any) -> Array:
        chosen = jnp.asarray(chosen)
        if chosen.shape or not jnp.issubdtype(chosen.dtype, jnp.integer):
            raise UsageError(
                f"{type(self).__name__}.{rule} should return one action, not "
                f"{chosen.dtype}{list(chosen.shape)}; node.best(scores) picks one"
            )
        return chosen.astype(jnp.int32)

    def _is_own(self, method: str) -> bool:
        """Whether a user's subclass has overridden it."""
        return not getattr(type(self), method).__module__.startswith("jaxgames.")

    def _first_choices(self, tree: mctx.Tree, nodes: Array, logits: Array) -> Array:
        """The choice at a new node of each tree, which has these logits."""
        return jax.vmap(self._select)(tree, nodes)

    @property
    def leaf_evaluator(self) -> Evaluator:
        """What is asked about each new node: by default, `evaluator`."""
        return self.evaluator

    @property
    def _kept(self) -> int:
        """The nodes that a search may inherit. The root always has a place."""
        return 1

    @property
    def _nodes(self) -> int:
        return self._kept + self.simulations

    def check_memory(self, game: Game, states: State, settings: str) -> None:
        """Refuses trees for `states` of `game` that would not fit, naming `settings` to lower."""
        games = states.turn.shape[0]
        stored = states.replace(past=None)
        per_level = games * game.num_actions * trees.BYTES_PER_EDGE + bytes_of(stored)
        per_level += self._is_parallel * 4 * games * parallel.path_length(game, self._nodes)
        per_level += (self.leaves > 1) * 4 * games * game.num_actions
        # Packing or reuse holds one tree while it builds another.
        copies = 2 if self._is_parallel or self._kept > 1 else 1
        check_memory(
            copies * self._nodes * per_level,
            f"a search of {self.simulations:,} simulations in {games:,} games at once",
            settings,
        )


def decide_by_visits(key: Array, root: Node, temperature: ArrayLike) -> Decision:
    """Samples by `visits ** (1 / temperature)`. At 0, the better Q parts the most visited moves."""
    # A kept subtree may have been reached without the ko that now forbids one of its moves.
    visits = jnp.where(root.legal, root.visits, 0).astype(jnp.float32)
    best = choose(key, mask_logits(root.q, visits == visits.max()))
    sampled = choose(key, mask_logits(jnp.log(visits), visits > 0), temperature)
    action = jnp.where(jnp.asarray(temperature) > 0, sampled, best)
    return Decision(action, visits / jnp.maximum(visits.sum(), 1), root.q[best])


def _root_of(tree: mctx.Tree) -> Node:
    return Node(tree=tree, index=jnp.int32(trees.ROOT))
