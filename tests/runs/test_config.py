import codecs
from pathlib import Path

import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.config.specs import parse_pairs
from jaxgames.runs.config import default_folder, read_config
from jaxgames.runs.presets import presets
from tests.support import TINY


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            {"search.simulatons": 4},
            "unknown key 'search.simulatons'; did you mean 'search.simulations'",
        ),
        ({"simulations": 4}, "did you mean 'search.simulations'"),
        ({"search": 4}, "unknown key 'search'"),
        (
            {"search.simulations": "many"},
            "search.simulations should be a valid integer, not 'many'",
        ),
        ({"search.simulations": True}, "search.simulations should be a valid integer"),
        ({"search": {"simulations": 0}}, "search.simulations should be greater than or equal to 1"),
        ({"search.kind": "beam"}, "unknown search 'beam'; choose from gumbel, puct"),
        ({"optimizer.learning_rate": float("nan")}, "optimizer.learning_rate should be a finite"),
        ({"iterations": 1.5}, "iterations should be a valid integer"),
        ({"evaluation.games": 3}, "evaluation.games should be even"),
        ({"evaluation.opponent": "mcc"}, "did you mean 'mc'"),
        ({"network.kind": "resnet"}, "unknown network 'resnet'"),
        ({"evaluation.opponent": "gtp:no-such-engine"}, "cannot start the engine"),
        ({"evaluation.opening_plies": 9}, "still going after 9 plies"),
        ({"evaluation.agent": "puct:simulations=2000000000"}, "lower simulations"),
        ({"game.name": "go"}, "unknown tictactoe setting 'name'"),
        ({"game": 3}, "needs a game"),
        ({"game.size": 30}, "size should be a number from 1 to 19"),
        ({"search.simulations": 10**9}, "lower search.simulations or selfplay.games"),
        ({"selfplay.replay": 2 * 10**9, "game.size": 19}, "lower selfplay.replay"),
        ({"optimizer.batch_size": 10**9}, "lower optimizer.batch_size"),
    ],
)
def test_a_bad_config_is_refused_before_the_folder_is_made(overrides, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        jaxgames.train(TINY, overrides, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_words_from_the_command_line_take_their_keys_types():
    words = [
        "seed=3",
        "optimizer.learning_rate=1e-2",
        "search.reuse=true",
        'search.kind="puct"',
        "game.size=5",
    ]
    values = read_config("nogo", parse_pairs(words)).values()
    assert [values[word.split("=")[0]] for word in words[:4]] == [3, 0.01, True, "puct"]
    assert values["game"] == "nogo:size=5"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, line_end, tmp_path):
    path = tmp_path / "saved.toml"
    path.write_bytes(
        f"# café\n{presets()['nogo'].read_text()}".replace("\n", line_end).encode(encoding)
    )
    assert read_config(path).values() == read_config("nogo").values()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seed = 1\nseed =", "not valid TOML.*line 2|end of document"),
        (codecs.BOM_UTF8, "needs a game"),
    ],
)
def test_an_unreadable_file_says_why(content, message, tmp_path):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        read_config(tmp_path / "bad.toml")


def test_objects_stand_in_for_their_text():
    objects = {
        "game": jaxgames.make("go", size=5),
        "evaluation.opponent": jaxgames.agent("uct", reuse=True),
    }
    values = read_config("nogo", objects).values()
    assert (
        values["game"].startswith("go:size=5") and values["evaluation.opponent"] == "uct:reuse=True"
    )
    assert jaxgames.agent(values["evaluation.opponent"]).reuse is True


def test_a_missing_config_says_so():
    with pytest.raises(UsageError, match="did you mean 'nogo-gpu'"):
        read_config("nogo_gpu")
    with pytest.raises(UsageError, match=r"cannot read missing\.toml"):
        read_config("missing.toml")


@pytest.mark.slow
def test_the_saved_config_is_complete_and_reads_back(tiny_run):
    assert read_config(tiny_run.folder / "config.toml").values() == tiny_run.config
    assert "weight_decay = 0.01" in (tiny_run.folder / "config.toml").read_text()


def test_the_folder_is_named_after_the_config_and_its_overrides():
    assert default_folder("my/nogo.toml", {}) == Path("runs/nogo")
    assert (
        default_folder("nogo", {"seed": 1, "search": {"kind": "puct"}}).name
        == "nogo-search.kind=puct-seed=1"
    )
    awkward = [default_folder("nogo", {"x": text}) for text in ("../a,b", "../a@b", "y" * 300)]
    assert len(set(awkward)) == 3
    assert all(path.parent == Path("runs") and len(path.name) < 255 for path in awkward)
