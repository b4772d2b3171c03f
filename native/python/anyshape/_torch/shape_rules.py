"""Output shapes of convolutions, pools and slices, as formulas that hold at every size.

PyTorch's own rules for them branch on sizes, though the operators do not. A pool records whether its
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
from torch.fx.experimental import _config, proxy_tensor
from torch.fx.experimental.sym_node import SymNode
from torch.fx.experimental.symbolic_shapes import statically_known_true

aten: Any = torch.ops.aten
_check: Any = torch._check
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


def _convolution(_mode: object, _operator: object, x: Tensor, weight: Tensor, *options: Any) -> Tensor:
    """PyTorch's own rule asks which library would get the convolution, and in which layout."""
    _, strides, padding, dilations, is_transposed, added, groups = options
    wanted = weight.shape[0] if is_transposed else weight.shape[1] * groups
    _check(
        x.ndim == weight.ndim and x.shape[1] == wanted,
        lambda: f"a filter {weight.shape} cannot take {x.shape}",
    )
    shape = [x.shape[0], weight.shape[1] * groups if is_transposed else weight.shape[0]]
    for axis in range(x.ndim - 2):
        stride, pad, dilation, extra = (
            given[axis % len(given)] for given in (strides, padding, dilations, added)
        )
        length, span = x.shape[2 + axis], dilation * (weight.shape[2 + axis] - 1) + 1
        shape.append(
            (length - 1) * stride - 2 * pad + span + extra
            if is_transposed
            else (length + 2 * pad - span) // stride + 1
        )
        _check(shape[-1] >= 1, lambda: f"the input {x.shape} is too small for a filter {weight.shape}")
    if x.ndim == 4 and any(
        statically_known_true(t.stride(1) == 1) and statically_known_true(t.stride(3) > 1)
        for t in (x, weight)
    ):
        return x.new_empty(shape[0], *shape[2:], shape[1]).permute(0, 3, 1, 2)
    return x.new_empty(shape)


def _recording_no_choice_of_kernel(proxy_call: Any, thread: int) -> Any:
    """These operators choose among ways to compute by their sizes, such as a batch of 1, with one result."""

    def call(mode: Any, operator: Any, is_pre_dispatch: bool, args: Any, kwargs: Any) -> Any:
        is_general = operator in (aten.linear.default, aten.scaled_dot_product_attention.default)
        shape_env: Any = (
            getattr(getattr(args[0], "fake_mode", None), "shape_env", None) if is_general else None
        )
        is_ours = shape_env is not None and threading.get_ident() == thread
        with shape_env.suppress_guards() if is_ours else contextlib.nullcontext():
            return proxy_call(mode, operator, is_pre_dispatch, args, kwargs)

    return call


def checks_of(shape_env: Any) -> set[Any]:
    """Those of its guards that come from `torch._check`, and not from a branch."""
    checks: set[Any] = vars(shape_env).setdefault("anyshape_checks", set())
    return checks


def _noting_checks(check: Any) -> Any:
    def noting(node: Any, *args: Any) -> Any:
        count = len(node.shape_env.guards)
        holds = check(node, *args)
        checks_of(node.shape_env).update(guard.expr for guard in node.shape_env.guards[count:])
        return holds

    return noting


@contextlib.contextmanager
def general_shape_rules() -> Iterator[None]:
    """Inside it, an export records the guards that its graph depends on, and few others."""
    with (
        _lock,
        mock.patch.object(_meta_registrations, "pooling_output_shape_pad_lr", _pooled_length),
        mock.patch.dict(
            fake_impls.op_implementations_dict,
            {aten.slice.Tensor: _slice, aten.convolution.default: _convolution},
        ),
        # Otherwise each size is taken to be at least 2, and a branch on a size of 1 leaves no guard.
        _config.patch(backed_size_oblivious=True),  # type: ignore[attr-defined]
        # Rebuilding a cached fake tensor asks whether each of its lengths is 1.
        dynamo_config.patch(fake_tensor_cache_enabled=False),
        mock.patch.object(
            proxy_tensor,
            "proxy_call",
            _recording_no_choice_of_kernel(proxy_tensor.proxy_call, threading.get_ident()),
        ),
        mock.patch.object(SymNode, "expect_true", _noting_checks(SymNode.expect_true)),
    ):
        yield
