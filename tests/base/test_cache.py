import os

import jax

from jaxgames.base.cache import use_compilation_cache


def test_several_hosts_use_no_cache_in_a_home_folder_but_one_that_the_user_chose(
    monkeypatch, tmp_path
):
    ours = jax.config.jax_compilation_cache_dir
    assert ours.startswith(os.environ["XDG_CACHE_HOME"])
    try:
        with monkeypatch.context() as patch:
            patch.setattr(jax.distributed, "is_initialized", lambda: True)
            use_compilation_cache()
            assert jax.config.jax_compilation_cache_dir is None
            jax.config.update("jax_compilation_cache_dir", str(tmp_path))
            use_compilation_cache()
            assert jax.config.jax_compilation_cache_dir == str(tmp_path)
    finally:
        jax.config.update("jax_compilation_cache_dir", None)
        use_compilation_cache()
