"""Compiles for an H100 on a machine with no GPU. `make census` installs what that takes."""

import functools
import os
from collections.abc import Callable
from typing import Any
from unittest import mock

import jax
from jax.experimental import topologies

# The SXM card with 80 GB. The figures are OpenXLA's.
_FIGURES = {
    "threads_per_block_limit": 1024,
    "threads_per_warp": 32,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "shared_memory_per_core": 228 * 2**10,
    "threads_per_core_limit": 2048,
    "core_count": 132,
    "fpus_per_core": 128,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 * 2**20,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 84_942_979_072,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "cuda_compute_capability": "{ major: 9 }",
}
_TARGET = (
    f"gpu_device_info {{ {' '.join(f'{name}: {value}' for name, value in _FIGURES.items())} }} "
    'platform_name: "CUDA" dnn_version_info { major: 9 minor: 10 } '
    'device_description_str: "NVIDIA H100 80GB HBM3"'
)
# Tuning kernels and sorting with CUB would both need the card itself.
_FLAGS = "--xla_gpu_autotune_level=0 --xla_gpu_enable_cub_radix_sort=false"


def prepare() -> None:
    """Must come before JAX computes anything."""
    os.environ["XLA_FLAGS"] = _FLAGS
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_compilation_cache", False)


def compiled_text(function: Callable[..., Any], *arguments: Any) -> str:
    """The optimised program for `function`, whose `arguments` may be shapes alone."""
    sharding = jax.sharding.SingleDeviceSharding(_device())
    shapes = jax.tree.map(
        lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding),
        jax.eval_shape(lambda *a: a, *arguments),
    )
    jax.clear_caches()  # of what was traced for the CPU, whose rules and search differ
    with mock.patch.object(jax, "default_backend", lambda: "gpu"):
        return jax.jit(function).lower(*shapes).compile().as_text()


@functools.cache
def _device() -> jax.Device:
    jax.devices()  # which loads the plugin
    described = topologies.get_topology_desc(
        platform="cuda", target_config=_TARGET, topology="1x1x1"
    )
    return described.devices[0]
