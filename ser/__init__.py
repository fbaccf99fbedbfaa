"""Earmark's library: a voice's emotion, and whether it is synthetic, replayed or disguised.

docs/python.md describes the functions.
"""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, so that importing one submodule stays fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
