"""The end of a game of Go. The right results are those of GNU Go 3.8, with Chinese rules."""

import numpy as np
import pytest

from jaxgames import Evaluator, agent, make
from jaxgames.base.frozen import repeat
from jaxgames.games.go.dead_stones import adjudicate
from jaxgames.games.go.status import prospects
from tests.gtp.test_server import talk
from tests.support import KEY, grids, slow

go = make("go")
DEAD = "....XO... .OO.XO... .XX.XO.O. ....XO... ..X.XO... ....XO.O. .X..XO... ..X.XO... ....XO..."
SEKI = ".OOO.XO.. XXXXXXO.O OOOOOOO.. ......O.O OOOOOOOOO XXXXXXXXX ..X...X.. .X..X..X. ..XX..X.."
EYES = "OX.XO.OX. OX.XO.O.X OXXXXOOOO OXOOXXOXX OOOXX.XX. ...OX.... .O.OX.... ..OXX.... ..OOX...."
NAKADE = ".X.OOX... OOOOOX... XXXXXX..." + " ........." * 6


class Passer(Evaluator):
    def __call__(self, game, key, state):
        return 30.0 * (np.arange(game.num_actions) == game.num_points), 0.0


def set_up(rows, komi=7.5):
    black, white = (np.flatnonzero(stones) for stones in grids(rows))
    plays = [
        f"play {c} {go.move_name(p)}" for c, side in (("b", black), ("w", white)) for p in side
    ]
    return ";".join([f"komi {komi}", *plays])


def names(stones):
    return " ".join(map(go.move_name, np.flatnonzero(stones.any(axis=0))))


@pytest.mark.parametrize(
    ("rows", "dead", "seki"),
    [
        (DEAD, "B8 C8", ""),
        (SEKI, "", "B9 C9 D9 F9 A8 B8 C8 D8 E8 F8"),
        (EYES, "", "E9 G9 H9 E8 G8 J8 F7 G7 H7 J7 G6"),
        (NAKADE, "D9 E9 A8 B8 C8 D8 E8", ""),
    ],
)
@pytest.mark.slow
def test_dead_stones_and_seki(rows, dead, seki):
    judged = prospects(go, go.setup(*grids(rows)))
    assert (names(judged.dead), names(judged.seki)) == (dead, seki)


def test_a_lone_stone_in_a_small_territory_is_dead():
    script = "play b B1;play b B2;play b B3;play w A1;final_status_list dead;final_score"
    assert talk(script, "go:size=3,komi=0.5")[-2:] == ["= A1", "= B+8.5"]


@pytest.mark.slow
@pytest.mark.parametrize("claim", [None, {5, *range(9, 15)}])
def test_the_referee_lifts_nothing_in_a_seki(claim):
    assert adjudicate(go, go.setup(*grids(SEKI)), (None, claim)) == ([], -0.5)


@pytest.mark.parametrize(
    "spec",
    ["policy", *slow("greedy", "gumbel:simulations=2")],
)
def test_no_agent_passes_into_a_loss(spec):
    behind = go.setup(*grids(DEAD))
    for state in behind, go.step(go.give_turn(behind, 1), 81):
        decision, _ = agent(spec, model=Passer()).act(go, KEY, repeat(state, 4))
        assert (decision.action != 81).all() and not decision.policy[:, 81].any()


def test_a_winner_and_the_raw_policy_still_pass():
    behind, player = go.setup(*grids(DEAD)), agent("policy", model=Passer())
    assert player.act(go, KEY, repeat(go.give_turn(behind, 1), 4))[0].action[0] == 81
    assert player.replace(safe_pass=False).act(go, KEY, repeat(behind, 4))[0].action[0] == 81


@pytest.mark.slow
def test_the_final_score_knows_dead_stones_and_cleanup_takes_them():
    script = f"{set_up(DEAD)};final_status_list dead;final_score;komi -40;genmove b"
    script += ";play w pass;kgs-genmove_cleanup b" * 7 + ";showboard"
    *answers, board = talk(script, player=agent("policy", model=Passer()))
    dead, score, ahead, *cleanup = [answer for answer in answers if answer != "="]
    assert (dead, score, ahead) == ("= B8 C8", "= B+1.5", "= pass")
    assert {move[2:] for move in cleanup} == {"A8", "B9", "C9", "D8", "pass"}
    assert " 8 X . . X X O" in board


@pytest.mark.parametrize(("rule", "score"), [("chinese", 78.5), ("aga", 79.5), ("none", 80.5)])
@pytest.mark.slow
def test_a_handicap_is_compensated_by_the_stated_rule(rule, score):
    script = "komi 9;set_free_handicap C7 C3;komi 0.5;final_score;clear_board;final_score"
    answers = talk(script, handicap_compensation=rule)
    assert (answers[3], answers[5]) == (f"= B+{score}", "= W+0.5")
