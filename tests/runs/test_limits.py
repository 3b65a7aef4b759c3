import json
import shutil
import zipfile

import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.runs.config import read_config
from tests.support import TINY


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("optimizer.lr", "optimizer.learning_rate"),
        ("lr", "optimizer.learning_rate"),
        ("optimizer.wd", "optimizer.weight_decay"),
        ("optimizer.batch", "optimizer.batch_size"),
        ("optimiser.learning_rate", "optimizer.learning_rate"),
        ("search.num_simulations", "search.simulations"),
        ("search.sims", "search.simulations"),
        ("search.cpuct", "search.c_puct"),
        ("network.filters", "network.channels"),
        ("selfplay.simulations", "search.simulations"),
    ],
)
def test_the_suggestion_is_the_key_that_was_meant(typed, meant):
    with pytest.raises(UsageError, match=f"did you mean '{meant}'"):
        read_config(TINY, {typed: 1})


def test_sizes_past_a_limit_are_refused_by_name():
    with pytest.raises(UsageError, match=r"network\.blocks should be .* 1000, not 100000"):
        read_config(TINY, {"network.blocks": 100_000})
    with pytest.raises(UsageError, match=r"playouts should be .* 1000000, not"):
        jaxgames.agent("mc:playouts=1000000000")


@pytest.mark.parametrize(
    "text",
    ["a = " + "[" * 5000, "a = " + "{b=" * 200 + "1" + "}" * 200, "[a" + ".a" * 100_000 + "]"],
    ids=["arrays", "tables", "keys"],
)
def test_deep_toml_gets_a_message(text, tmp_path):
    (path := tmp_path / "deep.toml").write_text(text)
    with pytest.raises(UsageError, match="nests deeper than 32"):
        read_config(path)


@pytest.mark.parametrize("change", [{"blocks": 0}, {"blocks": 2}, {"channels": 8}])
def test_weights_that_do_not_fit_their_header_get_a_message(change, tiny_run, tmp_path):
    with np.load(tiny_run.folder / "snapshots" / "000006.npz") as file:
        arrays = dict(file)
    header = json.loads(arrays.pop("header.json"))
    header["network"] |= change
    np.savez(path := tmp_path / "model.npz", **arrays)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("header.json", json.dumps(header))
    player = jaxgames.agent("policy", model=path)
    with pytest.raises(UsageError, match="do not fit its settings"):
        jaxgames.match(jaxgames.make("tictactoe"), player, jaxgames.agent("random"))


def test_an_earlier_trainings_snapshots_do_not_pass_for_the_new_ones(tiny_run, tmp_path):
    folder = shutil.copytree(tiny_run.folder, tmp_path / "run")
    shutil.rmtree(folder / "checkpoints")
    (folder / "metrics.jsonl").unlink()
    jaxgames.train(TINY, {"iterations": 1}, out=folder, progress=False)
    assert max(path.stem for path in folder.glob("snapshots/*")) == "000001"
    assert (folder / "old/snapshots.old-1/000006.npz").exists()
