"""Compare distributions, measure information and train generators from samples alone.

These are the names that users call and compose; `discrepancy_core.extend` has those that only
plugins need. They are listed in `__init__.pyi`. Each is imported when it is first used, so a
program that needs only permutations and p-values never waits for JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
