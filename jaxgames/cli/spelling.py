"""Finds a misspelt config key without importing JAX, from a list of the built-in learners' keys.

After a change to the keys, `python -m jaxgames.cli.spelling` writes the list again.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxgames.config.specs import require_known
from jaxgames.runs.presets import locate, read_toml

KEYS = Path(__file__).with_name("keys.json")


def check_keys(config: str, overrides: Mapping[str, Any]) -> None:
    """Leaves whatever it cannot be sure of, such as the keys of a user's own code, for later."""
    base = read_toml(locate(config))
    values = base | dict(overrides)
    known = json.loads(KEYS.read_text()).get(str(values.get("learner", "alphazero")))
    if known is None or values.keys() & {"agent", "opponents", "games", "opening_plies", "solved"}:
        return
    sections = [key.removesuffix(".kind") for key in known if key.endswith(".kind")]
    paths = [key for layer in (base, overrides) for key in layer if "." in str(layer[key])]
    own = [section for section in sections if {section, f"{section}.kind"} & set(paths)]
    unchecked = tuple(f"{section}." for section in ["game", *own])
    if values.keys() - {*known}:
        from jaxgames.storage import migrations  # which imports NumPy

        values = migrations.config(values, 1)  # the command may be one that resumes an old run
    keys = (key for key in values if key not in sections and not key.startswith(unchecked))
    require_known("key", keys, known)


if __name__ == "__main__":
    from jaxgames.runs.config import key_index

    lines = (f"{json.dumps(name)}: {json.dumps(keys)}" for name, keys in key_index().items())
    KEYS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
