"""Opens what earlier releases stored. No other module knows an old name or an old default.

Each function takes what a file holds, in any version, and gives it as today's version has it.
"""

import ast
import contextlib
import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

Values = dict[str, Any]

# ---- Configs, up to version 2 of a run ----

_MOVED = {
    "jaxgames.learners.playouts.PlayoutLearner": "jaxgames.learners.PlayoutLearner",
    "jaxgames.agents.alphago.AlphaGo": "jaxgames.search.AlphaGo",
    "jaxgames.agents.gumbel.Gumbel": "jaxgames.search.Gumbel",
    "jaxgames.agents.puct.Puct": "jaxgames.search.Puct",
    "jaxgames.agents.puct.Uct": "jaxgames.search.Uct",
    "jaxgames.games.go.Go": "jaxgames.games.Go",
}
_ENGINES = "jaxgames", "sequential", "parallel", "mctx"  # of tree search, which all gave one result
# Each old kind of network, as today's kind and the keys that it implied.
_NETWORKS: dict[str, Values] = {
    "counting": {"kind": "residual", "value_pooling": "sum"},
    "dense": {"kind": "perceptron", "centred": True},
    "perceptron": {"kind": "perceptron", "features": "mover+opponent"},
    "paper": {
        "kind": "paper",
        "features": "mover+opponent+last-move+colour",
        "centred_heads": False,
    },
}
# The defaults that have changed since, by the class that declares them.
_DEFAULTS: dict[str, Values] = {
    "Architecture": {"kind": "residual", "centred_heads": False},
    "Search": {
        "c_puct": 1.5,
        "unvisited_from_parent": False,
        "temperature_plies": 0,
        "prior_temperature": 1.0,
    },
    "Puct": {"unvisited_from_parent": False},
    "ValueLearner": {"network.kind": "dense", "network.centred": False},
    "PlayoutLearner": {"network.features": ""},
    "MatchConfig": {"variety": 0.0},
}
# Likewise by preset. None stands for a key that it did not have.
_COUNTING = {
    "network.kind": "counting",
    "network.value_pooling": None,
    "selfplay.ownership_weight": None,
    "selfplay.final_board_weight": 1.0,
}
_NOGO_PAPER = {
    "iterations": 2000,
    "search.kind": "puct",
    "search.simulations": 400,
    "search.c_puct": 5.0,
    "search.temperature_plies": 30,
    "selfplay.games": 64,
    "selfplay.moves": 8,
    "optimizer.batch_size": 256,
    "optimizer.updates": 16,
    "optimizer.learning_rate": 0.002,
    "optimizer.horizon": 2000,
    "evaluation.agent": "puct:simulations=400,c_puct=5",
    "evaluation.every": 100,
    "evaluation.games": 20,
    "evaluation.final_games": 100,
    "logging.snapshot_every": 100,
    **dict.fromkeys(["network.features", "search.candidates", "search.value_scale"]),
    **dict.fromkeys(["selfplay.opening_plies", "selfplay.score_utility", "evaluation.opponent"]),
    **dict.fromkeys(["optimizer.kind", "optimizer.value_weight", "optimizer.final_fraction"]),
    **dict.fromkeys(["targets.kind", "targets.td_lambda", "selfplay.score_scale"]),
    "search.prior_temperature": None,
}
_NOGO_QUICK = {
    "iterations": 35,
    "network.kind": "batchnorm",
    "network.channels": 24,
    "search.simulations": 8,
    "search.candidates": 8,
    "search.value_scale": 0.5,
    "selfplay.games": 128,
    "selfplay.replay": 16384,
    "selfplay.opening_plies": 32,
    "optimizer.batch_size": 128,
    "optimizer.updates": 64,
    "optimizer.value_weight": 2.0,
    "optimizer.horizon": 35,
    "evaluation.every": 5,
    "logging.checkpoint_every": 5,
    **dict.fromkeys(["selfplay.score_utility", "optimizer.averaging", "logging.snapshot_every"]),
}
_PRESETS: dict[str, Values] = {
    "nogo-quick": _NOGO_QUICK,
    "nogo": _COUNTING,
    "othello": _COUNTING,
    "baseline-nogo": {"network.kind": "counting", "network.value_pooling": None},
    "nogo-paper": _NOGO_PAPER,
    "klent-tictactoe": {
        "iterations": 60,
        "alpha": 0.1,
        "selfplay.opening_plies": 5,
        "targets.td_lambda": None,
        "optimizer.horizon": 60,
    },
    "td-othello": {"network.kind": "dense", "network.centred": None},
    "supervised-othello": {"network.value_pooling": None},
    "shortlist-go": {"network.features": None},
}


def first_defaults() -> Values:
    """Returns what a marker would say of the defaults of work that was stored without them."""
    return {"defaults": {"classes": _DEFAULTS, "presets": {}, "version": 2, "from_models": False}}


def preset(name: str, values: Mapping[str, Any], version: int) -> Values:
    """Returns what a preset, which has these `values` today, said at a version."""
    then = {**values, **(_PRESETS.get(name, {}) if version <= 2 else {})}
    return {key: value for key, value in then.items() if value is not None}


def config(values: Mapping[str, Any], version: int) -> Values:
    """Translates the dotted keys of a stored config, or of a command that resumes one."""
    if version > 2:
        return dict(values)
    new = {key: _spec(value) if isinstance(value, str) else value for key, value in values.items()}
    for key, value in values.items():
        if re.fullmatch(r"(search|agent)\.engine", key) and value in _ENGINES:
            del new[key]
        elif key.endswith("network.kind") and isinstance(value, str):
            prefix = key.removesuffix("kind")
            section = {k.removeprefix(prefix): new[k] for k in new if k.startswith(prefix)}
            new |= {prefix + k: v for k, v in _network(section).items()}
    weight = new.pop("selfplay.final_board_weight", None)
    if weight is not None and new.get("selfplay.ownership_weight") is None:
        new["selfplay.ownership_weight"] = weight
    return new


def stored_config(values: Mapping[str, Any], version: int) -> Values:
    """Translates a stored config, in which an object's name may hold a hash of its bytecode."""
    from jaxgames.config.naming import other_names  # the command line's first checks do without JAX

    new, names = config(values, version), other_names(_bytecode) if version <= 2 else {}
    return {key: names.get(v, v) if isinstance(v, str) else v for key, v in new.items()}


def as_now_named(stored: Mapping[str, Any], now: Mapping[str, Any]) -> Values:
    """Takes today's `./NAME` or `shipped:NAME` for a stored NAME, which once stood for either."""
    bare = {key: re.sub(r"(^|model=)(\./|shipped:)", r"\1", str(now[key])) for key in now}
    return {**stored, **{key: now[key] for key in now if bare[key] == stored.get(key)}}


def _spec(text: str) -> str:
    name, colon, settings = text.partition(":")
    if name != "gtp":
        pairs = settings.split(",")
        settings = ",".join(x for x in pairs if x not in [f"engine={each}" for each in _ENGINES])
        colon *= bool(settings) or pairs == [""]
    # A word from the command line must stay one, to take its setting's type.
    return type(text)(_MOVED.get(name, name) + colon + settings)


def _network(section: Mapping[str, Any]) -> Values:
    implied = {} if section.get("centred") else _NETWORKS.get(section["kind"], {})
    own_features = {"features": section["features"]} if section.get("features") else {}
    return {**section, **implied, **own_features}


def _bytecode(function: Any) -> str:
    from jaxgames.config.naming import contents

    def text(part: Any) -> str:
        if isinstance(part, CodeType):
            inner = ",".join(map(text, (part.co_code.hex(), part.co_names, part.co_consts)))
            return f"builtins.code({inner})"
        is_tuple = isinstance(part, tuple)
        return f"builtins.tuple({','.join(map(text, part))})" if is_tuple else contents(part)

    return text(function.__code__)


# ---- The markers of runs, tournaments and sweeps ----


def run(marker: Mapping[str, Any], folder: Path) -> Values:
    """Translates run.json."""
    new = {**marker, "code": history(marker.get("code"), folder)}
    if marker["version"] <= 2:
        new |= {**first_defaults(), "working_folder": _working_folder(folder)}
    return new


def sweep(plan: Mapping[str, Any], folder: Path) -> Values:
    """Translates sweep.json."""
    added = {**first_defaults(), "working_folder": _working_folder(folder)}
    return {**plan, **(added if plan["version"] == 1 else {})}


def tournament(saved: Mapping[str, Any], folder: Path) -> Values:
    """Translates tournament.json, which at first left the anchor to results.json."""
    new = dict(saved)
    if saved["version"] == 1:
        new |= {**first_defaults(), "players": [*map(_player, saved["players"])]}
        with contextlib.suppress(FileNotFoundError, ValueError, KeyError):
            new.setdefault("anchor", json.loads((folder / "results.json").read_bytes())["anchor"])
    return new


def times(saved: Mapping[str, Any]) -> Values:
    """Translates times.json. A run whose seconds include compiling has no time of that."""
    return {**saved, **({"compiling": None} if saved.get("includes_compiling") else {})}


def history(code: Any, folder: Path) -> list[Values]:
    """Translates what a file holds under `code`. Old hashes give way to those of the copies."""
    records = [code] if isinstance(code, dict) else code or []
    return [_record(each, folder) if "files" in each else each for each in records]


def has_unmarked_events(marker: Mapping[str, Any], run: Path) -> bool:
    """Tells whether a run has TensorBoard events of ours that cannot be told from the user's."""
    return marker.get("version", 3) <= 2 and (run / "tensorboard").exists()


def is_report(folder: Path) -> bool:
    """Tells whether a folder holds a report from before reports listed their files."""
    page = folder / "index.html"
    return page.is_file() and b"default-src 'none'; img-src data:;" in page.read_bytes()[:500]


def _record(old: Mapping[str, Any], folder: Path) -> Values:
    from jaxgames.config.sources import syntax_digest

    sources = {}
    for name, file in old["files"].items():
        module = "__main__" if name.startswith("__main__.") else name
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            copy = folder / "code" / f"{name}-{file['sha256'][:8]}.txt"
            for node in ast.parse(copy.read_bytes()).body:
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    source = {"path": file["path"], "sha256": syntax_digest(node)}
                    sources[f"{module}.{node.name}"] = source
    kept = {key: value for key, value in old.items() if key != "files"}
    return {"sources": sources, "traces": {}, "inputs": {}, "environment": "", **kept}


def _working_folder(folder: Path) -> str:
    """Guesses the folder in which a command ran, relative to the folder that it made."""
    return "../.." if folder.absolute().parent.name == "runs" else ".."


# ---- Matches, version 1 ----


def match(content: Mapping[str, Any], folder: Path) -> Values:
    """Translates match.json."""
    new = {**content, "code": history(content.get("code"), folder)}
    return new | ({"players": [*map(_player, new["players"])]} if new["version"] == 1 else {})


def signature(*parts: Any) -> str:
    """Returns the name that version 1 gave to some plain values, games, terms and players."""
    text = json.dumps(parts, sort_keys=True, default=_as_signed)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def match_identity(*parts: Any) -> str:
    """Returns what an unfinished match of version 1 went by, if it ran no code of the user's."""
    return signature(*parts, [])


def book(lines: list[list[int]], plies: int | None) -> list[list[int]]:
    """Returns a book's lines as version 1 played them: all of one length."""
    plies = min(map(len, lines)) if plies is None else plies
    return [*map(list, dict.fromkeys(tuple(line[:plies]) for line in lines if len(line) >= plies))]


def evaluator_name(evaluator: Any) -> str:
    """Returns an evaluator's class and hash as version 1 had them, when a Mix had a temperature."""
    import jax

    from jaxgames.core.words import content_digest

    def is_mix(part: Any) -> bool:
        return hasattr(part, "rollout_share") and type(part).__module__.startswith("jaxgames.")

    def numbers(tree: Any) -> Any:
        def of_mix(mix: Any) -> Any:
            reals = np.array([1, mix.rollout_share], np.float32)
            return numbers([mix.priors, mix.value, mix.rollout, reals])

        return jax.tree.map(lambda x: of_mix(x) if is_mix(x) else x, tree, is_leaf=is_mix)

    return f"{_old_name(evaluator)} {content_digest(numbers(evaluator))}".strip()


def _player(old: Mapping[str, Any]) -> Values:
    new = {**old, "settings": dict(old["settings"])}
    if old["settings"].get("engine") in _ENGINES:
        del new["settings"]["engine"]
    if "evaluator" in old:
        new["evaluator"] = re.sub(r"^Team\b", "ModelBundle", old["evaluator"])
    return new


def _as_signed(part: Any) -> list[Any]:
    signed = [_old_name(part), _changed_then(part)]
    if evaluator := getattr(part, "evaluator", None):
        signed += [evaluator_name(evaluator), _changed_then(evaluator)]
    return signed


def _old_name(part: Any) -> str:
    name = type(part).__name__
    return {"ModelBundle": "Team", "MatchConfig": "Terms"}.get(name, name)


def _changed_then(part: Any) -> Values:
    """Returns the settings that differ from the defaults of version 1, under their old names."""
    from jaxgames.base.frozen import owner_of
    from jaxgames.config.settings import defaults_of, values_of

    values, defaults = values_of(part), defaults_of(part)
    for key in values:
        owner = owner_of(type(part), key)
        defaults[key] = _DEFAULTS.get(owner.__name__ if owner else "", {}).get(key, defaults[key])
    if "architecture.kind" in values:
        for kind, implied in _NETWORKS.items():
            if all(values[f"architecture.{key}"] == value for key, value in implied.items()):
                values["architecture.kind"] = kind
                values |= {"architecture.features": ""} if "features" in implied else {}
                break
        for key in "value_pooling", "centred", "centred_heads", "policy_head":
            del values[f"architecture.{key}"]
        defaults["architecture.pooling"] = False
    values.pop("searches", None)
    return {key: value for key, value in values.items() if value != defaults[key]}


# ---- Models, up to version 3 ----


def model(header: Mapping[str, Any]) -> Values:
    """Translates a model's header.json."""
    if header["version"] > 3:
        return dict(header)
    new = _model_part(header)
    mix = header["fields"] if header.get("evaluator", "").endswith(".mix.Mix") else {}
    if isinstance(temperature := mix.get("temperature"), float) and temperature != 1:
        new["searches"] = [f"{kind}:prior_temperature={temperature}" for kind in ("gumbel", "puct")]
    return new


def _model_part(part: Any) -> Any:
    if isinstance(part, list):
        return [*map(_model_part, part)]
    if not isinstance(part, Mapping):
        return part
    new = dict(part)
    if "team" in new:
        new["members"] = {role: {"network": each} for role, each in new.pop("team").items()}
    if isinstance(new.get("network"), dict) and "kind" in new["network"]:
        return new | {"network": _network(new["network"])}
    if str(new.get("evaluator")).endswith(".mix.Mix"):
        new["fields"] = {k: v for k, v in new["fields"].items() if k != "temperature"}
    return {key: _model_part(value) for key, value in new.items()}


# ---- Checkpoints, up to version 2 of a run ----

# From an array's name to those that it has had, back to version 1.
_ARRAYS = (
    (r"^play\.", "bouts."),
    (r"\bpool\.snapshots\.", "pool."),
    (r"\btrain_state\.", "fit."),
    (r"\bpool\.weights\.", "pool."),
    (r"\.model\.weights\.", ".weights."),
    (r"\.opt_state\.", ".moments."),
)


def checkpoint(stored: Mapping[str, np.ndarray], wanted: Mapping[str, Any]) -> Values:
    """Translates a checkpoint's arrays. `wanted` has the learner's first state, by name.

    It goes by the arrays, since a run that was resumed and killed has checkpoints of both versions.
    """
    arrays = dict(stored)
    if "replay.written" in wanted:
        arrays = {name.removeprefix("lanes."): array for name, array in stored.items()}
    for name in wanted.keys() - arrays.keys():
        names = [name]
        for pattern, replacement in _ARRAYS:
            names.append(re.sub(pattern, replacement, names[-1]))
        if old := next((each for each in names if each in arrays), None):
            arrays[name] = arrays.pop(old)
        elif re.search(r"\.optimizer\.\w+$", name):  # settings, which the config gives again
            arrays[name] = np.asarray(wanted[name])
        elif name in ("reinforce.pool.points", "reinforce.pool.games"):  # none were recorded
            arrays[name] = np.zeros(wanted[name].shape, np.float32)
    if boards := sorted(name for name in arrays if name.startswith("replay.rows.final_board.")):
        words = np.stack([arrays.pop(name) for name in boards], axis=-1)
        if (target := wanted.get("replay.rows.extras.ownership")) is not None:
            arrays = _ownership(words, arrays["replay.rows.states.turn"], target.shape[-1]) | arrays
    if "replay.written" in wanted and not any(name.startswith("recent.") for name in wanted):
        arrays = {name: array for name, array in arrays.items() if not name.startswith("recent.")}
    if "value.cuts" in wanted and "value.cuts" not in arrays:  # each game ended at its position
        actions, plies = arrays["value.games.actions"], wanted["value.games.actions"].shape[1]
        arrays["value.games.actions"] = np.pad(actions, [(0, 0), (0, plies - actions.shape[1])])
        arrays["value.cuts"] = np.maximum(arrays["value.games.lengths"] - 1, 0)
    return arrays


@contextlib.contextmanager
def whole_state(folder: Path) -> Iterator[Path]:
    """Yields orbax's folder, or a finished copy if brackets in its path cost it the last step."""
    if (folder / "manifest.ocdbt").exists():
        yield folder
        return
    with tempfile.TemporaryDirectory() as copy:
        for part in folder, folder / "ocdbt.process_0":
            shutil.copytree(part, copy, dirs_exist_ok=True)
        yield Path(copy)


def _ownership(words: np.ndarray, turns: np.ndarray, points: int) -> Values:
    """Turns Black's and White's final stones, as words, into the targets for ownership."""
    bits = np.unpackbits(words.astype("<u8").view(np.uint8), axis=-1, bitorder="little")
    black, white = (side[..., :points].astype(np.int8) for side in np.split(bits, 2, axis=-1))
    owners = np.where(turns[..., None] == 0, black - white, white - black)
    targets = {
        "ownership": owners,
        "score": (owners.sum(axis=-1) / np.sqrt(points)).astype(np.float32),
        "has_ended": owners.any(axis=-1),
    }
    return {f"replay.rows.extras.{name}": target for name, target in targets.items()}
