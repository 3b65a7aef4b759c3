"""Monte Carlo tree search over any evaluator. Subclasses supply the rule that selects moves."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.agents.base import Agent
from jaxgames.base.devices import is_cpu
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Positive
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.branches import count_branches, count_rolls
from jaxgames.core.decision import NO_ROOM, Decision
from jaxgames.core.hashing import identity_words
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import MASKED, batch_keys, choose, fold, mask_logits, quantile
from jaxgames.evaluators.base import Evaluator
from jaxgames.search import simulation
from jaxgames.search.expansion import Expansion
from jaxgames.search.learnt import expansion_for
from jaxgames.search.node import Node, view
from jaxgames.search.tree import ROOT, Leaf, Statistics, Tree

_ROOT, _NOISE, _SIMULATIONS, _CHOICE = range(4)
_TO_LOWER = "simulations, or the number of games"

_LEVELS_ON_AN_ACCELERATOR = 8
_GOLDEN = np.uint32(0x9E3779B9)  # the golden section of 2**32, whose multiples spread evenly


class TreeSearch(Agent):
    """Monte Carlo tree search around any evaluator, for a batch of games.

    Override a step to change it: `root_noise`, `select`, `backup` or `decide`. Each is written for
    one game, and runs under `jit` and `vmap`. Only `select` has no default here.

    In a game with chance, a move leads to a chance node. Its rolls are visited as often as they
    are likely, and none of those steps is asked about it. Around MuZero's model, the nodes hold its
    hidden states, and the rules only say which moves are legal at the root.

    Attributes:
        evaluator: Gives each new node its logits and its value.
        simulations: New nodes for each move.
        sensible: Whether to search only `game.candidates`: no filling of eyes, and no early pass.
        safe_pass: Whether to play on where a pass would lose, as in Go with dead stones standing.
        leaves: The most simulations that share one call of the evaluator. Above 1, a search in a
            few games at once is faster and may be weaker.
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
    leaves: Count = 1
    prior_temperature: Positive = 1.0

    _IS_ONE_LEAF_A_MOVE: ClassVar[bool] = False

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
        return Statistics(node.total_visits, node.value).with_one_more(value).value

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
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, Any]:
        keys = batch_keys(key, states)
        tree = self._grown(game, keys, states, memory)
        memory = tree.replace(noise=None) if self._kept > 1 else None
        return self._decision(game, keys, states, tree), memory

    def _decision(self, game: Rules, keys: Array, states: Position, tree: Tree) -> Decision:
        roots = view(tree.replace(pending=None), slice(None), ROOT, 0)
        slot, policy, value = jax.vmap(self.decide)(fold(keys, _CHOICE), roots)
        action = tree.action(tree.games, ROOT, slot.astype(jnp.int32))
        policy = jnp.where(tree.logits[:, ROOT] > MASKED, policy, 0).astype(jnp.float32)
        value = jnp.where(states.over, roots.tree.raw_values[:, 0], value).astype(jnp.float32)
        if tree.actions is not None:
            spread = jnp.zeros((len(keys), game.num_actions), jnp.float32)
            policy = spread.at[tree.games[:, None], roots.actions].add(policy)
            action = jnp.where(tree.is_cut, NO_ROOM, jnp.maximum(action, 0))
            value = jnp.where(tree.is_cut, jnp.nan, value)
        return Decision(action, policy[:, : game.num_actions], value)

    def blank_memory(self, game: Rules, states: Position) -> Any:
        self.check_memory(game, states, _TO_LOWER)
        return self._empty(game, states) if self._kept > 1 else None

    @jax.jit
    def search(self, game: Rules, key: Array, states: Position, memory: Any = None) -> mctx.Tree:
        """Searches, for those who want more than the decision.

        Args:
            game: The rules.
            key: One random key, or [B] of them.
            states: [B] positions.
            memory: What the last call of `act` returned, if subtrees are reused.

        Returns:
            The B finished trees. The columns of a chance node are its rolls.
        """
        tree = self._grown(game, batch_keys(key, states), states, memory)
        return tree.to_mctx(count_branches(game))

    @property
    def leaf_evaluator(self) -> Evaluator:
        """What is asked about each new node: by default, `evaluator`."""
        return self.evaluator

    def check_memory(self, game: Rules, states: Position, settings: str) -> None:
        """Refuses trees for `states` of `game` that would not fit, naming `settings` to lower."""
        one_node = jax.eval_shape(functools.partial(self._empty, nodes=1), game, states)
        copies = 2 if self._kept > 1 else 1  # reuse holds one tree while it builds another
        check_memory(
            copies * (self._kept + self.simulations) * bytes_of(one_node),
            f"a search of {self.simulations:,} simulations in {len(states.turn):,} games at once",
            settings,
        )

    def _grown(self, game: Rules, keys: Array, states: Position, memory: Tree | None) -> Tree:
        self.check_memory(game, states, _TO_LOWER)
        is_plain = not (game.has_chance or self.leaf_evaluator.has_dynamics)
        if len(keys) == self._leaves == 1 and is_cpu() and is_plain:
            return self._grown_in_two_passes(game, keys, states, memory)
        tree = self._planted(game, keys, states, memory)
        return self._simulate(game, keys, tree, states.past, (0, self.simulations))

    def _grown_in_two_passes(
        self, game: Rules, keys: Array, states: Position, memory: Tree | None
    ) -> Tree:
        """Grows the same trees by a program that holds the evaluator once, and not twice.

        A person waits for one game's first move, and compiling the evaluator is most of that wait.
        So a first pass of the loop makes one simulation, whose leaf is replaced by the root.
        """
        inherited, root_keys = self._inherited(game, states, memory), fold(keys, _ROOT)

        def grow(number: Array, tree: Tree) -> Tree:
            is_first, root = number == 0, tree.leaf(self._kept)
            root = root._replace(embedding=states.replace(past=None))
            expansion = self._expansion(game).replace(stand_in=(is_first, root_keys, states))
            dynamics = expansion.dynamics(fold(keys, _SIMULATIONS))
            tree = self._with_root(game, keys, states, inherited, root, memory is not None)
            rounds = 0, jnp.where(is_first, 1, self.simulations)
            strategy = self._strategy(game)
            return simulation.simulate(tree, states.past, dynamics, strategy, self._kept, rounds)

        logits = inherited.logits[:, ROOT]
        _, noise = jax.eval_shape(jax.vmap(self._prepare_root), keys, logits)
        return lax.fori_loop(
            0, 2, grow, inherited.replace(noise=jax.tree.map(jnp.zeros_like, noise))
        )

    def _planted(
        self, game: Rules, keys: Array, states: Position, memory: Tree | None, allowed: Any = True
    ) -> Tree:
        """Returns the trees before the first simulation, with any `allowed` [A] moves open."""
        expansion, tree = self._expansion(game), self._inherited(game, states, memory)
        root = expansion.root(fold(keys, _ROOT), states).in_slots(expansion.slots)
        root = root._replace(embedding=root.embedding.replace(past=None))
        return self._with_root(game, keys, states, tree, root, memory is not None, allowed)

    def _inherited(self, game: Rules, states: Position, memory: Tree | None) -> Tree:
        if self._kept > 1 and self.leaf_evaluator.has_dynamics:
            raise UsageError("reuse needs the rules, since a hidden state names no position")
        if memory is None:
            return self._empty(game, states)
        seen, states = memory.data.read().embedding, states.replace(past=None)
        return memory.below(jax.vmap(_are_same, (None, 0, 0))(game, seen, states), self._kept)

    def _with_root(
        self,
        game: Rules,
        keys: Array,
        states: Position,
        tree: Tree,
        root: Leaf,
        is_kept: bool,
        allowed: Any = True,
    ) -> Tree:
        is_open = jax.vmap(game.candidates if self.sensible else game.legal)(states)
        is_open = jax.vmap(game.safe_moves)(states, is_open) if self.safe_pass else is_open
        is_open &= allowed | ~(is_open & allowed).any(axis=1, keepdims=True)
        is_open = jnp.pad(is_open, [(0, 0), (0, count_branches(game) - game.num_actions)])
        if root.actions is not None:
            is_open = jnp.take_along_axis(is_open, root.actions, 1) & (root.actions >= 0)
        logits = mask_logits(root.logits, is_open)
        logits, noise = jax.vmap(self._prepare_root)(fold(keys, _NOISE), logits)
        tree = tree.with_root(root._replace(logits=logits)).replace(noise=noise)
        return simulation.with_choices(tree, self._strategy(game), self._kept if is_kept else 1)

    def _simulate(
        self, game: Rules, keys: Array, tree: Tree, past: Any, rounds: tuple[Any, Any]
    ) -> Tree:
        dynamics = self._expansion(game).dynamics(fold(keys, _SIMULATIONS))
        return simulation.simulate(tree, past, dynamics, self._strategy(game), self._kept, rounds)

    def _empty(self, game: Rules, states: Position, nodes: int | None = None) -> Tree:
        zeros = jnp.zeros(len(states.turn), jnp.float32)
        logits = jnp.zeros((len(zeros), count_branches(game)), jnp.float32)
        expansion = self._expansion(game)
        like = Leaf(zeros, zeros, zeros, logits, expansion.embedding_like(states), states.rolling)
        like = like.in_slots(expansion.slots)
        return Tree.empty(like, nodes or self._kept + self.simulations, self._leaves > 1)

    def _expansion(self, game: Rules) -> Expansion:
        return expansion_for(game, self.leaf_evaluator, self.sensible, self.prior_temperature)

    def _strategy(self, game: Rules) -> simulation.Strategy:
        is_mean, rolls = type(self).backup is TreeSearch.backup, count_rolls(game)

        def select(node: Node) -> Array:
            slot = self._checked("select", node)
            return jnp.where(node.is_chance, _next_roll(node, rolls), slot) if rolls else slot

        def backup(node: Node, value: Array) -> Array:
            if is_mean or not rolls:
                return self.backup(node, value)
            weights = node.prior * (node.visits > 0)
            return jnp.where(
                node.is_chance, (weights * node.q).sum() / weights.sum(), self.backup(node, value)
            )

        return simulation.Strategy(
            select=select,
            select_root=functools.partial(self._checked, "select_root"),
            select_first=None if rolls else self._select_first,
            backup=backup,
            levels=_LEVELS_ON_AN_ACCELERATOR if is_mean and not is_cpu() else 1,
            leaves=self._leaves,
            virtual_loss=self._virtual_loss,
            is_one_leaf_a_move=self._IS_ONE_LEAF_A_MOVE,
        )

    def _prepare_root(self, key: Array, logits: Array) -> tuple[Array, Any]:
        """Returns the root's logits for the search, and the noise that breaks ties."""
        noise_key, tie_key = jax.random.split(key)
        noisy = mask_logits(self.root_noise(noise_key, logits).astype(jnp.float32), logits > MASKED)
        return noisy, jax.random.bits(tie_key, logits.shape, jnp.uint32)

    def _checked(self, rule: str, node: Node) -> Array:
        chosen = jnp.asarray(getattr(self, rule)(node))
        if chosen.shape or not jnp.issubdtype(chosen.dtype, jnp.integer):
            raise UsageError(
                f"{type(self).__name__}.{rule} should return one action, not "
                f"{chosen.dtype}{list(chosen.shape)}; node.best(scores) picks one"
            )
        return chosen.astype(jnp.int32)

    @property
    def _select_first(self) -> Callable[[Array], Array] | None:
        """A quicker way to what `select` picks at a new node, from its logits."""
        return None

    @property
    def _virtual_loss(self) -> float:
        return 0.0

    @property
    def _leaves(self) -> int:
        return min(self.leaves, self.simulations)

    @property
    def _kept(self) -> int:
        """The nodes that a search may inherit. The root always has a place."""
        return 1


def decide_by_visits(key: Array, root: Node, temperature: ArrayLike) -> Decision:
    """Samples by `visits ** (1 / temperature)`. At 0, the better Q parts the most visited moves."""
    # A kept subtree may have been reached without the ko that now forbids one of its moves.
    visits = jnp.where(root.legal, root.visits, 0).astype(jnp.float32)
    best = choose(key, mask_logits(root.q, visits == visits.max()))
    sampled = choose(key, mask_logits(jnp.log(visits), visits > 0), temperature)
    action = jnp.where(jnp.asarray(temperature) > 0, sampled, best)
    return Decision(action, visits / jnp.maximum(visits.sum(), 1), root.q[best])


def _next_roll(node: Node, rolls: int) -> Array:
    """Draws each roll with its own probability, in a sequence that soon evens out."""
    bits = node._tie_breaks()[0] + node.total_visits.astype(jnp.uint32) * _GOLDEN
    return quantile(jax.nn.softmax(node.logits[:rolls]), (bits >> 8).astype(jnp.float32) / 2**24)


def _are_same(game: Rules, seen: Position, state: Position) -> Array:
    """Marks those of [N] positions that are `state`, at the same point of a game."""

    def words(state: Position) -> Array:
        return identity_words(
            [game.identity(state), state.turn, state.ply, state.last, state.rolling]
        )

    return (jax.vmap(words)(seen) == words(state)).all(axis=1)
