import functools
import json
import os
import signal
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import pytest
import tomli_w

import jaxgames
from jaxgames.runs.metrics import read_metrics
from tests.support import COMMAND, ROOT, STEADY


def assert_close_to(unbroken, folder):
    """Devices sum the gradients in another order, so the last bits differ."""
    rows = read_metrics(folder)
    for name in "iteration", "games", "loss":
        assert [row[name] for row in rows] == pytest.approx(
            [r[name] for r in unbroken.metrics], 1e-3
        )
    pairs = (model.weights for model in (jaxgames.load(folder), unbroken.model))
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-4), *pairs)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("devices")


@pytest.fixture(scope="module")
def unbroken(folder):
    return jaxgames.train(STEADY, out=folder / "unbroken", progress=False)


@pytest.fixture(scope="module")
def four(folder):
    jaxgames.train(STEADY, {"iterations": 2}, out=folder / "run", progress=False)
    return json.loads(on_four(folder).stdout)


def on_four(*arguments):
    command = [sys.executable, "-m", "tests.runs.on_four_devices", *arguments]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.slow
def test_the_other_learners_share_their_batches_out_and_learn_what_one_device_does(tmp_path):
    done = on_four(tmp_path, "others")
    assert done.stderr.count("Training on 4 x cpu.") == 8
    for name, (counts, gap) in json.loads(done.stdout).items():
        assert counts == [4] and gap < 1e-3, name


@pytest.mark.slow
def test_selfplay_is_shared_out_and_needs_no_communication(four):
    assert four["replay_shards"] == [2, 2, 2, 2] and four["selfplay_collectives"] == []
    assert four["episode_collectives"] == []


@pytest.mark.slow
def test_an_update_is_shared_out_and_equals_that_of_one_device(four):
    assert set(four["update_collectives"]) == {"all-reduce"} and four["update_batches"] == [4]
    assert four["update_gap"] < 1e-5


def test_a_loop_of_ones_own_is_shared_out_and_equals_that_of_one_device(tmp_path):
    four = json.loads(on_four(tmp_path, "own_loop").stdout)
    assert four["own_loop_shards"] == [[[2] * 4, [2] * 4, [4] * 4], [[8], [8], [16]]]
    assert four["own_loop_gap"] < 1e-5


@pytest.mark.slow
def test_a_checkpoint_moves_from_one_device_to_four_and_back(four, folder, unbroken):
    assert len(read_metrics(folder / "run")) == 4
    jaxgames.train(STEADY, out=folder / "run", progress=False)
    assert_close_to(unbroken, folder / "run")


@pytest.mark.slow
def test_a_batch_that_does_not_divide_is_refused(four):
    for key, message in zip(("games", "batch_size"), four["refusals"], strict=True):
        assert f"{key} is 6, which 4 devices cannot share evenly" in message and "as 8" in message


@pytest.mark.slow
def test_a_sweep_runs_its_cells_at_once_one_to_a_device(four):
    assert four["sweep"] == [0, 1]


@pytest.mark.slow
def test_two_hosts_train_one_model_and_resume_after_one_is_killed(tmp_path, unbroken):
    run, config = tmp_path / "run", tmp_path / "steady.toml"
    config.write_text(tomli_w.dumps(STEADY))

    def start(*overrides):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        command = [*COMMAND, "train", config, *overrides, "--out", run]
        command += ["--coordinator", address, "--processes", "2", "--process-id"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return [subprocess.Popen([*command, number], **pipes) for number in "01"]

    hosts = start("iterations=100000")
    try:
        deadline = time.monotonic() + 300
        while not (run / "checkpoints" / "000002").exists():
            assert hosts[0].poll() is None, hosts[0].stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.005)
        hosts[1].send_signal(signal.SIGKILL)
        _, complaint = hosts[0].communicate(timeout=300)
        assert hosts[0].returncode == 1 and "lost contact with another process" in complaint

        hosts = start()
        (leader, notes), (follower, other_notes) = (h.communicate(timeout=300) for h in hosts)
    finally:
        for host in hosts:
            host.kill()
    assert [host.returncode for host in hosts] == [0, 0], notes + other_notes
    assert "Resuming" in notes and "Trained" in leader
    assert "Resuming" not in other_notes and "Trained" not in follower
    assert len(list((run / "tensorboard").iterdir())) == 1
    assert_close_to(unbroken, run)
