"""Pictures of networks, what-if answers and diagnostics. They need matplotlib and no other program."""

import lazy_loader

# The names are listed in __init__.pyi. They load on first use, so that the pages can share a layout without matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
