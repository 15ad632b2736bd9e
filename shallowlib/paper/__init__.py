"""The paper's own numbers, the question of a floor, and a verdict on each claim."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
