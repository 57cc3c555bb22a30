"""The explorer and the report: two web pages about any network and its table.

`explore` and `report` are all that most programs need. One that keeps many models, with words of its own for them,
builds a `ModelView` of each, and passes those to `Explorer` and `render_report`.
"""

import lazy_loader

# The names are listed in __init__.pyi. They load on first use, so that a report never waits for the web server.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
