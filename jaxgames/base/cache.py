"""JAX's persistent compilation cache, which makes a second start quick."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Returns our folder in the user's cache. Raises RuntimeError if the user has no home."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jaxgames")


def use_compilation_cache() -> None:
    """Keeps compiled programs in the user's cache folder, unless JAX has another or has hosts."""
    # Not at the top: the command line calls this as JAX is imported, whichever module imports it.
    import jax
    from jax.experimental.compilation_cache import compilation_cache

    chosen = jax.config.jax_compilation_cache_dir  # type: ignore[attr-defined]
    try:
        folder = cache_folder()
        if jax.distributed.is_initialized():
            # Only the first host writes the cache. With a home of its own, it would skip a
            # compilation in which the others then wait for it.
            if chosen == str(folder):
                jax.config.update("jax_compilation_cache_dir", None)
                compilation_cache.reset_cache()
            return
        if chosen is not None:
            return
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # no home to write to, which only makes each start slower
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    compilation_cache.reset_cache()  # JAX decides at its first compilation whether it has a cache
