import functools

import jax
import numpy as np
import pytest

import jaxgames
from experiments.distillation import run, teacher
from experiments.distillation.pupil import Scales
from jaxgames import networks
from tests.support import KEY, assert_same

pytestmark = [pytest.mark.slow, pytest.mark.optimised]


def test_the_shares_add_up_to_the_teachers_value_in_other_games():
    master = jaxgames.load("nogo9-v2")
    pupil = networks.build(teacher.GAME, "paper", KEY, features=run.PLANES)
    seen, unseen = (teacher.lesson(key, master, pupil, 16) for key in jax.random.split(KEY))
    scales = Scales.fit(seen, planes=16)
    shares = (unseen.hints - scales.mean) / scales.spread @ scales.shares
    errors = np.tanh(shares.sum(axis=(1, 2)) + scales.offset) - unseen.value
    assert np.mean(errors**2) < 0.1 * unseen.value.var()


def test_softening_takes_a_root_of_the_odds_and_gives_nothing_to_illegal_moves():
    policy = np.array([[27, 8, 0, 1]], np.float32) / 36
    soft = teacher.Lesson(None, None, policy, None, None).softened(3)
    np.testing.assert_allclose(soft.policy, [[3 / 6, 2 / 6, 0, 1 / 6]], rtol=1e-6)


def test_a_pupil_learns_and_resumes_exactly(tmp_path, capsys, monkeypatch):
    def teach(name, sharpness=1):
        run.main(
            iterations=4, soft_iterations=2, games=32, sharpness=sharpness, out=tmp_path / name
        )
        return jaxgames.load(tmp_path / name / "model.npz")

    def interrupted(stage, *arguments):
        if len([*tmp_path.glob("broken/*.msgpack")]) == stage:
            raise KeyboardInterrupt
        return teacher.lesson(*arguments)

    whole, lines = teach("whole"), capsys.readouterr().out.splitlines()
    first, last = (float(line.split("policy ")[1].split(",")[0]) for line in lines[:4:3])
    assert last < 0.8 * first and whole.architecture.kind == "paper"
    assert [line.split(",")[0] for line in lines[3:]] == ["4/4", "1/2", "2/2"]
    for stage in 1, 2:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(run, "lesson", functools.partial(interrupted, stage))
            teach("broken")
    assert_same(teach("broken"), whole)
    assert capsys.readouterr().out.splitlines() == lines

    planes = teacher.lesson(KEY, jaxgames.load("nogo9-v2"), whole, 32).planes[:16]
    plain, sharp = (model.apply(teacher.GAME, planes) for model in (whole, teach("whole", 3)))
    assert not capsys.readouterr().out
    assert_same(sharp[0], plain[0])
    np.testing.assert_allclose(sharp[1], np.tanh(3 * np.arctanh(plain[1])), atol=1e-5)
