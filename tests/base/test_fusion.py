import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxgames.base.fusion import in_one_kernel

BODIES = {
    "plain": lambda x: x + x.max(),
    "scatter": lambda x: x.at[x[:2] % 3].add(1),
    "sort": lambda x: jnp.sort(-x),
    "long sum": lambda x: x + (x[:, None] * jnp.arange(4096, dtype=x.dtype)).max(),
}


@pytest.mark.parametrize("name", BODIES)
def test_a_loop_is_one_kernel_only_where_xla_can_make_one_and_computes_the_same(name):
    def loop(x):
        return lax.fori_loop(0, x[1] + 2, lambda _, x: BODIES[name](x), x)

    x = jnp.arange(4, dtype=jnp.int32)
    lowered = jax.jit(lambda x: in_one_kernel(loop, x)).lower(x)
    assert ("xla_cpu_small_call" in lowered.as_text()) == (name == "plain")
    np.testing.assert_array_equal(lowered.compile()(x), loop(x))
