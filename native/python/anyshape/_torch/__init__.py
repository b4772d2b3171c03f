"""The parts that need PyTorch."""

from .backend.report import backend_reports
from .compiler import compile
from .functional import conv1d, conv2d, conv_transpose1d, conv_transpose2d
from .modules import swap_convolutions
from .passes import compiling_in_parallel

__all__ = [
    "backend_reports",
    "compile",
    "compiling_in_parallel",
    "conv1d",
    "conv2d",
    "conv_transpose1d",
    "conv_transpose2d",
    "swap_convolutions",
]
