import functools

import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, agent, make, networks
from jaxgames.base.frozen import take
from jaxgames.cli.main import main
from jaxgames.testing import check_game
from tests.support import KEY, TINY, random_games, slow

pyspiel = pytest.importorskip("pyspiel")


def peer_of(game):
    return pyspiel.load_game(
        "breakthrough", dict(zip(("rows", "columns"), game.shape, strict=True))
    )


def moves_of(peer):
    return {peer.action_to_string(action).rstrip("*"): action for action in peer.legal_actions()}


@pytest.mark.parametrize(
    ("size", "count"), [(6, 100), *slow((8, 100), ("5x3", 100), (2, 8), ("9x11", 20))]
)
@pytest.mark.both_widths
def test_random_games_are_open_spiels(size, count):
    game = make("breakthrough", size=size)
    peers, start = [peer_of(game).new_initial_state() for _ in range(count)], game.init()
    sides = [jax.device_get(start).replace(turn=turn) for turn in (0, 1)]
    names = [[game.move_name(action, side) for action in range(game.num_actions)] for side in sides]
    for states, actions, legal, outcomes in random_games(game, count):
        for peer, turn, action, mask, outcome in zip(
            peers, states.turn, actions, legal, outcomes, strict=True
        ):
            moves = moves_of(peer)
            assert {names[turn][each] for each in np.flatnonzero(mask)} == set(moves)
            assert outcome == peer.returns()[0]
            if moves:
                peer.apply_action(moves[names[turn][action]])
    assert all(peer.is_terminal() for peer in peers)


@pytest.mark.slow
@pytest.mark.both_widths
def test_it_is_sound_and_its_policy_head_is_convolutional():
    check_game(game := make("breakthrough:size=6x5"))
    model = networks.build(game, "batchnorm", KEY)
    assert model.weights["policy"]["kernel"].shape == (32, 3)


@pytest.mark.slow
@pytest.mark.both_widths
def test_the_solver_agrees_with_a_recursion_over_open_spiels_rules():
    def value(peer, known={}):  # noqa: B006
        if peer.is_terminal():
            return -1
        if (key := (str(peer), peer.current_player())) not in known:
            known[key] = max(-value(peer.child(action)) for action in peer.legal_actions())
        return known[key]

    game = make("breakthrough:size=5x2")
    for line in "", "a5b4", "a5a4 b1b2", "b5b4 a1b2 b4b3":
        peer = peer_of(game).new_initial_state()
        peer = functools.reduce(lambda at, name: at.child(moves_of(at)[name]), line.split(), peer)
        best = {name for name, a in moves_of(peer).items() if -value(peer.child(a)) == value(peer)}
        found = jaxgames.solve(game, game.replay(line), progress=False)
        assert (found.value, set(found.best_moves)) == (value(peer), best)


def test_moves_and_positions_as_people_write_them(capsys):
    game = make("breakthrough:size=4")
    state = game.replay("A4-A3, b1b2 a3xb2")
    assert game.position_text(state) == ".XXX|....|.X..|O.OO o"
    assert game.parse_position(".xxx ---- .x.. o.oo O").turn == 1
    with pytest.raises(UsageError, match="move 1 is illegal: a3a2 is not allowed now"):
        game.replay("a3a2")
    with pytest.raises(UsageError, match="the side to move has won already"):
        game.parse_position(".XXX|....|....|XOOO x")
    main(["solve", "breakthrough:size=4", "--board", "...X|O...|....|.... o"])
    assert "White wins.\nBest moves: a3a4 a3b4" in capsys.readouterr().out


@pytest.mark.slow
def test_its_games_are_stored_and_serve_as_a_book_as_records_and_for_analysis(tmp_path):
    game, players = make("breakthrough:size=5"), (agent("alphabeta:depth=3"), agent("random"))
    (tmp_path / "book.txt").write_text("a5a4 e1e2\r\n\r\nC5-B4, b1b2\r\n")
    result = jaxgames.match(game, *players, 8, out=tmp_path / "m", openings=tmp_path / "book.txt")
    records = list(jaxgames.records(tmp_path / "m" / "games"))
    assert result.score == 1 and len({each.moves[:2] for each in result.played}) == 2
    assert [(r.error, r.score) for r in records] == [(None, p.outcome) for p in result.played]
    view = jaxgames.analyze(records[0], agent("uct:simulations=50"), 3, out=tmp_path / "move.png")
    assert view.visits.sum() == 50 and jaxgames.analyze(records[0], players[0]).values[-1] == 1
    config = {key: TINY[key] for key in ("network", "optimizer", "evaluation")}
    config |= {"game": game, "learner": "supervised", "records": tmp_path / "m", "iterations": 1}
    run = jaxgames.train(config, out=tmp_path / "run", progress=False)
    assert take(agent("policy", model=run).act(game, KEY, jaxgames.training.start(game, 1)), 0)
