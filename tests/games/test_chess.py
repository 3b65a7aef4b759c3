"""Chess against published counts, python-chess and OpenSpiel."""

import re

import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, agent, make, networks
from jaxgames.base.frozen import repeat, stack, take
from jaxgames.testing import check_game
from tests.support import KEY, random_games

chess = pytest.importorskip("chess")

game = make("chess")
endless = make("chess:boards=1,draws=false")
BATCH = 512
KIWIPETE = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -"


_legal, _step = jax.jit(jax.vmap(endless.legal)), jax.jit(jax.vmap(endless.step))


def perft(states, depth):
    """Counts the leaves at each depth below a batch of positions."""
    counts = np.zeros(depth, int)
    for start in range(0, count := len(states.turn), BATCH):
        batch = take(states, np.arange(start, start + BATCH) % count)
        legal = np.asarray(_legal(batch))[: count - start]
        counts[0] += np.count_nonzero(legal)
        if depth > 1 and legal.any():
            places, actions = np.nonzero(legal)
            parts = np.resize(np.arange(len(places)), (-(-len(places) // BATCH), BATCH))
            children = jax.device_get([_step(take(batch, places[p]), actions[p]) for p in parts])
            joined = jax.tree.map(lambda *each: np.concatenate(each), *children)
            counts[1:] += perft(take(joined, slice(len(places))), depth - 1)
    return counts.tolist()


def perft_of(fen, depth):
    return perft(jax.device_get(repeat(endless.parse_position(fen), 1)), depth)


def test_the_best_known_perft_counts():
    assert perft_of(chess.STARTING_FEN, 4) == [20, 400, 8902, 197281]
    assert perft_of(KIWIPETE, 3) == [48, 2039, 97862]


@pytest.mark.slow
@pytest.mark.optimised
def test_the_perft_of_each_legal_position_in_the_published_files(data):
    lines = (data / "chess/perft.epd").read_text().splitlines()
    tricky = (data / "chess/tricky.perft").read_text().split("\nepd ")[1:]
    refused = 0
    for text in lines + tricky:
        fen = re.match(r"[^;\n]*", text)[0]
        pairs = np.int64(re.findall(r"(?:;D|perft )(\d+) (\d+)", text))
        depths, counts = pairs[pairs[:, 1] < 1_500_000].T
        try:
            assert np.take(perft_of(fen, depths.max()), depths - 1).tolist() == counts.tolist(), fen
        except UsageError:
            assert not chess.Board(fen).is_valid(), fen
            refused += 1
    assert len(lines + tricky) == 83 and refused == 9


def as_text(state):
    return game.position_text(state), sorted(
        game.move_name(action, state) for action in np.flatnonzero(game.legal(state))
    )


@pytest.mark.slow
@pytest.mark.parametrize("count", [pytest.param(1, marks=pytest.mark.both_widths), 32])
def test_random_games_are_python_chesss_and_open_spiels(count):
    spiel = pytest.importorskip("pyspiel").load_game("chess")
    boards, peers = (
        [chess.Board() for _ in range(count)],
        [spiel.new_initial_state() for _ in range(count)],
    )
    for states, actions, _, outcomes in random_games(game, count):
        for n in np.flatnonzero(states.ply == states.ply.max()):
            state, board, peer = take(states, n), boards[n], peers[n]
            is_drawn = board.is_repetition() or board.halfmove_clock >= 100
            is_over = is_drawn or board.is_game_over()
            assert state.over == (is_over or state.ply == 512) and peer.is_terminal() == is_over
            assert outcomes[n] == board.is_checkmate() * (1 - 2 * board.turn)
            if not state.over:
                assert as_text(state) == (board.fen(), sorted(map(str, board.legal_moves)))
                assert len(peer.legal_actions()) == board.legal_moves.count()
                move = board.parse_uci(game.move_name(actions[n], state))
                name = board.san(move)
                assert game.san(actions[n], state) == name
                assert game.parse_move(name, state) == actions[n]
                board.push(move)
                peer.apply_action(peer.parse_move_to_action(name))


@pytest.mark.parametrize(
    "fen", [KIWIPETE, "r3k3/1P6/8/3pP3/8/8/8/4K2R w Kq d6", "8/8/8/K1pP3r/8/8/8/7k w - c6"]
)
@pytest.mark.slow
@pytest.mark.both_widths
def test_every_action_that_is_not_legal_forfeits_and_every_other_is_python_chesss(fen):
    state, board = game.parse_position(fen), chess.Board(fen)
    after = jax.device_get(jax.vmap(game.step, (None, 0))(state, np.arange(4672)))
    np.testing.assert_array_equal(~after.forfeited, game.legal(state))
    assert as_text(state) == (board.fen(), sorted(map(str, board.legal_moves)))
    for action in np.flatnonzero(~after.forfeited):
        board.push_uci(game.move_name(action, state))
        assert game.position_text(take(after, action)) == board.fen()
        board.pop()


@pytest.mark.parametrize(
    ("fen", "moves", "outcome"),
    [
        (chess.STARTING_FEN, "f3 e5 g4 Qh4#", -1),
        (chess.STARTING_FEN, "Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8", 0),
        ("k7/8/1K6/8/8/8/8/7R w - - 99 80", "Rh7", 0),
        ("k7/8/1K6/8/8/8/8/7R w - - 99 80", "Rh8", 1),
        ("k7/8/1K6/8/8/8/8/2Q5 w", "Qc7", 0),
        ("kb6/8/8/8/8/8/1p6/2B4K w", "Bxb2", 0),
    ],
)
def test_how_games_end(fen, moves, outcome):
    state = game.replay(moves, game.parse_position(fen))
    assert state.over and game.outcome(state) == outcome


def test_moves_as_people_write_them():
    clean = game.replay("e4 e5 Nf3 Nc6 Bc4 Bc5 O-O")
    for line in "E2E4 e7-e5 nf3 ♞c6 Bf1c4!? bc5 0-0", "e2e4 e7e5 g1f3 b8c6 f1c4 f8c5 e1g1":
        assert game.position_text(game.replay(line)) == game.position_text(clean)
    state = game.parse_position("4k3/P7/8/8/2p5/1P1B4/8/N1N1K3 w")
    assert [game.move_name(game.parse_move(m, state), state) for m in ("bxc4", "Bxc4")] == [
        "b3c4",
        "d3c4",
    ]
    for text, reason in (
        ("a8", "could be a8=R. or"),
        ("Qh5", "is not legal"),
        ("zz", "no move in SAN"),
    ):
        with pytest.raises(UsageError, match=reason):
            game.parse_move(text, state)


@pytest.mark.parametrize(
    ("fen", "reason"),
    [
        ("8/8/8/8/8/8/8/K7 w", "one king"),
        ("k6P/8/8/8/8/8/8/K7 w", "a pawn stands on the first or the last rank"),
        ("k6R/8/8/8/8/8/8/K7 w", "not to move is in check"),
        ("k7/8/8/8/8/QQ6/PPPPPPPP/K7 b", "more pieces"),
        ("k7/8/8/4P3/8/8/8/K7 w - d6", "no pawn can just have passed"),
        ("bqnbrkrn/pppppppp/8/8/8/8/PPPPPPPP/BQNBRKRN w GEge -", "Chess960"),
        ("bqnbrkrn/pppppppp/8/8/8/8/PPPPPPPP/BQNBRKRN w KQkq -", "Chess960"),
        ("k7/8/8/8/8/8/K7 w", "8 ranks"),
        ("", "start with the ranks"),
    ],
)
def test_an_impossible_fen_is_refused_with_the_reason(fen, reason):
    with pytest.raises(UsageError, match=reason):
        game.parse_position(fen)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["chess:max_moves=60", "gardner"])
def test_it_is_sound_and_its_policy_head_is_convolutional(name):
    check_game(rules := make(name), 8)
    model = networks.build(rules, "batchnorm", KEY)
    assert model.weights["policy"]["kernel"].shape == (32, rules.move_planes)


@pytest.mark.slow
@pytest.mark.optimised
def test_alpha_beta_finds_every_short_mate(data):
    rules, lines = make("chess:boards=1"), (data / "chess/short-mates.epd").read_text().splitlines()
    states = stack([rules.parse_position(line) for line in lines])
    decision, _ = agent("alphabeta:depth=5,deepening=true").act(rules, KEY, states)
    assert decision.value.tolist() == [1] * 44


@pytest.mark.slow
def test_a_match_is_stored_and_read_again(tmp_path):
    players = agent("greedy"), agent("random")
    result = jaxgames.match(make("gardner"), *players, 8, out=tmp_path)
    records = list(jaxgames.records(tmp_path / "games"))
    assert [(r.error, r.outcome()) for r in records] == [(None, p.outcome) for p in result.played]
    assert result.score > 0.6


@pytest.mark.parametrize(
    "text", [KIWIPETE, "rnbqkb1r/pp1p1ppp/5n2/8/2pPp3/5Q2/PPP1KPPP/RNB2BNR b kq d3 7 9"]
)
def test_the_planes_of_pieces_and_attacks_show_what_python_chess_finds(text):
    board, state = chess.Board(text), game.parse_position(text)
    board = board if board.turn else board.mirror()
    pieces, attacks = (
        jax.jit(game.features[name].planes)(game, state) for name in ("pieces", "attacks")
    )
    for square in chess.SQUARES:
        file, rank, piece = square % 8, square // 8, board.piece_at(square)
        expected = [
            piece == chess.Piece(kind, side) for side in chess.COLORS for kind in range(1, 7)
        ]
        expected += [board.castling_rights >> square & 1, square == board.ep_square, 0, 1]
        expected += [board.halfmove_clock / 100, rank / 7]
        np.testing.assert_allclose(pieces[file, rank], np.float32(expected), rtol=1e-6)
        expected = []
        for side in chess.COLORS:
            kinds = [
                (chess.ROOK if file == at % 8 or rank == at // 8 else chess.BISHOP)
                if board.piece_type_at(at) == chess.QUEEN
                else board.piece_type_at(at)
                for at in board.attackers(side, square)
            ]
            expected += [*(kind in kinds for kind in (1, 2, 3, 4, 6)), len(kinds) > 1]
        expected += [any(move.to_square == square for move in board.legal_moves), board.is_check()]
        assert attacks[file, rank].tolist() == expected


def test_captures_come_first_and_the_richest_of_them_leads():
    state = game.parse_position(KIWIPETE)
    legal, order = np.flatnonzero(game.legal(state)), np.asarray(game.move_order(state))
    names = [game.move_name(a, state) for a in sorted(legal, key=lambda a: -order[a]) if order[a]]
    assert set(names) == {m.uci() for m in chess.Board(KIWIPETE).generate_legal_captures()}
    assert names[:2] == ["e2a6", "f3f6"]


@pytest.mark.slow
@pytest.mark.both_widths
def test_the_counts_are_python_chesss_and_the_same_for_either_side():
    def counted(board):
        state = game.parse_position(board.fen())
        return np.split(np.ravel(jax.jit(game.features["counts"].planes)(game, state))[:-3], 2)

    board = chess.Board("r3k2r/pP1pqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/P1PBBPPP/R3K2R w KQkq - 0 1")
    for side, counts in zip(chess.COLORS, counted(board), strict=True):
        men = [board.pieces(kind, side) for kind in range(1, 6)]
        assert (counts[:5] * [2, 1, 1, 1, 1]).tolist() == [*map(len, men)]

        def hangs(square, side=side):
            worth = {1: 1, 2: 3, 3: 3, 4: 5, 5: 9, 6: 99}
            takers = [worth[board.piece_type_at(at)] for at in board.attackers(not side, square)]
            is_lesser = min(takers, default=99) < worth[board.piece_type_at(square)]
            return bool(takers) and (is_lesser or not board.attackers(side, square))

        assert (2 * counts[5:10]).tolist() == [sum(map(hangs, squares)) for squares in men]
    before, board.turn = counted(board), chess.BLACK
    np.testing.assert_array_equal(counted(board)[::-1], before)
