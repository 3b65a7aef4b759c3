"""A model's file carries the search that suits it."""

import shutil
from pathlib import Path

import pytest

import jaxgames
from jaxgames import UsageError, agent, search
from jaxgames.config.settings import values_of
from jaxgames.models.loading import shipped_models
from jaxgames.runs.config import read_config
from tests.support import TINY

TUNED = "prior_temperature=5,c_puct=0.8,unvisited_from_parent=true,reuse=true"


def test_a_search_takes_what_it_is_not_given_from_the_model_but_never_its_budget():
    assert values_of(agent("puct:model=nogo9-v2")) == values_of(agent(f"puct:model=nogo9,{TUNED}"))
    assert agent("puct:model=nogo9-v2,c_puct=2").c_puct == 2
    assert agent("gumbel:model=nogo9-v2").prior_temperature == 1
    assert agent("alphabeta:model=othello8-patterns,depth=2").solve_empties == 0


def test_a_subclass_takes_them_too_unless_it_has_a_default_of_its_own():
    player = agent("tests.models.test_searches.Bold", model="nogo9-v2")
    assert (player.c_puct, player.prior_temperature) == (9, 5)


class Bold(search.Puct):
    c_puct: float = 9.0


def test_a_models_name_alone_is_an_agent():
    assert values_of(agent("nogo9-v2")) == values_of(
        agent(f"puct:model=nogo9,simulations=800,{TUNED}")
    )
    assert (
        agent("nogo9-v2:simulations=7").simulations
        == agent("nogo9-v2", simulations=7).simulations
        == 7
    )
    assert agent("othello8-patterns").solve_empties == 18
    assert type(agent("go9#supervised")) is search.Gumbel
    assert all(jaxgames.load(name).searches for name in shipped_models())
    with pytest.raises(UsageError, match="did you mean 'nogo9-v2'"):
        agent("nogo9v2")
    with pytest.raises(UsageError, match="no such run folder"):
        agent("runs/missing")


def test_a_run_recommends_its_own_search_without_the_noise(tmp_path):
    values = {"iterations": 1, "search.q_transform": "raw", "search.value_scale": 0.5}
    run = jaxgames.train(TINY, values, out=tmp_path / "a:b", progress=False)
    for source in run, run.model, str(run.folder), f"{run.folder}@0", f"{run.folder}:leaves=1":
        player = agent(source)
        assert (player.q_transform, player.value_scale, player.gumbel_scale) == ("raw", 0.5, 0)
    # The cells of a sweep must all be rated by one search.
    assert read_config(TINY).player("gumbel", run.model).q_transform == "rescaled"


@pytest.mark.parametrize("spec", ["os.system", "gtp:rm", "puct:network=os.system", "puct:model=x"])
def test_a_file_can_recommend_only_a_search_of_ours(spec, tiny_run, tmp_path):
    tiny_run.model.replace(searches=spec).save(tmp_path / "model.npz")
    with pytest.raises(UsageError):
        agent(str(tmp_path / "model.npz"))


def test_a_local_run_does_not_pass_for_a_shipped_model(tiny_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_run.folder, "nogo9")
    for spec in "nogo9", "policy:model=nogo9":
        with pytest.raises(UsageError, match=r"shipped:nogo9 for ours, or \./nogo9 for yours"):
            agent(spec)
    for spec in "shipped:nogo9", "shipped:nogo9:simulations=2", "policy:model=shipped:nogo9":
        assert '"nogo"' in agent(spec).evaluator.trained_on
    for source in "./nogo9", Path("nogo9"), "nogo9@2":
        assert "tictactoe" in jaxgames.load(source).trained_on
    assert read_config(TINY, {"initial_model": Path("nogo9")}).learner.initial_model == "./nogo9"
