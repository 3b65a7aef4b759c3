import io
import json
import pathlib
import shutil
import sys
import zipfile

import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.evaluators.saving import VERSION
from tests.support import assert_same


def rewritten(run, folder, change):
    """A copy of the run's last snapshot, after `change` to its members by name."""
    with zipfile.ZipFile(run.folder / "snapshots" / "000006.npz") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["header.json"])
    change(header, members)
    with zipfile.ZipFile(folder / "model.npz", "w") as archive:
        for name, content in (members | {"header.json": json.dumps(header)}).items():
            archive.writestr(name, content)
    return folder / "model.npz"


def test_a_model_loads_from_a_run_an_iteration_or_a_file(tiny_run):
    for source in tiny_run, f"{tiny_run.folder}@6", tiny_run.folder / "snapshots" / "000006.npz":
        assert_same(jaxgames.load(source), tiny_run.model)
    with pytest.raises(UsageError, match="no snapshot of iteration 3; it has 0, 2, 4, 5, 6"):
        jaxgames.load(f"{tiny_run.folder}@3")


def test_a_damaged_snapshot_falls_back_with_a_warning(tiny_run, tmp_path):
    copy = shutil.copytree(tiny_run.folder, tmp_path / "copy")
    newest = copy / "snapshots" / "000006.npz"
    newest.write_bytes(newest.read_bytes()[:500])
    with pytest.warns(UserWarning, match="damaged"):
        assert_same(jaxgames.load(copy), jaxgames.load(f"{copy}@5"))
    with pytest.raises(UsageError, match="damaged"):
        jaxgames.load(f"{copy}@6")


def test_loading_imports_nothing_that_the_file_names(tiny_run, tmp_path, monkeypatch):
    (tmp_path / "named_by_a_file.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    path = rewritten(
        tiny_run, tmp_path, lambda h, _: h["network"].update(kind="named_by_a_file.Net")
    )
    with pytest.raises(UsageError, match="give its import path as network="):
        jaxgames.load(path)
    path = rewritten(tiny_run, tmp_path, lambda h, _: h["game"].update(name="named_by_a_file.Game"))
    with pytest.raises(UsageError, match="cannot play tictactoe"):
        jaxgames.load(path).adapt(jaxgames.make("tictactoe"))
    assert "named_by_a_file" not in sys.modules


def test_loading_unpickles_nothing(tiny_run, tmp_path):
    class Touch:
        def __reduce__(self):
            return pathlib.Path.touch, (tmp_path / "ran",)

    pickled = io.BytesIO()
    np.save(pickled, np.array([Touch()]))
    path = rewritten(
        tiny_run, tmp_path, lambda _, members: members.update({"x.npy": pickled.getvalue()})
    )
    with pytest.raises(UsageError, match="damaged"):
        jaxgames.load(path)
    assert not (tmp_path / "ran").exists()


def test_a_model_from_a_later_release_is_refused(tiny_run, tmp_path):
    with pytest.raises(UsageError, match="upgrade jaxgames"):
        jaxgames.load(
            rewritten(tiny_run, tmp_path, lambda header, _: header.update(version=VERSION + 1))
        )
