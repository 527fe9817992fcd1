"""Use a living plant as a physical reservoir computer.

The public names are in __init__.pyi. Each is imported on first use, so importing plantrc costs nothing.
"""

import lazy_loader

from plantrc_protocol import RELEASE

__version__ = RELEASE
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
