"""Comparing a session with the module that it was traced from."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from .._library import Error
from .._session import Session
from .arguments import Arguments, Sizes
from .variants import Variants, row, sizes_within

_DTYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
# Far above rounding through a deep network: they are there to catch a trace that computes something else.
_TOLERANCES = {torch.float32: 0.02, torch.float16: 0.05, torch.bfloat16: 0.25}
_COMPARED_SIZES = 2


def _agree(got: Tensor, want: Tensor, tolerance: float) -> bool:
    """Rounding may reorder close scores, so of integers only the shapes are compared."""
    if got.shape != want.shape or not want.is_floating_point():
        return got.shape == want.shape
    got, want = got.to(want.device, torch.float64), want.double()
    is_same = (got == want) | (got.isnan() & want.isnan())
    return bool((got - want)[~is_same].norm() <= tolerance * want[want.isfinite()].norm())


def _module_outputs(module: nn.Module, arguments: Arguments, sizes: Sizes) -> list[Tensor]:
    with torch.no_grad():
        return [
            x for x in tree_leaves(arguments.call(module, arguments.resized(sizes))) if isinstance(x, Tensor)
        ]


def _compare(module: nn.Module, session: Session, variants: Variants, sizes: Sizes) -> None:
    arguments, dtype = variants.arguments, _DTYPES[session.network.precision]

    def placed(x: Any) -> Any:
        return (
            x.to(session.device, dtype if x.is_floating_point() else x.dtype) if isinstance(x, Tensor) else x
        )

    inputs = arguments.resized(sizes)
    outputs = tree_leaves(session(*map(placed, inputs)))
    if any(node.op.startswith("Random") for variant in variants.traced for node in variant.graph.nodes):
        return
    references = _module_outputs(module, arguments, sizes)
    tolerance = max(_TOLERANCES.get(getattr(x, "dtype", dtype), 0) for x in (*outputs, *inputs, *references))
    if not all(_agree(got, want, tolerance) for got, want in zip(outputs, references, strict=True)):
        shapes = [tuple(x.shape) if isinstance(x, Tensor) else x for x in inputs]
        message = (
            f"at the shapes {shapes} the session and the module differ by more than {tolerance:.0%}. Does "
            "the module overflow in this precision, or compute something else while it is traced? "
            "check=False leaves this test out"
        )
        raise Error("wrong_result", "", message)


def _runs(session: Session, arguments: Arguments, sizes: Sizes) -> bool:
    ports = zip(arguments.inputs, arguments.examples, strict=True)
    shapes = [
        [sizes.get(str(n), n) for n in port.shape] if isinstance(x, Tensor) else sizes[port.name]
        for port, x in ports
    ]
    try:
        session.output_shapes(*shapes)  # type: ignore[arg-type]
    except Error:
        return False
    return True


def _sizes_to_compare(session: Session, variants: Variants) -> Iterator[Sizes]:
    """Those of the traces, the ends of the ranges, and some between them, odd and unequal if possible."""
    arguments = variants.arguments
    yield from (variant.sizes for variant in variants.traced)
    if not arguments.axes:
        return
    ends = ({name: span[end] for name, span in arguments.ranges.items()} for end in (0, 1))
    yield from (sizes for sizes in ends if _runs(session, arguments, sizes))
    within = sizes_within(arguments.ranges, variants.traced[0].sizes)
    served = [row(within, place) for place in numpy.flatnonzero(variants.are_served(within))[:100]]
    served.sort(key=lambda sizes: -len({length for length in sizes.values() if length % 2}))
    yield from islice((sizes for sizes in served if _runs(session, arguments, sizes)), _COMPARED_SIZES)


def check_session(module: nn.Module, session: Session, variants: Variants) -> None:
    for sizes in {tuple(sizes.items()): sizes for sizes in _sizes_to_compare(session, variants)}.values():
        _compare(module, session, variants, sizes)
