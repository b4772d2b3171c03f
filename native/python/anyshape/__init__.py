"""Convolutions, and networks of them, on sizes that change with every call. docs/python.md is the guide."""

import importlib
from typing import TYPE_CHECKING

from ._batcher import Batcher
from ._check import Check, Comparison, check
from ._handles import Network, Plan, Port, Precision, Stats
from ._lanes import release_memory
from ._library import Error
from ._library import version as _version
from ._loading import load
from ._registration import register_in_a_checkout as _register_in_a_checkout
from ._session import Session
from ._streams import Stream, StreamedOutput
from ._tune import Progress, tune

_register_in_a_checkout()

__version__ = _version()
__all__ = [
    "Batcher",
    "Check",
    "Comparison",
    "Error",
    "Network",
    "Plan",
    "Port",
    "Precision",
    "Progress",
    "Session",
    "Stats",
    "Stream",
    "StreamedOutput",
    "check",
    "load",
    "release_memory",
    "tune",
]

if TYPE_CHECKING:
    from ._torch import backend_reports as backend_reports
    from ._torch import compile as compile
    from ._torch import compiling_in_parallel as compiling_in_parallel
    from ._torch import conv1d as conv1d
    from ._torch import conv2d as conv2d
    from ._torch import conv_transpose1d as conv_transpose1d
    from ._torch import conv_transpose2d as conv_transpose2d
    from ._torch import swap_convolutions as swap_convolutions
else:
    _NEED_TORCH = {
        "backend_reports",
        "compile",
        "compiling_in_parallel",
        "conv1d",
        "conv2d",
        "conv_transpose1d",
        "conv_transpose2d",
        "swap_convolutions",
    }

    def __getattr__(name: str) -> object:
        """PyTorch is optional and slow to import, so what needs it is loaded on first use."""
        if name not in _NEED_TORCH:
            raise AttributeError(f"module 'anyshape' has no attribute {name!r}")
        module = importlib.import_module("._torch", __name__)
        globals().update({name: getattr(module, name) for name in _NEED_TORCH})
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_NEED_TORCH})
