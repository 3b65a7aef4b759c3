"""The last release's manual, run against today's package. CHANGELOG.md lists what may fail."""

import re
import runpy
import subprocess

import pytest

from jaxgames import agent
from jaxgames.config.defaults import Defaults
from jaxgames.config.specs import parse_pairs
from jaxgames.runs.config import read_config, read_values
from jaxgames.runs.presets import presets, toml_values
from jaxgames.storage import migrations
from tests.support import ROOT
from tests.test_manual import PRINTED, python_in

RELEASE = "c2ffafb"


def git(*arguments):
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        pytest.skip("needs a clone with its history")
    return done.stdout


def released(path):
    if not git("ls-tree", RELEASE, path):
        pytest.skip("is newer than the release")
    return git("show", f"{RELEASE}:{path}")


@pytest.mark.slow
@pytest.mark.parametrize("page", PRINTED)
def test_its_examples_run(page, capsys, tmp_path, monkeypatch):
    path = page if page == "README.md" else f"docs/{page}"
    text = released(path)
    if python_in(text) == python_in((ROOT / path).read_text()):
        pytest.skip("today's manual has the same examples, and test_manual.py runs them")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.py").write_text("\n".join(python_in(text)))
    runpy.run_path("page.py", run_name="__main__")
    assert re.search(PRINTED[page], capsys.readouterr().out, re.DOTALL)


def test_its_commands_name_configs_and_agents_that_still_exist():
    text = git("grep", "-h", "jaxgames ", RELEASE, "--", "README.md", "docs/*.md")
    commands = re.findall(r"jaxgames train ([\w-]+)((?: [\w.]+=[^\s`]+)*)(?![\w/])", text)
    assert len(commands) > 20
    for preset, words in commands:
        if preset not in presets() and preset != "PRESET":
            assert f"`{preset}`" in (ROOT / "CHANGELOG.md").read_text()
            preset = ROOT / "experiments" / "shipped" / f"{preset}.toml"
        if preset != "PRESET" and "hexgame" not in words:
            read_config(preset, parse_pairs(words.split()))
    specs = re.findall(r"\b\w+:model=(?:nogo9|othello8|go9)[^\s`]*", text)
    assert len(specs) > 3 and all(map(agent, specs))


@pytest.mark.parametrize("name", presets())
def test_a_run_of_its_preset_would_resume_with_the_settings_that_it_had(name):
    then = toml_values(released(f"configs/{name}.toml"), ROOT)
    kept = migrations.preset(name, read_values(name), 2)
    defaults = Defaults.read(migrations.first_defaults())
    stored, resumed = (read_config(each, defaults=defaults).values() for each in (then, kept))
    assert resumed == stored
