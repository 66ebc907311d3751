"""Compare tables and fit generators to them, from Python or the command line.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so that the
command's help is instant, and comparing tables never waits for JAX.
"""

import importlib

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# A folder's first import binds its name here. Undo that, so that these are the functions.
for _name in ("compare", "watch"):
    importlib.import_module(f".{_name}", __name__)
    del globals()[_name]
