import pytest

import jaxgames
from jaxgames import UsageError
from jaxgames.cli.main import main

MATCH = {"game": "tictactoe", "agent": "alphabeta:depth=1", "opponents": ["random"], "games": 4}
ARMS = {"plain": {}, "v1.5": {"agent": "mc", "agent.playouts": 2}}


def sweep(folder, grid, config=MATCH, **options):
    return jaxgames.sweep(config, grid, out=folder, progress=False, **options)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:random is too")
def test_each_arm_is_a_row_by_its_name_and_keeps_its_work_under_another(tmp_path):
    result = sweep(tmp_path, {"arm": ARMS, "seed": [0, 1]}, baseline="arm=plain")
    assert [(row["arm"], row["seeds"]) for row in result.rows] == [("plain", 2), ("v1.5", 2)]
    assert "agent.playouts" not in result.rows[1]
    arms = {"renamed": ARMS["v1.5"], "plain": {"agent.depth": 2}}
    cells = sweep(tmp_path, {"arm": arms, "seed": [0]}, dry_run=True).cells
    assert [cell["status"] for cell in cells] == ["finished", "waiting"]


def test_a_grid_file_gives_arms_with_learners_of_their_own(tmp_path, capsys):
    text = 'seed = [0, 1]\r\n[arm.plain]\r\n[arm.klent]\r\nlearner = "klent"\r\nalpha = 0.1\r\n'
    (grid := tmp_path / "grid.toml").write_text(text, encoding="utf-8-sig")
    (config := tmp_path / "config.toml").write_text('game = "tictactoe"')
    words = ["sweep", config, "--grid", grid, "--dry-run", "--out", tmp_path / "sweep"]
    assert main([*map(str, words), "--opponent", "random"]) == 0
    labels = [line.split(maxsplit=1)[1] for line in capsys.readouterr().out.splitlines()]
    assert labels == [f"arm={arm} seed={seed}" for seed in (0, 1) for arm in ("plain", "klent")]


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"arm": ["a", "b"]}, "give each name its settings"),
        ({"arm": {}}, "give each name its settings"),
        ({"arm": {"two words": {}}}, "one word"),
        ({"arm": {"a": {"seed": 1}}}, "a sets seed"),
        ({"arm": {"a": {"agent": {"depth": 2}}}, "agent.depth": [1]}, "a sets agent.depth"),
        ({"arm": {"a": {"agent.depth": [1, 2]}}}, "one value"),
        ({"arm": {"a": {}, "b": {"agent.depth": 1}}}, "arm=a and arm=b are the same"),
        ({"arm": {"a": {}, "b": {"agent.dpeth": 1}}}, "did you mean 'depth'.*arm=b"),
        ({"arm": {"a": {}, "b": {"games": 8}}}, "games is common to all cells"),
    ],
)
def test_a_faulty_arm_is_refused_by_its_name(grid, cause, tmp_path):
    with pytest.raises(UsageError, match=cause):
        sweep(tmp_path, grid, dry_run=True)
