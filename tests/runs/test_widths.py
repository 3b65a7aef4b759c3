"""JAX's settings are the user's, and the package does the same with and without 64-bit types."""

import json
import os
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest

from jaxgames.core.sampling import seed_key
from tests.runs.in_either_width import RUNS, play, train
from tests.support import ROOT

IMPORTS_ALL = """
import importlib, os, pkgutil, jax
import chex, flax.nnx, mctx, optax, orbax.checkpoint
before = dict(jax.config.values), dict(os.environ)
import jaxgames
for module in pkgutil.walk_packages(jaxgames.__path__, "jaxgames."):
    module.name.endswith("__main__") or importlib.import_module(module.name)
assert before == (dict(jax.config.values), dict(os.environ))
print(jax.random.normal(jax.random.key(0)))
"""
COMMAND_THEN_WIDTH = """
import sys
from jaxgames.cli.main import main
status = main()
print(status, sys.modules["jax"].config.jax_enable_x64)
"""


def python(*arguments, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_ENABLE_X64"} | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, env=environment, cwd=ROOT, text=True)


@pytest.mark.slow
def test_no_import_changes_a_setting_of_jaxs():
    assert float(python("-c", IMPORTS_ALL)) == pytest.approx(1.6226, abs=1e-4)


@pytest.mark.parametrize(
    ("player", "variables", "is_wide"),
    [
        ("random", {"JAX_PLATFORMS": "cpu"}, True),
        ("random", {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_X64": "0"}, False),
        ("random", {"JAX_PLATFORMS": "cpu,cpu"}, False),  # as for any list with an accelerator
        ("tests.own_parts.Sided:simulations=2", {"JAX_PLATFORMS": "cpu"}, False),
    ],
)
@pytest.mark.slow
def test_a_command_has_64_bits_only_on_a_cpu_and_without_own_code(player, variables, is_wide):
    match = "match", "tictactoe", player, "random", "--games", "2"
    output = python("-c", COMMAND_THEN_WIDTH, *match, **variables)
    assert output.splitlines()[-1] == f"0 {is_wide}" and output.count("as first") == 1


@pytest.mark.parametrize("seed", [5, 2**31, 2**32 + 5, 2**63 - 1])
def test_a_large_seed_keeps_all_its_bits(seed):
    with jax.enable_x64(True):
        expected = jax.random.key_data(jax.random.key(seed)).tolist()
    with jax.enable_x64(False):
        assert jax.random.key_data(seed_key(seed)).tolist() == expected


@pytest.mark.slow
def test_games_searches_and_stored_runs_are_the_same_with_64_bits(tmp_path):
    mixed, narrow = tmp_path / "mixed", tmp_path / "narrow"
    train(narrow, 1)
    shutil.copytree(narrow, mixed)
    wide = json.loads(python("-m", "tests.runs.in_either_width", mixed, 2, JAX_ENABLE_X64="1"))
    assert wide["float"] == "float64" and wide["played"] == play()
    np.testing.assert_allclose(wide["trained"], train(narrow, 2), rtol=1e-4)
    np.testing.assert_allclose(train(mixed, 3), train(narrow, 3), rtol=1e-4)
    for run in RUNS:
        ours, theirs = (np.load(top / run / "snapshots" / "000002.npz") for top in (mixed, narrow))
        for name in set(theirs) - {"header.json"}:
            np.testing.assert_allclose(ours[name], theirs[name], atol=1e-4, strict=True)
