import subprocess
import sys

import pytest

from tests.support import ROOT

FOLDER = ROOT / "experiments" / "examples"
ENDINGS = {
    "batch_norm": "variance after the first convolution\n        0  1.000\n        1  0.9",
    "best_response": "Exploitability: at least",
    "callback": "Stopped after 1 of 100 iterations",
    "mctx_policy": "against the policy alone\n          4",
    "mixed_value": "targets.search_share",
    "own_loop": "own_loop.png",
    "ppo": "score against random play\n        1",
    "selection_rule": "__main__.Thompson",
    "transformer": "margin loss\n        2",
}


def test_each_is_short_and_is_listed():
    examples = {path.stem: path.read_text() for path in FOLDER.glob("[a-z]*.py")}
    del examples["sizes"]
    assert examples.keys() == ENDINGS.keys()
    for name, text in examples.items():
        assert len(text.splitlines()) < 80 and f"{name}.py" in (FOLDER / "README.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ENDINGS)
def test_it_runs_at_its_smallest(name, tmp_path):
    command = [sys.executable, "-m", f"experiments.examples.{name}", "--smallest"]
    command += ["--out", tmp_path] if "out: Path" in (FOLDER / f"{name}.py").read_text() else []
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and ENDINGS[name] in done.stdout, done.stdout + done.stderr
    assert ("Resuming" in done.stderr) == (name in ("batch_norm", "transformer"))
