"""NBA.com or saved files in, checked tables out."""

import lazy_loader

# Commands that only need the calendar or the errors start without pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
