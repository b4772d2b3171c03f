"""Comparing a session with the module that it was exported from."""

import random
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from .._handles import Ranges, Shape
from .._library import Error
from .._session import Session
from .export import Axis, ranges_of
from .guards import Guards

_DTYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
# Far above rounding through a deep network: they are there to catch an export that computes something else.
_TOLERANCES = {torch.float32: 0.02, torch.float16: 0.05, torch.bfloat16: 0.25}
_DRAWN_SIZES = 500
_COMPARED_SIZES = 2


def _resized(inputs: Sequence[Tensor], axes: Sequence[Axis], lengths: Mapping[str, int]) -> list[Tensor]:
    """The example, cut or repeated."""
    tensors = list(inputs)
    for axis in axes:
        x = tensors[axis.input]
        places = torch.arange(lengths[axis.name], device=x.device) % x.shape[axis.dimension]
        tensors[axis.input] = x.index_select(axis.dimension, places)
    return tensors


def _compare(module: nn.Module, session: Session, inputs: Sequence[Tensor]) -> None:
    dtype = _DTYPES[session.network.precision]
    outputs = tree_leaves(session(*(x.to(session.device, dtype) for x in inputs)))
    with torch.no_grad():
        references = tree_leaves(module(*(x.clone() for x in inputs)))
    tolerance = max(_TOLERANCES[dtype], _TOLERANCES.get(inputs[0].dtype, 0))
    for got, want in zip(outputs, references, strict=True):
        got, want = got.to(want.device, torch.float64), want.double()
        if got.shape != want.shape or not (got - want).norm() <= tolerance * want.norm():
            raise Error(
                "wrong_result",
                "",
                f"at the shapes {[tuple(x.shape) for x in inputs]} the session and the module differ by more "
                f"than {tolerance:.0%}, or are not finite. An export keeps only the branch that the example "
                "takes: does the module branch on a size? check=False leaves this test out",
            )


def _drawn_sizes(ranges: Ranges, names: Sequence[str]) -> list[Shape]:
    """Sizes within the ranges, the same in every run. Those with odd and unequal lengths come first."""
    draw = random.Random(0).randint
    sizes = {tuple(draw(*ranges[name]) for name in names): None for _ in range(_DRAWN_SIZES)}
    return sorted(sizes, key=lambda size: -len({length for length in size if length % 2}))


def _runnable(session: Session, candidates: Iterator[list[Tensor]]) -> Iterator[list[Tensor]]:
    for inputs in candidates:
        try:
            session.output_shapes(*(x.shape for x in inputs))
        except Error:
            continue
        yield inputs


def check_session(
    module: nn.Module, session: Session, guards: Guards, inputs: Sequence[Tensor], axes: Sequence[Axis]
) -> None:
    """The session is not guarded yet, so that a module that branches at an end of the ranges is an error."""
    _compare(module, session, inputs)
    if not axes:
        return
    ranges, names = ranges_of(axes), session.network.axes
    ends = list(zip(*(ranges[name] for name in names), strict=True))
    drawn = _drawn_sizes(ranges, names)

    def resized(size: Shape) -> list[Tensor]:
        return _resized(inputs, axes, dict(zip(names, size, strict=True)))

    for size in ends:
        _compare(module, session, resized(size))
    admitted = (resized(size) for size in drawn if not guards.broken(size))
    for tensors in islice(_runnable(session, admitted), _COMPARED_SIZES):
        _compare(module, session, tensors)
    if refused := [size for size in ends + drawn if guards.broken(size)]:
        warnings.warn(f"some sizes in the ranges will be refused; {guards.explain(refused[0])}", stacklevel=3)
