"""A key that does nothing makes no cell of its own."""

import pytest

import jaxgames
from jaxgames import UsageError, learners, search
from jaxgames.runs.config import read_config
from tests.studies.test_sweep import sweep
from tests.support import TINY


def labels(folder, grid, config=TINY, **terms):
    return [cell["label"] for cell in sweep(folder, grid, config, dry_run=True, **terms).cells]


def test_cells_that_differ_only_in_such_a_key_are_one(tmp_path):
    grid = {"search.kind": ["puct", "gumbel"], "search.c_puct": [0.5, 1.5], "seed": [0]}
    assert labels(tmp_path, grid, baseline="search.kind=gumbel") == [
        "search.kind=puct search.c_puct=0.5 seed=0",
        "search.kind=puct search.c_puct=1.5 seed=0",
        "search.kind=gumbel seed=0",
    ]
    grid = {"network.kind": ["paper", "residual"], "selfplay.ownership_weight": [0.5, 1.0]}
    assert len(labels(tmp_path, grid)) == 3
    config = {"game": "tictactoe", "agent": "uct", "opponents": ["random"]}
    grid = {"agent.leaves": [1, 2], "agent.virtual_loss": [0.0, 1.0]}
    assert len(labels(tmp_path, grid, config)) == 3


@pytest.mark.parametrize(
    "values",
    [
        {"search.c_puct": 0.5},
        {"network.kind": "paper", "selfplay.ownership_weight": 1.0},
        {"network.value_pooling": "sum"},
        {"targets.td_lambda": 0.5},
        {"selfplay.score_scale": 2.0},
        {"search.kind": "puct", "search.q_transform": "rescaled", "search.unvisited_value": -1.0},
    ],
)
def test_one_that_does_nothing_anywhere_is_refused(values, tmp_path):
    for work in jaxgames.train, jaxgames.sweep:
        with pytest.raises(UsageError, match=f"{[*values][-1]} does nothing"):
            work(TINY, values, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_sweep_over_learners_of_different_classes_has_a_table(tmp_path):
    grid = {"learner": [learners.TableTD(), learners.PatternTD()]}
    result = sweep(tmp_path, grid, {"game": "tictactoe"}, dry_run=True)
    assert [row["initial_model"] for row in result.rows] == [None, ""] and "td-table" in str(result)


def test_a_search_given_as_an_object_gets_the_noise_of_self_play_unless_it_has_its_own():
    assert read_config(TINY, {"search": search.Gumbel()}).learner.search.gumbel_scale == 1
    assert learners.AlphaZero(search=search.Puct()).search.dirichlet_fraction == 0.25
    assert learners.AlphaZero(search=search.Gumbel(gumbel_scale=0)).search.gumbel_scale == 0
