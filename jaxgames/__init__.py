"""Board-game AI in JAX: exact rules, batched search, and the parts to train with.

The public interface is the names here, and those of the packages `agents`, `env`, `evaluators`,
`games`, `learners`, `networks`, `search`, `testing` and `training`. Every other module is private,
and may change in any release.
"""

import lazy_loader

# Names are imported when first used, and JAX with them, so that the command line answers quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
