import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.runs.in_either_width import play, train
from tests.support import ROOT


def without_x64(*arguments):
    environment = os.environ | {"JAX_ENABLE_X64": "0"}
    return subprocess.check_output(
        [sys.executable, *arguments], env=environment, cwd=ROOT, text=True
    )


@pytest.mark.parametrize("imports", ["jax, jaxgames", "jaxgames, jax"])
@pytest.mark.slow
def test_the_import_switches_64_bits_on_unless_it_is_told_not_to(imports):
    script = f"import {imports}, os; print(jax.config.jax_enable_x64, os.getenv('JAX_ENABLE_X64'))"
    assert without_x64("-c", script).split() == ["False", "0"]
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"True", b"None"]


@pytest.mark.slow
def test_games_searches_and_stored_runs_are_the_same_without_64_bits(tmp_path):
    mixed, wide = tmp_path / "mixed", tmp_path / "wide"
    train(wide, 1)
    shutil.copytree(wide, mixed)
    narrow = json.loads(without_x64("-m", "tests.runs.in_either_width", mixed, "2"))
    assert narrow["float"] == "float32" and narrow["played"] == play()
    np.testing.assert_allclose(narrow["trained"], train(wide, 2), rtol=1e-4)
    np.testing.assert_allclose(train(mixed, 3), train(wide, 3), rtol=1e-4)
    for run in "go", "td":
        ours, theirs = (np.load(top / run / "snapshots" / "000002.npz") for top in (mixed, wide))
        for name in set(theirs) - {"header.json", "Heads_0/bias"}:  # see `comparable`
            np.testing.assert_allclose(ours[name], theirs[name], atol=1e-4, strict=True)
