import io
import json
import subprocess
import sys
import zipfile

import pytest

from jaxgames.cli.main import main
from jaxgames.models.loading import shipped_models
from tests.support import COMMAND, ROOT, tiny_config


def test_train_ends_with_its_result_and_its_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", tiny_config(tmp_path), "iterations=2"]) == 0
    printed = capsys.readouterr()
    assert "policy against random\nscore" in printed.out and "2/2" in printed.err
    assert printed.out.endswith("Learning curve: runs/tiny-iterations=2/learning-curve.png\n")


def test_match_prints_json_alone(tiny_run, capsys):
    assert (
        main(
            [
                "match",
                "tictactoe",
                f"policy:model={tiny_run.folder}",
                "random",
                "--games",
                "8",
                "--json",
            ]
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    counts = {"games", "wins", "draws", "losses", "score", "distinct_games"}
    assert counts | {"elo", "elo_low", "elo_high"} < set(result)
    assert set(result["as_first"]) == set(result["as_second"]) == counts
    assert result == tiny_run.result.summary()


def test_records_lists_good_and_bad_games_as_text(tmp_path, capsys):
    (tmp_path / "a.sgf").write_text(
        "(;SZ[9]KM[7]PB[\x1b[31m]RE[B+2];B[aa];W[])(;SZ[9];B[aa];W[aa])"
    )
    assert main(["records", str(tmp_path)]) == 1
    printed = capsys.readouterr()
    assert "\x1b" not in printed.out and "2 records: 1 good, 1 bad" in printed.err
    main(["records", str(tmp_path), "--json"])
    good, bad = map(json.loads, capsys.readouterr().out.splitlines())
    expected = {"game": "go", "size": 9, "komi": 7, "moves": 2, "result": "B+2", "error": None}
    assert expected.items() < good.items()
    assert bad["error"] == {"move": 2, "reason": "A9 is occupied"}


def test_a_tournament_and_the_analysis_of_one_of_its_games(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["tournament", "tictactoe", "random", "random", "--games", "8", "--out", "t"]) == 0
    assert "random #2" in capsys.readouterr().out
    assert main(["analyze", "t/matches/01-02/games/00001.sgf", "alphabeta:depth=9"]) == 0
    assert (tmp_path / "00001-analysis.png").exists()


@pytest.mark.slow
def test_solve_reads_a_board_and_moves(capsys):
    assert main(["solve", "tictactoe", "--board", "-xx|oo-|x--", "--turn", "o", "--json"]) == 0
    solution = json.loads(capsys.readouterr().out)
    assert (solution["value"], solution["score"], solution["best_moves"]) == (1, None, ["a1", "c2"])
    assert main(["solve", "othello:size=4", "--moves", "B1a1"]) == 0
    assert "Black loses by" in capsys.readouterr().out


def test_solve_says_when_it_reached_its_limit(capsys):
    assert main(["solve", "tictactoe", "--max-nodes", "5", "--json"]) == 1
    printed = capsys.readouterr()
    assert json.loads(printed.out)["value"] is None and "limit of 5 nodes" in printed.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train nogo serch.kind=puct", "did you mean 'search.kind'"),
        ("train nogo seed", "expected KEY=VALUE"),
        ("train", "CONFIG"),
        ("trian nogo", "train"),
        ("match nogo random random --games many", "many"),
        ("match nogo random random --gmes 2", "--gmes"),
        ("solve tictactoe --board XX", "has 2 cells, and 3x3 has 9"),
        ("solve tictactoe --board XXO-----?", "not '?'"),
        ("solve tictactoe --moves a1,a1", "move 2 is illegal: a1 is occupied"),
        ("match shogi random random", "unknown game 'shogi'"),
        ("match nogo policy:model={run} random", "trained on tictactoe:size=3"),
        ("match tictactoe:size=4 random policy:model={run}", "cannot play tictactoe:size=4"),
    ],
)
def test_a_mistake_gets_a_line_or_two_and_status_2(words, cause, tiny_run, capsys):
    assert main(words.format(run=tiny_run.folder).split()) == 2
    printed = capsys.readouterr()
    assert cause in printed.err and len(printed.err.splitlines()) <= 2 and not printed.out


def test_the_wheel_carries_the_presets_and_the_models(tmp_path):
    pytest.importorskip("hatchling")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    script = "from jaxgames.runs.presets import presets; print(presets()['nogo'])"
    found = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path / "site", text=True
    )
    assert found.strip().endswith("site/jaxgames/configs/nogo.toml")
    wanted = [
        "__init__.pyi",
        "cli/keys.json",
        "browser/static/index.html",
        "browser/static/page.js",
    ]
    wanted += [f"models/{name}.npz" for name in shipped_models()]
    assert all((tmp_path / "site/jaxgames" / name).exists() for name in wanted)


@pytest.mark.slow
def test_a_sweep_starts_in_a_process_that_has_not_imported_jax(tmp_path):
    (config := tmp_path / "match.toml").write_text('game = "tictactoe"\nagent = "random"')
    words = ["sweep", config, "seed=0,1", "--opponent", "random", "--dry-run"]
    assert subprocess.check_output([*COMMAND, *words], text=True).count("waiting") == 2


def test_a_name_that_the_terminal_cannot_show_is_spelt_out(tmp_path, monkeypatch):
    (tmp_path / "game.sgf").write_text("(;GM[1]SZ[5]CA[UTF-8]PB[Légal];B[cc])", "utf-8")
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["records", str(tmp_path / "game.sgf")]) == 0
    terminal.flush()
    assert rb"L\xe9gal" in terminal.buffer.getvalue()
