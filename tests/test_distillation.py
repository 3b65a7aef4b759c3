import jax
import numpy as np
import pytest

import jaxgames
from experiments.distillation import run, teacher
from jaxgames import networks
from tests.support import KEY, assert_same

pytestmark = [pytest.mark.slow, pytest.mark.optimised]


def test_the_shares_add_up_to_the_teachers_value_in_other_games():
    master, pupil = jaxgames.load("nogo9-v2"), networks.build(teacher.GAME, "paper", KEY)
    seen, unseen = (teacher.lesson(key, master, pupil, 16) for key in jax.random.split(KEY))
    scales = run.Scales.fit(seen, planes=16)
    shares = (unseen.hints - scales.mean) / scales.spread @ scales.shares
    errors = np.tanh(shares.sum(axis=(1, 2)) + scales.offset) - unseen.value
    assert np.mean(errors**2) < 0.1 * unseen.value.var()


def test_a_pupil_learns_and_resumes_exactly(tmp_path, capsys, monkeypatch):
    def teach(name, sharpness=1):
        run.main(iterations=4, games=32, sharpness=sharpness, out=tmp_path / name)
        return jaxgames.load(tmp_path / name / "model.npz")

    def interrupted(*arguments):
        if any(tmp_path.glob("broken/*.msgpack")):
            raise KeyboardInterrupt
        return teacher.lesson(*arguments)

    whole, lines = teach("whole"), capsys.readouterr().out.splitlines()
    first, last = (float(line.split("policy ")[1].split(",")[0]) for line in lines[::3])
    assert last < 0.8 * first and whole.architecture.kind == "paper"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run, "lesson", interrupted)
        teach("broken")
    assert_same(teach("broken"), whole)
    assert capsys.readouterr().out.splitlines() == lines

    planes = teacher.lesson(KEY, jaxgames.load("nogo9-v2"), whole, 32).planes[:16]
    plain, sharp = (model.apply(teacher.GAME, planes) for model in (whole, teach("whole", 3)))
    assert not capsys.readouterr().out
    assert_same(sharp[0], plain[0])
    np.testing.assert_allclose(sharp[1], np.tanh(3 * np.arctanh(plain[1])), atol=1e-5)
