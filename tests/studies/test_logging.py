import subprocess
import sys

import pytest

SCRIPT = """
import logging, os, sys
logging.basicConfig(filename=sys.argv[1], filemode="w", format="%(message)s")
import jaxgames.studies.launch
logging.warning("still logging")
assert "SUBMITIT_LOG_LEVEL" not in os.environ
"""


@pytest.mark.slow
def test_a_first_sweep_leaves_the_users_log_open(tmp_path):
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "log"], check=True)
    assert "still logging" in (tmp_path / "log").read_text()
