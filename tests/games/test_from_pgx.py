import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, agent, make
from jaxgames.base.frozen import repeat
from jaxgames.core.play import random_moves
from jaxgames.testing import check_game
from tests.support import KEY, TINY


@pytest.fixture
def pgx():
    with jax.enable_x64(False):
        return pytest.importorskip("pgx")


@pytest.mark.parametrize("name", ["animal_shogi", "backgammon"])
@pytest.mark.slow
def test_a_game_is_pgxs_own_move_for_move(name, pgx):
    game, keys = make(f"pgx:{name}"), jax.random.split(KEY, 16)
    check_game(game, games=8)
    with jax.enable_x64(False):
        peer = pgx.make(name)
        theirs = jax.vmap(peer.init)(keys if game.has_chance else repeat(KEY, 16))
        ours, first, step = (
            jax.vmap(game.init)(keys),
            theirs.current_player,
            jax.jit(jax.vmap(peer.step)),
        )
        apply, resolve, observe = (
            jax.jit(jax.vmap(f)) for f in (game.apply, game.resolve, game.observe)
        )
        totals = np.zeros(16)
        while (going := ~np.asarray(theirs.terminated)).any():
            np.testing.assert_array_equal(observe(ours)[going], theirs.observation[going])
            np.testing.assert_array_equal(
                jax.vmap(game.legal)(ours)[going], theirs.legal_action_mask[going]
            )
            np.testing.assert_array_equal(ours.turn[going], (theirs.current_player != first)[going])
            key = jax.random.fold_in(KEY, ours.ply.max())
            actions = random_moves(game, key, ours)
            theirs, ours = step(theirs, actions, jax.random.split(key, 16)), apply(ours, actions)
            if game.has_chance:
                ours = resolve(ours, theirs._dice @ np.array([6, 1]))
            totals += going * np.asarray(theirs.rewards[np.arange(16), first])
    assert ours.over.all() and len(set(totals)) >= 2 + game.has_chance
    np.testing.assert_array_equal(jax.vmap(game.outcome)(ours), totals)


@pytest.mark.slow
def test_it_trains_sweeps_and_plays_matches(pgx, tmp_path):
    config = TINY | {"game": "pgx:animal_shogi", "iterations": 1}
    sweep = jaxgames.sweep(
        config, {"optimizer.learning_rate": [0.001, 0.01]}, out=tmp_path / "sweep", progress=False
    )
    assert [row["status"] for row in sweep.rows] == ["finished"] * 2
    run = next((tmp_path / "sweep").glob("**/snapshots")).parent
    game, players = (
        make("pgx:animal_shogi"),
        (agent("uct:simulations=50"), agent("policy", model=run)),
    )
    assert jaxgames.match(game, *players, 8, out=tmp_path / "match", progress=False).score > 0.5
    assert not any(record.error for record in jaxgames.records(tmp_path / "match" / "games"))
    with pytest.raises(UsageError, match="trained on pgx:animal_shogi, and cannot play pgx:hex"):
        players[1].adapt(make("pgx:hex"))


def test_its_tic_tac_toe_is_a_draw(pgx):
    game = make("pgx:tic_tac_toe")
    assert jaxgames.solve(game, game.replay("0"), progress=False).best_moves == ["4"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("kuhn_poker", "hidden information"),
        ("2048", "not for two players"),
        ("minatar-breakout", "not for two players"),
        ("animal-shogi", "did you mean 'animal_shogi'"),
    ],
)
def test_another_kind_of_game_is_refused_with_the_reason(name, reason, pgx):
    with pytest.raises(UsageError, match=reason):
        make(f"pgx:{name}")
