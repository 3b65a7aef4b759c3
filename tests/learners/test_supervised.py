import itertools

import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.base.frozen import stack
from jaxgames.formats.checking import training_games
from jaxgames.formats.record import Record
from jaxgames.training.dataset import UNKNOWN, scattered, split_games
from tests.support import TINY, assert_same

ttt = jaxgames.make("tictactoe")
NO_MATCHES = {"every": 0, "final_games": 0}
STUDY = {
    "learner": "supervised",
    "game": "tictactoe",
    "iterations": 6,
    "held_out": 0.25,
    "network": TINY["network"],
    "optimizer": {"batch_size": 16, "updates": 64, "horizon": 6, "kind": "muon"},
    "evaluation": NO_MATCHES,
}


def lines_of(dataset):
    return {tuple(line) for line in np.split(dataset.actions, np.cumsum(dataset.lengths)[:-1])}


def test_duplicates_and_their_mirror_images_are_dropped():
    games = [([0, 3, 1], 1), ([0, 3, 1], 1), ([2, 5, 1], None), ([0, 1, 3], 1), ([0, 3, 2], 0)]
    split = split_games(ttt, [*games, ([], 1)], held_out=0)
    assert lines_of(split.training) == {(0, 3, 1), (0, 3, 2)}
    assert (split.duplicates, split.unusable, len(split.held_out.lengths)) == (3, 1, 0)


def test_the_split_is_by_game_and_does_not_depend_on_the_other_games():
    games = [(line, None) for line in itertools.permutations(range(9), 4)]
    whole, part = split_games(ttt, games, 0.2), split_games(ttt, games[:500], 0.2)
    assert len(whole.held_out.lengths) / (len(games) / 8) == pytest.approx(0.2, abs=0.05)
    assert not lines_of(whole.held_out) & lines_of(whole.training)
    assert lines_of(part.held_out) < lines_of(whole.held_out)
    assert lines_of(part.training) < lines_of(whole.training)


def test_examples_hold_the_position_its_move_and_the_result_if_there_is_one():
    games = [([0, 3, 1, 4, 2], 1), ([4, 0], None), ([1, 4, 7], 0)]
    order = np.array([9, 0, 5, 1, 2, 8, 3, 4, 6, 7])
    examples = split_games(ttt, games, 0).training.examples(ttt, order)
    moves = [(line[:n], line[n]) for line, _ in games for n in range(len(line))]
    assert_same(examples.states, stack([ttt.replay(moves[n][0]) for n in order]))
    assert examples.policy.argmax(axis=1).tolist() == [moves[n][1] for n in order]
    assert examples.value.tolist() == np.array([1, -1, 1, -1, 1, 0, 0, 0, 0, 0])[order].tolist()
    assert examples.has_value.tolist() == [n not in (5, 6) for n in order]


def test_moves_after_the_end_of_a_game_teach_nothing():
    examples = split_games(ttt, [([0, 3, 1, 4, 2, 5], 1)], 0).training.examples(ttt, np.arange(6))
    assert examples.policy.sum(axis=1).tolist() == examples.has_value.tolist() == [1] * 5 + [0]


@pytest.mark.parametrize("total", [1, 2, 6, 1000, 1024])
def test_each_pass_takes_every_position_once(total):
    assert sorted(scattered(total, 3 * total + 1, total)) == list(range(total))


@pytest.mark.parametrize(
    ("outcome", "results"),
    [
        (1, ["B+3.5", "B+R", "b+Resign", "B+"]),
        (-1, ["W+0.5", "W+R"]),
        (0, ["0", "Draw", "Jigo"]),
        (None, [None, "", "?", "Void", "B+T", "W+Forfeit"]),
    ],
)
def test_what_counts_as_a_result(outcome, results):
    assert {Record("", result=result).outcome() for result in results} == {outcome}


def test_a_result_counts_only_for_a_whole_even_game_at_about_our_komi(tmp_path):
    heads = ["KM[7]", "KM[0.5]", "KM[7];B[ee]", "RU[NoGo]"]
    (tmp_path / "a.sgf").write_text("".join(f"(;SZ[9]RE[W+R]{h};B[aa];W[ba])" for h in heads))
    games = list(training_games(tmp_path, jaxgames.make("go")))
    assert games == [([0, 1], -1), ([0, 1], None), ([40], None), ([], None)]


def test_wthor_games_are_packed_in_little_over_two_bytes_a_position(data):
    game = jaxgames.make("othello")
    dataset = split_games(game, training_games(data / "othello" / "WTH_1985.wtb", game), 0).training
    assert len(dataset.lengths) > 900 and UNKNOWN not in dataset.outcomes
    assert sum(column.nbytes for column in vars(dataset).values()) < 2.1 * len(dataset.actions)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """X takes the lowest free point after a random opening, and so does O."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("records") / "games.sgf"
    games = []
    for _ in range(200):
        opening = rng.permutation(9)[:3].tolist()
        line = [*opening, *sorted(set(range(9)) - set(opening))[:2]]
        moves = (f";{'BW'[n % 2]}[{'abc'[a % 3]}{'abc'[a // 3]}]" for n, a in enumerate(line))
        games.append(f"(;GM[4]SZ[3]RE[B+]{''.join(moves)})")
    path.write_text("\n".join([*games, "(;GM[4]SZ[3];B[aa];W[aa])"]))
    return str(path)


@pytest.fixture(scope="module")
def studied(records, tmp_path_factory):
    overrides = {"records": records, "optimizer.symmetries": False, "optimizer.learning_rate": 0.02}
    return jaxgames.train(STUDY, overrides, out=tmp_path_factory.mktemp("run"), progress=False)


@pytest.mark.slow
def test_a_network_learns_the_moves_and_the_results_of_records(studied):
    last = studied.metrics[-1]
    # Two moves in five follow a rule, and chance gets about one in eight of the others.
    assert 0.38 < last["held_out_accuracy"] < 0.6 and last["held_out_value_loss"] < 0.1
    assert last["positions"] == 6 * 16 * 64


@pytest.mark.slow
def test_its_result_starts_an_alphazero_run(studied, tmp_path):
    overrides = {"initial_model": str(studied.folder), "iterations": 1, "evaluation": NO_MATCHES}
    run = jaxgames.train(TINY, overrides, out=tmp_path / "a", progress=False)
    assert_same(jaxgames.load(f"{run.folder}@0").weights, studied.model.weights)
    for change, message in [
        ({"network.channels": 8}, "to use it, set network.channels=4"),
        ({"game": "nogo:size=3"}, "cannot play nogo"),
    ]:
        with pytest.raises(UsageError, match=message):
            jaxgames.train(TINY, overrides | change, out=tmp_path / "b")
    assert not (tmp_path / "b").exists()


@pytest.mark.slow
def test_records_that_cannot_serve_are_refused_before_a_folder_is_made(records, tmp_path):
    for overrides, message in [
        ({}, "as records=PATH; real games are at"),
        ({"records": "nowhere"}, "no file or folder nowhere"),
        ({"records": records, "held_out": 1.0}, "held_out should be less than 1"),
        ({"records": str(tmp_path)}, "no game in .* is left to learn from"),
    ]:
        with pytest.raises(UsageError, match=message):
            jaxgames.train(STUDY, overrides, out=tmp_path / "run", progress=False)
    assert not (tmp_path / "run").exists()
