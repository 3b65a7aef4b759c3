"""Real processes that are killed, interrupted, or cannot write."""

import signal
import subprocess
import sys
import time

import pytest

import jaxgames
from tests.runs.test_loop import assert_same_run, contents, rows_of, train
from tests.support import COMMAND, TINY, tiny_config

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# Runs the command, and kills it at the first file operation of a kind on a path with some text.
KILLER = """
import os, signal, sys
from jaxgames.cli.main import main

def kill(event, arguments):
    if event == sys.argv[1] and sys.argv[2] in str(arguments[0]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
main(sys.argv[3:])
"""

LIMITER = """
import resource, sys
from jaxgames.cli.main import main

resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.slow
def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(tiny_run, tmp_path):
    out = tmp_path / "run"
    for moment in [
        ("os.rename", "run.json.partial"),  # while the folder is being claimed
        ("open", "000000.partial/checksums.json"),  # inside the very first checkpoint
        ("os.rename", "000002.npz.partial"),  # after a row of metrics, before its checkpoint
        ("os.rename", "000003.partial"),  # a checkpoint is written, and not yet in place
        ("shutil.rmtree", "000001.partial"),  # while an old one is being dropped
    ]:
        arguments = [*moment, "train", tiny_config(tmp_path), "--out", out]
        killed = subprocess.run([sys.executable, "-c", KILLER, *arguments], timeout=300)
        assert killed.returncode == -signal.SIGKILL
    train(out)
    assert_same_run(out, tiny_run)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_stops_the_run_at_a_checkpoint(number, tiny_run, tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_ENABLE_X64", "0")  # as here, since the other width rounds differently
    out = tmp_path / "run"
    endless = ["iterations=100000", "logging.checkpoint_every=100000"]
    command = [*COMMAND, "train", tiny_config(tmp_path), *endless, "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (out / "snapshots" / "000002.npz").exists():
                assert process.poll() is None
                time.sleep(0.05)
            with pytest.raises(jaxgames.UsageError, match="in use by another process"):
                train(out)
            process.send_signal(number)
            _, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    rows = rows_of(out)
    assert process.returncode == 128 + number
    assert f"Stopped after iteration {len(rows)}" in errors and "Traceback" not in errors
    assert (out / "checkpoints" / f"{len(rows):06d}").is_dir()
    jaxgames.train(TINY, {"iterations": max(6, len(rows))}, out=out, progress=False)
    assert rows_of(out)[:6] == rows_of(tiny_run.folder)


@pytest.mark.slow
def test_a_checkpoint_that_cannot_be_written_loses_no_earlier_one(tiny_run, tmp_path):
    out = tmp_path / "run"
    train(out, iterations=1)
    before = contents(out / "checkpoints")
    arguments = ["train", tiny_config(tmp_path), "--out", out]
    failed = subprocess.run(
        [sys.executable, "-c", LIMITER, "50000", *arguments],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert failed.returncode == 2 and "Traceback" not in failed.stderr
    assert "cannot save" in failed.stderr and "Earlier checkpoints are intact" in failed.stderr
    assert contents(out / "checkpoints") == before
    train(out)
    assert_same_run(out, tiny_run)
