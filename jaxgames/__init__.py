"""Board-game AI in JAX: exact rules, batched search, and the parts to train with.

The public interface is the names here, and those of the packages `agents`, `env`, `evaluators`,
`games`, `learners`, `networks`, `search`, `testing` and `training`. Every other module is private,
and may change in any release.

Importing this switches on `jax_enable_x64`, unless the environment has `JAX_ENABLE_X64=0`.
"""

import os
from types import ModuleType

import lazy_loader
import wrapt


# Names are imported when first used, and JAX with them, so that the command line answers quickly.
@wrapt.when_imported("jax")
def _enable_x64(jax: ModuleType) -> None:
    if os.environ.get("JAX_ENABLE_X64", "").lower() not in ("0", "false", "f", "no", "n", "off"):
        jax.config.update("jax_enable_x64", True)


__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
