import shutil

import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.models.loading import shipped_models
from jaxgames.runs.config import read_config
from tests.support import KEY, LOADER, assert_same


def test_each_is_at_most_two_megabytes():
    sizes = {name: path.stat().st_size for name, path in shipped_models().items()}
    assert list(sizes) == ["go9", "nogo9", "othello8"] and max(sizes.values()) <= 2_000_000


@pytest.mark.slow
def test_go9s_rollout_policy_alone_beats_random_play():
    player = jaxgames.agent("policy:sensible=true,model=go9#rollout")
    result = jaxgames.match(
        jaxgames.make("go"), player, jaxgames.agent("random"), 8, progress=False
    )
    assert result.score == 1


@pytest.mark.parametrize(("name", "game"), [("nogo9", "nogo"), ("othello8", "othello")])
@pytest.mark.slow
def test_a_policy_alone_beats_random_play_and_its_preset_goes_on_from_it(name, game):
    players = jaxgames.agent("policy", model=name), jaxgames.agent("random")
    assert jaxgames.match(jaxgames.make(game), *players, 16, progress=False).score > 0.9
    config = read_config(name)
    learner = config.learner.prepare(config.game, KEY, LOADER)
    assert_same(learner.first_model.weights, jaxgames.load(name).weights)


def test_training_can_start_from_go9():
    network = {"features": "alphago", "channels": 48, "blocks": 3}
    config = read_config("go", {"initial_model": "go9", "network": network})
    learner = config.learner.prepare(config.game, KEY, LOADER)
    assert_same(learner.first_model.weights, jaxgames.load("go9#supervised").weights)


def test_a_run_of_the_same_name_comes_first_and_an_error_lists_them(
    tiny_run, tmp_path, monkeypatch
):
    shutil.copytree(tiny_run.folder, tmp_path / "go9")
    monkeypatch.chdir(tmp_path)
    assert_same(jaxgames.load("go9"), tiny_run.model)
    with pytest.raises(UsageError, match="the shipped models are go9"):
        jaxgames.load("go19")
