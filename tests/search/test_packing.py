import jax
import jax.numpy as jnp
import numpy as np

from jaxgames.base.frozen import take
from jaxgames.search.packing import Packed
from tests.support import as_on_an_accelerator, assert_same


def test_every_dtype_comes_back_bit_for_bit_from_where_it_was_written():
    bits = np.random.default_rng(0).integers(-(2**63), 2**63, (2, 3, 2))
    kinds = "int8", "int16", "int32", "int64", "uint64"
    records = {kind: bits.astype(kind) for kind in kinds} | {"flag": bits[..., 0] > 0}
    records |= {kind: (bits / 2**60).astype(jnp.dtype(kind)) for kind in ("bfloat16", "float32")}

    @jax.jit
    def swapped(records):
        packed = Packed.of(records, 2)
        games, columns = np.arange(2)[:, None], np.array([[2, 3]])  # of which 3 is out of range
        after = packed.write((games, columns), packed.read(games, columns - 2))
        return packed.read(), after.write((slice(None), 0), packed.read(slice(None), 2)).read()

    with jax.enable_x64(True), as_on_an_accelerator():
        found = swapped(records)
    assert_same(found, (records, take(records, (slice(None), slice(None, None, -1)))))
