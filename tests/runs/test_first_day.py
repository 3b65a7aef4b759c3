"""What a cluster meets on its first day, as far as a machine without a GPU can show it."""

import os
import socket
import subprocess
import sys
import warnings

import jax
import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.base import devices, memory
from jaxgames.cli.main import main
from jaxgames.runs.config import read_config
from tests.support import ROOT, TINY

PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"


def test_a_run_names_its_device_and_warns_of_a_gpu_that_it_was_not_told_to_leave(
    tmp_path, monkeypatch, capsys
):
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr(devices, "_DEVICE_FILES", tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    chosen = jax.config.jax_platforms
    jax.devices()  # so that the choice below starts nothing
    try:
        jax.config.update("jax_platforms", None)
        with pytest.warns(UserWarning, match="an NVIDIA GPU that JAX does not use"):
            jaxgames.train(TINY, {"iterations": 1}, out=tmp_path / "run")
        jax.config.update("jax_platforms", "cpu")
        with warnings.catch_warnings(action="error"):
            devices.warn_of_an_idle_gpu()
    finally:
        jax.config.update("jax_platforms", chosen)
    assert "Training on the CPU." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("tasks", "own", "visible"), [(1, "", "all"), (4, "", "0"), (1, "2,3", "2,3")]
)
@pytest.mark.slow
def test_the_only_task_of_a_slurm_node_sees_all_its_gpus(tasks, own, visible):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    script = f"""
import jax
from jaxgames.cli.cluster import joined
with joined(True, "{address}", 1, None):
    print(jax.config.read("jax_cuda_visible_devices"))
"""
    slurm = {"JOB_ID": 1, "STEP_NODELIST": "localhost", "STEP_NUM_NODES": 1, "NTASKS": tasks}
    slurm = {f"SLURM_{name}": str(n) for name, n in (slurm | {"PROCID": 0, "LOCALID": 0}).items()}
    environment = os.environ | slurm | ({"JAX_LOCAL_DEVICE_IDS": own} if own else {})
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == visible


@pytest.mark.parametrize(("command", "setting"), [("gtp", "false"), ("train", None)])
def test_only_training_lets_jax_take_the_gpus_memory_at_once(command, setting, monkeypatch):
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if k != PREALLOCATE})
    main([command, "--help"])
    assert os.environ.get(PREALLOCATE) == setting


def test_a_login_node_does_not_judge_its_jobs_by_its_own_memory(tmp_path, monkeypatch):
    (tmp_path / "sbatch").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "srun").touch(0o755)
    monkeypatch.setattr(memory, "capacity", lambda: 100)
    terms = {"out": tmp_path / "sweep", "dry_run": True, "progress": False}
    assert len(jaxgames.sweep(TINY, {"seed": [0, 1]}, cluster="slurm", **terms).cells) == 2
    with pytest.raises(UsageError, match="the device has"):
        jaxgames.sweep(TINY, {"seed": [0, 1]}, **terms)


def test_an_update_needs_room_for_one_devices_share_of_the_batch(monkeypatch):
    config = read_config(TINY, {"optimizer.batch_size": 2**20})
    monkeypatch.setattr(memory, "capacity", lambda: 2**27)
    with pytest.raises(UsageError, match="an update needs"):
        config.learner.optimizer.check_memory(config.game, config.learner.network)
    monkeypatch.setattr(devices.Devices, "count", 4)
    config.learner.optimizer.check_memory(config.game, config.learner.network)


@pytest.mark.parametrize(
    ("cards", "extra"),
    [
        ("580.65.06, 9.0", "[cuda13]"),
        ("550.54.14, 9.0", "[cuda12]"),
        ("580.65.06, 7.0\\n580.65.06, 9.0", "[cuda12]"),
        ("NVIDIA-SMI has failed", ""),
    ],
)
def test_make_chooses_cuda_by_the_driver_and_the_cards(cards, extra, tmp_path):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{cards}\\n'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    command = ["make", "--dry-run", "env", f"VENV={tmp_path}/venv"]
    plan = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    assert f'--editable ".{extra}"' in plan
