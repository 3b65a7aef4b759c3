"""Programs written against a release, with what each `found` there. Never rewrite either.

To add a release, write programs from its public names alone, and record them with that release
first on the path: `python -m tests.released.test_programs FOLDER/PROGRAM.py`.
"""

import contextlib
import json
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from jaxgames.runs.config import read_config

HERE = Path(__file__).parent


def run(program):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = runpy.run_path(str(program))["found"]
    return json.loads(json.dumps(found, default=lambda array: np.asarray(array).tolist()))


def assert_kept(then, now, where):
    """A later release may add keys, and may round differently."""
    if isinstance(then, dict):
        for key in then:
            assert key in now, f"{where} has lost {key}"
            assert_kept(then[key], now[key], f"{where}, {key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for before, after in zip(then, now, strict=True):
            assert_kept(before, after, where)
    else:
        assert now == (pytest.approx(then, abs=2e-4) if isinstance(then, float) else then), where


@pytest.mark.parametrize(
    "program", sorted(HERE.glob("*/*.py")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
@pytest.mark.slow
def test_a_program_finds_what_it_found_at_its_release(program, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["program"])
    assert_kept(json.loads(program.with_suffix(".json").read_text()), run(program), program.name)
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("keys", sorted(HERE.glob("*/keys.json")), ids=lambda p: p.parent.name)
def test_config_keys_keep_their_names_and_defaults(keys):
    for learner, values in json.loads(keys.read_text()).items():
        assert_kept(values, read_config({"game": "go", "learner": learner}).values(), learner)


@pytest.mark.parametrize("now", [{"b": [1.0]}, {"a": [1.001]}, {"a": [1.0, 2.0]}])
def test_a_lost_key_or_another_result_is_noticed(now):
    with pytest.raises(AssertionError):
        assert_kept({"a": [1.0]}, now, "")


if __name__ == "__main__":
    path = Path(sys.argv[1]).absolute()
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in run(path).items())
    path.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
