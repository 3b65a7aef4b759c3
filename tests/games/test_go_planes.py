import copy
import itertools

import jax
import numpy as np
import pytest

import jaxgames
from jaxgames.base.frozen import stack
from jaxgames.formats.checking import even_lines
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.modules import Lookup
from tests import reference
from tests.games import reference_planes as plain
from tests.support import grids, random_games

GO = jaxgames.make("go", history=7)
ALL_49 = Architecture(features="alphago+colour")
CAPTURE, ESCAPE = 44, 45
BATCH = 64  # one compiled program serves every test


@jax.jit
def _features(game, states):
    return jax.vmap(lambda s: (ALL_49.planes(game, s), game.features["patterns"].planes(game, s)))(
        states
    )


def features(game, states):
    padded = states + states[:1] * (-len(states) % BATCH)
    parts = [_features(game, stack(padded[n : n + BATCH])) for n in range(0, len(padded), BATCH)]
    return [np.concatenate(column)[: len(states)] for column in zip(*parts, strict=True)]


def positions(game, lines, every):
    """Some positions of each game: as our state, as the plain rules', and what led to them."""
    for number, line in enumerate(lines):
        state, rules, placed, last = game.init(), reference.rules_of(game), {}, None
        for ply, action in enumerate(line):
            if state.over:
                break
            if (ply + number) % every == 0:
                now = copy.copy(rules)
                now.boards = list(rules.boards)
                yield jax.device_get(state), now, dict(placed), last
            last = rules.points[action] if action < game.num_points else None
            placed[last] = ply
            state = game.step(state, np.int32(action))
            rules.play(action)


def assert_planes_agree(game, lines, every):
    states, boards, placed, _ = zip(*positions(game, lines, every), strict=True)
    planes, _ = features(game, list(states))
    for state, ours, rules, ages in zip(states, planes, boards, placed, strict=True):
        wrong = np.argwhere(ours != plain.planes(rules, ages))
        assert not len(wrong), f"row, column and plane {wrong[0]} of\n{state}"
    return planes


def random_lines(count):
    return np.array([actions for _, actions, *_ in random_games(GO, count, pass_logit=-3)]).T[
        :, :150
    ]


@pytest.mark.slow
def test_the_planes_agree_with_the_reference_on_random_games():
    planes = assert_planes_agree(GO, random_lines(8), every=5)
    assert planes.any(axis=(0, 1, 2)).sum() >= 46  # so that hardly a plane agreed by being empty


@pytest.mark.slow
def test_the_planes_agree_with_the_reference_on_real_games(data):
    lines = itertools.islice(even_lines(data / "go9x9" / "cgos.tar.gz", GO), 24)
    planes = assert_planes_agree(GO, lines, every=3)
    assert planes[..., CAPTURE].sum() > 100 and planes[..., ESCAPE].sum() > 50


LADDER = "......... ..X...... .XO...... .X....... ......... ......... ......... ......... ........."


@pytest.mark.parametrize(("breaker", "works"), [(None, True), ((7, 6), False), ((1, 7), True)])
@pytest.mark.slow
def test_a_stone_in_its_path_breaks_a_ladder(breaker, works):
    black, white = grids(LADDER)
    if breaker:
        white[breaker] = True
    start = GO.setup(black, white, 0)
    planes, _ = features(GO, jax.device_get([start, GO.step(start, 2 * 9 + 3)]))
    assert np.argwhere(planes[0, ..., CAPTURE]).tolist() == [[2, 3]] * works
    assert np.argwhere(planes[1, ..., ESCAPE]).tolist() == [[3, 2]] * (not works)


@pytest.mark.slow
def test_two_points_share_a_rollout_weight_just_when_they_look_alike():
    states, boards, _, lasts = zip(*positions(GO, random_lines(8), every=9), strict=True)
    _, entries = features(GO, list(states))
    pairs = set()
    for ours, rules, last in zip(entries, boards, lasts, strict=True):
        for point in filter(rules.allows, rules.points):
            pattern, situation = plain.pattern(rules, point), plain.situation(rules, point, last)
            response = pattern if situation[0] in ("[0, 1]", "[1, 1]") else None
            pairs |= set(zip(ours[point], enumerate([pattern, response, situation]), strict=True))
    assert len(pairs) == len(dict(pairs)) == len({looks for _, looks in pairs}) > 1000
    assert entries.min() >= 0 and entries.max() < Lookup.ENTRIES


def test_a_config_chooses_a_subset_and_pays_only_for_that():
    network, game = Architecture(features="stones, liberties+ones"), jaxgames.make("go")
    assert network.adapt(game).history == 0 and ALL_49.adapt(game).history == 7
    state = jax.eval_shape(game.init)
    assert jax.eval_shape(network.planes, game, state).shape == (9, 9, 12)
    one_row = jaxgames.make("go", size="1x5")
    patterns = jax.eval_shape(
        one_row.features["patterns"].planes, one_row, jax.eval_shape(one_row.init)
    )
    assert patterns.shape == (1, 5, 3)
    assert "while" not in str(jax.make_jaxpr(network.planes)(game, state))


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        ("go", {"features": "ladder"}, "did you mean 'ladders'"),
        ("othello", {"features": "alphago"}, "unknown othello feature 'alphago'"),
        ("go", {"features": "patterns"}, "only a network of kind lookup"),
        ("go", {"kind": "lookup"}, "needs features=patterns"),
    ],
)
def test_features_that_cannot_work_are_refused(game, settings, message):
    with pytest.raises(jaxgames.UsageError, match=message):
        Architecture(**settings).adapt(jaxgames.make(game))
