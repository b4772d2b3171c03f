"""Output shapes of pools and slices, as formulas that hold at every size.

PyTorch's own rules for the two branch on sizes, though the operators do not. A pool records whether its
stride divides its input, so the guards of a ResNet would admit one size in four. Such guards cannot be
dropped afterwards: PyTorch decides later branches from them, and then records nothing.
"""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor, _meta_registrations
from torch._dynamo import config as dynamo_config
from torch._subclasses import fake_impls
from torch.fx.experimental import _config
from torch.fx.experimental.symbolic_shapes import statically_known_true

sym_min: Any = torch.sym_min
sym_max: Any = torch.sym_max
_lock = threading.RLock()


def _pooled_length(
    length: Any, window: int, before: int, after: int, stride: int, dilation: int, ceil_mode: bool
) -> Any:
    span = dilation * (window - 1) + 1
    count = (length + before + after - span + (stride - 1 if ceil_mode else 0)) // stride + 1
    if ceil_mode and after + stride > span:
        return sym_min(count, (length + before + stride - 1) // stride)  # no window starts past the input
    return count


def _is_near(bound: Any) -> bool:
    """A slice of a few elements, such as x[:, :1], should have a fixed length: it may have to broadcast."""
    return isinstance(bound, int) and abs(bound) <= 4


def _slice(_mode: object, _operator: object, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return _sliced(x, *args, **kwargs)


def _sliced(x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1) -> Tensor:
    """Guards only the bounds' signs, whether the result is empty, and whether a near bound is inside."""
    if step <= 0:
        raise RuntimeError("slice step must be positive")
    shape, strides = list(x.shape), list(x.stride())
    length = shape[dim]
    if start is None:
        start = 0
    elif start < 0:
        start = length + start if _is_near(start) and length >= -start else sym_max(length + start, 0)
    if end is None or statically_known_true(end >= sys.maxsize):
        end = length
    elif end < 0:
        end = length + end
    elif not (end <= length if _is_near(end) else statically_known_true(end <= length)):
        end = sym_min(end, length)
    if end < start:
        start = end = 0
    offset = x.storage_offset() + start * strides[dim]
    shape[dim] = (end - start + step - 1) // step
    strides[dim] *= step
    return x.as_strided(shape, strides, offset)


@contextlib.contextmanager
def _without_backends() -> Iterator[None]:
    """Which library would get a convolution depends on its sizes, and changes no result."""
    with contextlib.ExitStack() as stack:
        for name in "cudnn", "mkldnn", "nnpack":
            enable = getattr(torch._C, f"_set_{name}_enabled")
            stack.callback(enable, getattr(torch._C, f"_get_{name}_enabled")())
            enable(False)
        yield


@contextlib.contextmanager
def general_shape_rules() -> Iterator[None]:
    """Inside it, an export records the guards that its graph depends on, and few others."""
    with (
        _lock,
        mock.patch.object(_meta_registrations, "pooling_output_shape_pad_lr", _pooled_length),
        mock.patch.dict(fake_impls.op_implementations_dict, {torch.ops.aten.slice.Tensor: _slice}),
        # Otherwise each size is taken to be at least 2, and a branch on a size of 1 leaves no guard.
        _config.patch(backed_size_oblivious=True),  # type: ignore[attr-defined]
        # Rebuilding a cached fake tensor asks whether each of its lengths is 1.
        dynamo_config.patch(fake_tensor_cache_enabled=False),
        _without_backends(),
    ):
        yield
