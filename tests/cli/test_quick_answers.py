import json
import subprocess
import sys

import pytest

from jaxgames.cli import spelling
from jaxgames.runs.config import key_index

SCRIPT = """
import sys
from jaxgames.cli.main import main
print(main(sys.argv[1:]), "jax" in sys.modules)
"""


@pytest.mark.parametrize(
    ("words", "answer", "status"),
    [
        ("--help", "tournament", 0),
        ("play --help", "--colour", 0),
        ("train nogo serch.kind=puct", "did you mean 'search.kind'", 2),
        ("train td-othello trcae=0.5", "did you mean 'trace'", 2),
        ("sweep tictactoe simulations=4,16", "did you mean 'search.simulations'", 2),
        ("train nogoo", "did you mean 'nogo'", 2),
    ],
)
def test_help_and_a_misspelt_key_answer_without_importing_jax(words, answer, status):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *words.split()], capture_output=True, text=True
    )
    assert answer in done.stdout + done.stderr and done.stdout.endswith(f"{status} False\n")


def test_the_list_of_keys_is_up_to_date():
    assert json.loads(spelling.KEYS.read_text()) == key_index(), spelling.__doc__


def test_the_keys_of_ones_own_code_are_left_for_later_and_no_others():
    own = {"network": "my.Net", "network.width": 1, "loss.kind": "my.loss", "loss.weight": 1}
    spelling.check_keys("nogo", own | {"game.size": 5})
    spelling.check_keys("nogo", {"learner": "my.Learner", "anything": 1})
    with pytest.raises(ValueError, match=r"unknown key 'search\.width'"):
        spelling.check_keys("nogo", own | {"search.width": 1})
