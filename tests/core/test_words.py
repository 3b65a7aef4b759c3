"""Pairs of uint32 against Python's own integers."""

import operator

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxgames.core import words
from tests.support import KEY

EDGES = [0, 1, 2**16, 2**31, 2**32 - 1, 2**32, 2**63, 2**64 - 1]
NUMBERS = EDGES + np.random.default_rng(0).integers(2**64, size=24, dtype=np.uint64).tolist()


@pytest.fixture(autouse=True)
def _without_64_bits():
    with jax.enable_x64(False):
        yield


def on_device(numbers):
    return jax.device_put(words.word(np.array(numbers, np.uint64)))


def integers(result):
    return np.asarray(words.as_stored(result)).tolist()


@pytest.mark.parametrize("name", ["and_", "or_", "xor", "add", "sub", "mul", "eq", "ne"])
def test_operators(name):
    function, values = getattr(operator, name), on_device(NUMBERS)
    expected = [[function(a, b) % 2**64 for b in NUMBERS] for a in NUMBERS]
    assert integers(function(values[:, None], values[None])) == expected


@pytest.mark.parametrize("shift", [operator.lshift, operator.rshift])
def test_shifts_by_constants_and_by_arrays(shift):
    values, counts = on_device(NUMBERS), [0, 1, 31, 32, 33, 63]
    expected = [[shift(number, count) % 2**64 for number in NUMBERS] for count in counts]
    assert [integers(shift(values, np.uint64(count))) for count in counts] == expected
    assert integers(shift(values[None], jnp.array(counts)[:, None])) == expected
    assert not np.any(integers(shift(values[None], jnp.array([64, 200, -1])[:, None])))


def test_counts_and_signs():
    values = on_device(NUMBERS)
    assert words.population_count(values).tolist() == [number.bit_count() for number in NUMBERS]
    assert integers(words.highest_bit(values)) == [1 << n.bit_length() >> 1 for n in NUMBERS]
    assert integers(words.word(jnp.array([-2, 5]))) == [2**64 - 2, 5]


def test_a_key_gives_the_word_that_it_gives_with_64_bits():
    narrow = integers(words.random_word(KEY))
    with jax.enable_x64(True):
        assert narrow == jax.random.bits(KEY, dtype=jnp.uint64).item()
