import jax
import numpy as np
import pytest

from jaxgames import UsageError, make, search, training
from jaxgames.base.frozen import repeat
from jaxgames.learners.side_by_side import step_all
from jaxgames.runs.config import read_config
from jaxgames.training.utility import ScoreUtility
from tests.support import KEY, LOADER, TINY
from tests.training.test_selfplay import Scripted


@pytest.mark.parametrize(
    ("komi", "worth"), [(0.5, 0.25 + 0.75 * np.tanh(3.5 / 2)), (4, 0), (5, -0.25 - 0.75 * 0.46212)]
)
def test_a_win_is_worth_more_the_wider_it_is_and_still_counts_as_one(komi, worth):
    game = ScoreUtility(rules=make("go", size="1x4", komi=komi), share=0.75, scale=2.0)
    _, moves = training.self_play(game, Scripted(moves=(1, 4, 4)), KEY, training.start(game, 1), 3)
    np.testing.assert_allclose(moves.reward[:, 0], [0, 0, worth], atol=1e-5)
    assert training.game_metrics(moves)["black_score"] == (np.sign(worth) + 1) / 2


@pytest.mark.slow
def test_a_search_then_takes_the_widest_of_its_wins():
    game = make("othello", size=4)

    def margins(state):
        children = {a: game.step(state, a) for a in np.flatnonzero(game.legal(state))}
        return {
            action: -game.score(child).item() if child.over else -max(margins(child).values())
            for action, child in children.items()
        }

    rng, cases = np.random.default_rng(0), []
    while len(cases) < 12:
        state = game.init()
        while state.empty.count() > 2 and not state.over:
            state = game.step(state, rng.choice(np.flatnonzero(game.legal(state))))
        found = margins(state)
        if len(set(found.values())) == 2 and min(found.values()) > 0:
            cases.append((state, max(found, key=found.get)))

    def right(rules):
        agent = search.Gumbel(simulations=16)
        return sum(agent.act(rules, KEY, repeat(s, 1))[0].action[0] == best for s, best in cases)

    assert right(game) < right(ScoreUtility(rules=game, share=0.5, scale=16.0)) == 12


@pytest.mark.slow
def test_runs_side_by_side_each_store_their_own_as_the_values_target():
    def run(share):
        selfplay = {"moves": 24, "score_weight": 1.0, "score_utility": share, "score_scale": 8.0}
        config = read_config(TINY, {"game": "othello:size=4", "selfplay": selfplay})
        game, learner = config.game, config.learner.prepare(config.game, KEY, LOADER)
        return learner, game, KEY, learner.init(game, KEY)

    shares = 0.5, 0.9
    for share, (state, _) in zip(shares, step_all([*map(run, shares)]), strict=True):
        rows = jax.device_get(state.replay.rows)
        margins = 4 * rows.extras["score"][rows.has_value]
        assert len(np.unique(margins)) > 4
        expected = (1 - share) * np.sign(margins) + share * np.tanh(margins / 8)
        np.testing.assert_allclose(rows.value[rows.has_value], expected, atol=1e-6)


def test_the_narrowest_win_must_keep_some_worth():
    with pytest.raises(UsageError, match=r"selfplay\.score_utility should be less than 1"):
        read_config(TINY, {"selfplay.score_utility": 1.0})
