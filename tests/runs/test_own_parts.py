"""Users' own parts and learners inside `jaxgames.train`."""

import functools
import subprocess
import sys

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import jaxgames
from jaxgames import UsageError, learners, search
from jaxgames.config.naming import describe
from jaxgames.config.settings import values_of
from jaxgames.config.specs import parse_pairs
from jaxgames.runs.config import read_config
from jaxgames.runs.prepared import PreparedRun, untrained_agent
from tests import own_parts
from tests.own_parts import Cloning, Drifting, Favourites, Normed, Sided, WithHead
from tests.support import TINY, assert_same

ttt, OWN = jaxgames.make("tictactoe"), "tests.own_parts"
QUIET = {"evaluation": TINY["evaluation"] | {"every": 0, "final_games": 0}, "iterations": 2}
ALONE = {"game": "tictactoe", **QUIET}
HEAD = {"network": WithHead, "targets": own_parts.with_length, "loss": own_parts.length_loss}


def train(folder, overrides, config=TINY | QUIET, **options):
    return jaxgames.train(config, overrides, out=folder, progress=False, **options)


def test_objects_paths_and_words_give_the_same_keys():
    words = [
        f"network.kind={OWN}.Normed",
        "network.own_features=4",
        f"search={OWN}.Sided:side=1",
        f"targets={OWN}.with_length",
        "targets.scale=2",
        f"loss.kind={OWN}.length_loss",
        "loss.weight=0.5",
        "optimizer.kind=optax.sgd",
        "optimizer.nesterov=true",
    ]
    objects = {
        "network": {"kind": Normed, "own_features": 4},
        "search": {"kind": Sided, "side": 1},
        "targets": {"kind": own_parts.with_length, "scale": 2.0},
        "loss": {"kind": own_parts.length_loss, "weight": 0.5},
        "optimizer": {"kind": optax.sgd, "nesterov": True},
    }
    values = read_config(TINY, parse_pairs(words)).values()
    assert values == read_config(TINY, objects).values()
    own = ["network.own_features", "network.dropout", "search.side", "targets.scale", "loss.weight"]
    assert [values[key] for key in own] == [4, 0.25, 1, 2.0, 0.5]
    # The config's value comes first, then the user's own default, and then self-play's.
    shared = "simulations", "temperature", "dirichlet_fraction"
    assert [values[f"search.{key}"] for key in shared] == [4, 0.0, 0.25]


def test_an_object_keeps_its_own_values_whether_it_is_a_key_or_in_a_learner(tmp_path):
    given = search.Puct(simulations=3, c_puct=2.0, temperature_plies=0)
    parts = {"network": Normed(features=4), "search": given}
    # What it was not given of exploration is self-play's.
    noisy = given.replace(dirichlet_fraction=0.25, temperature=1.0, prior_temperature=1.3)
    for overrides in parts, {"learner": learners.AlphaZero(**parts)}:
        (tmp_path / "c.toml").write_text(read_config(TINY, overrides).to_toml())
        learner = read_config(tmp_path / "c.toml").learner
        assert learner.network.make() == parts["network"]
        assert values_of(learner.search.agent(search.Puct.evaluator)) == values_of(noisy)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"network": Normed, "network.dropuot": 0.1}, "did you mean 'network.dropout'"),
        ({"network": Normed, "network.dropout": "x"}, "network.dropout should be a valid number"),
        ({"network": WithHead}, "head 'length' that the loss does not train"),
        ({"search": Normed}, "should be an Agent"),
        ({"targets": lambda game, trajectory: trajectory}, r"should return training\.Examples"),
        ({"optimizer": "optax.linear_schedule"}, r"optimizer\.init_value is needed"),
        ({"loss": "no_such_module.loss"}, "cannot import the loss"),
        ({"loss": f"{OWN}.lost"}, "has no loss named 'lost'"),
        ({"optimizer": "optax.Thing#0123abcd"}, "given as an object; give it again"),
    ],
)
def test_a_faulty_part_is_refused_before_the_folder_is_made(overrides, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        train(tmp_path / "run", overrides)
    assert not (tmp_path / "run").exists()


def test_a_rate_that_is_bound_or_a_default_is_kept():
    for optimizer, rate in (
        (functools.partial(optax.sgd, learning_rate=0.5), 0.5),
        (lambda learning_rate=0.25: optax.sgd(learning_rate), 0.25),
        (functools.partial(optax.sgd, learning_rate=optax.constant_schedule(2.0)), 2.0),
    ):
        section = read_config(TINY, {"optimizer": optimizer}).learner.optimizer.replace(updates=1)
        change, _ = section.update(jnp.ones(1), section.init(jnp.zeros(1)))
        assert change[0] == pytest.approx(-rate)


@pytest.mark.parametrize(
    ("overrides", "key"),
    [
        ({"optimizer": optax.sgd}, "optimizer.weight_decay"),
        ({"optimizer": optax.sgd(0.1)}, "optimizer.learning_rate"),
        ({"network": Normed}, "network.channels"),
        ({}, "targets.td_lambda"),
    ],
)
def test_a_key_that_does_nothing_is_refused(overrides, key, tmp_path):
    with pytest.raises(UsageError, match=f"{key} does nothing"):
        train(tmp_path / "run", overrides | {key: 1})
    assert not (tmp_path / "run").exists()


def test_a_kind_that_is_replaced_takes_its_keys_with_it():
    base = TINY | {"optimizer": {"kind": "optax.sgd", "momentum": 0.9}}
    assert "optimizer.momentum" not in read_config(base, {"optimizer": "muon"}).values()
    with pytest.raises(UsageError, match=r"unknown key 'optimizer\.momentum'"):
        read_config(base, {"optimizer": "muon", "optimizer.momentum": 0.5})


@pytest.mark.slow
def test_a_search_of_ones_own_drives_self_play(tmp_path):
    examples = jaxgames.export(train(tmp_path, {"search": Sided}), trust=True)
    np.testing.assert_array_equal(examples["policy"].argmax(axis=1), examples["ply"])


@pytest.mark.parametrize(
    ("own", "network"),
    [
        (lambda: HEAD | {"optimizer": optax.sgd(0.01, momentum=0.9)}, WithHead),
        (lambda: {"network": own_parts.NormedNnx, "targets": "lambda"}, own_parts.NormedNnx),
    ],
    ids=["a further head", "batch statistics"],
)
@pytest.mark.slow
def test_own_parts_resume_exactly_and_load(own, network, tmp_path):
    whole = train(tmp_path / "whole", own())
    for iterations in 1, 2:
        resumed = train(tmp_path / "parts", own() | {"iterations": iterations})
    assert_same(jaxgames.load(resumed, network=network).variables, whole.model.variables)
    assert ("length_loss" in whole.metrics[-1]) == (network is WithHead)
    with pytest.raises(UsageError, match="add --trust"):
        jaxgames.export(resumed)


def test_an_object_has_one_name_in_every_process_and_another_with_other_numbers():
    script = "import optax, jaxgames.config.naming as n; print(n.describe(optax.adamw(0.01))[0])"
    elsewhere = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    things = optax.adamw(0.01), optax.adamw(0.02), optax.adamw(0.01, b1=0.8), optax.sgd(0.01)
    modules = WithHead(nn.relu), WithHead(nn.gelu), WithHead(), lambda: 1, lambda: 2
    things += (
        *(optax.MultiSteps(optax.adam(0.1), n) for n in (2, 4)),
        lambda x: jnp.abs(x),
        lambda x: jnp.square(x),
    )
    modules += tuple(own_parts.NormedNnx(nnx.Rngs(seed)) for seed in (0, 1))
    names = [describe(thing)[0] for thing in (*things, *modules)]
    assert names[0] == elsewhere and len(set(names)) == len(names)
    assert describe(own_parts.NormedNnx(nnx.Rngs(1)))[0] == names[-1]


@pytest.mark.parametrize("key", ["loss", "search", "optimizer.kind", "targets.kind"])
def test_a_stored_run_imports_no_part_unless_it_is_trusted(key, tiny_run, tmp_path):
    (tmp_path / "run.json").write_bytes((tiny_run.folder / "run.json").read_bytes())
    (tmp_path / "config.toml").write_text(f'game = "tictactoe"\n{key} = "named_by_a_file.Part"')
    with pytest.raises(UsageError, match="names code of someone's own"):
        jaxgames.export(tmp_path)


@pytest.mark.slow
def test_a_learner_from_public_names_resumes_sweeps_and_reports(tmp_path):
    whole = train(tmp_path / "whole", {"learner": Cloning(rate=0.1)}, ALONE)
    for iterations in 1, 2:
        resumed = train(
            tmp_path / "parts", {"learner": Cloning, "rate": 0.1, "iterations": iterations}, ALONE
        )
    assert_same(jaxgames.load(resumed), whole.model)
    assert [(row["count"], row["positions"]) for row in resumed.metrics] == [(1, 72), (2, 144)]
    config, grid = ALONE | {"learner": Cloning}, {"rate": [0.0, 0.1]}
    sweep = jaxgames.sweep(config, grid, out=tmp_path / "sweep", games=8, progress=False)
    report = jaxgames.report(sweep, games=8, snapshots=2, trust=True, progress=False)
    assert [(row["rate"], row["status"]) for row in report.rows] == [
        (0, "finished"),
        (0.1, "finished"),
    ]


def test_a_learners_model_may_be_any_evaluator(tmp_path):
    run = train(tmp_path, {"learner": Drifting}, ALONE)
    for named in {"network": Favourites}, {"trust": True}:
        assert_same(jaxgames.load(run, **named), run.model)
    with pytest.raises(
        UsageError, match=r"the evaluator 'tests\.own_parts\.Favourites'; if you trust"
    ):
        jaxgames.load(run)


def faulty(**methods):
    return type("Faulty", (Drifting,), methods)


FAULTS = [
    (faulty(model=jaxgames.Learner.model), "should define model"),
    (faulty(init=lambda *_: {"rule": optax.sgd(0.1)}), r"state\['rule'\]\.init is a function"),
    (faulty(step=lambda self, game, key, state: state), "the next state and a dict of metrics"),
    (faulty(step=lambda self, game, key, state: (state, {})), "should hold 'loss'"),
    (faulty(step=lambda self, game, key, x: (x, {"loss": x})), r"'loss' .* not of shape \(9,\)"),
    (faulty(model=lambda self, state: state), "model should return an Evaluator"),
    (
        faulty(model=lambda self, state: Favourites(tables={1: state})),
        "cannot save Favourites: tables",
    ),
]


@pytest.mark.parametrize(("learner", "message"), FAULTS)
def test_a_learner_that_breaks_its_contract_is_told_how(learner, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        train(tmp_path, {"learner": learner}, ALONE)
    with pytest.raises(AssertionError, match=message):
        jaxgames.testing.check_learner(learner(), ttt)


def test_a_state_that_grows_is_warned_of_and_not_resumed_in_part(tmp_path):
    growing = faulty(
        init=lambda *_: (jnp.zeros(9), None),
        step=lambda self, game, key, state: ((state[0], jnp.zeros(2)), {"loss": 0}),
        model=lambda self, state: Drifting().model(state[0]),
    )
    with pytest.warns(UserWarning, match=r"changes state\[1\] from nothing to float32\[2\]"):
        train(tmp_path, {"learner": growing}, ALONE)
    with pytest.raises(UsageError, match="which the learner's init does not make"):
        train(tmp_path, {"learner": growing, "iterations": 3}, ALONE)


def test_callbacks_hear_each_iteration_and_true_stops_the_run_with_all_saved(tiny_run, tmp_path):
    heard = []

    def log(iteration, metrics, model):
        heard.append((iteration, metrics["loss"], model))
        return len(heard)  # as a file's write does

    callbacks = [log, lambda iteration, metrics, model: np.bool(iteration == 3)]
    run = train(tmp_path, {"logging.checkpoint_every": 100}, TINY, callbacks=callbacks)
    assert [each[:2] for each in heard] == [
        (r["iteration"], r["loss"]) for r in tiny_run.metrics[:3]
    ]
    assert_same(heard[-1][2], jaxgames.load(run))
    assert len(run.metrics) == 3 and run.result.games == 8
    assert_same(train(tmp_path, {}, TINY).model, tiny_run.model)


def test_untrained_means_the_initial_model(tiny_run):
    overrides = {"initial_model": tiny_run, "evaluation.opponent": "untrained"}
    config = read_config(TINY, overrides)
    assert_same(untrained_agent(config).evaluator.weights, tiny_run.model.weights)
    sparring = {"learner": "td-network", "play": {"opponent": "untrained", "games": 2}}
    config = read_config(ALONE | sparring, {"network": TINY["network"], **overrides})
    prepared = PreparedRun(config, progress=False)
    for opponent in prepared.learner.play.opponents[0], prepared.opponent:
        assert_same(opponent.evaluator.weights, tiny_run.model.weights)
