"""Put off the imports that a library makes as it loads, but may never use.

The display process uses this to start faster: PsychoPy imports pandas, for example, for features
that reachrig does not use. Python looks for a module in `sys.modules` before it loads one, so a
placeholder that is put there is imported in the real module's place.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


class _PlaceholderModule(ModuleType):
    """An empty module, which imports the real one when something is first asked of it."""

    def __getattr__(self, name: str) -> Any:
        if name in ("__path__", "__file__"):  # the import system only probes for these
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(self.__name__), name)

    def withdraw(self) -> None:
        """Leave `sys.modules`, so that the next import loads the real module."""
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


@contextmanager
def deferring(*names: str) -> Iterator[None]:
    """Within the `with` block, these modules are loaded when first used, not when imported."""
    placeholders = [_PlaceholderModule(name) for name in names if name not in sys.modules]
    sys.modules.update({module.__name__: module for module in placeholders})
    try:
        yield
    finally:
        for module in placeholders:
            module.withdraw()
