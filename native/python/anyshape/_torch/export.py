"""From a PyTorch module to a tuned session, by way of ONNX."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from .._handles import FilePath, Network, Plan, Precision, Ranges, device_name, open_device
from .._library import Error, version
from .._session import Session
from .._tune import Progress, tune

Dynamic = Mapping[int, tuple[int, int] | tuple[str, int, int]]

_PRECISIONS: dict[torch.dtype, Precision] = {
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
}
_DTYPES = {"tf32": torch.float32} | {name: dtype for dtype, name in _PRECISIONS.items()}
# Far above rounding through a deep network: they are there to catch an export that computes something else.
_TOLERANCES = {torch.float32: 0.02, torch.float16: 0.05, torch.bfloat16: 0.25}
# A cached plan that fails so is damaged, or is for another network.
_STALE_PLAN = {"plan_mismatch", "invalid_json", "wrong_type", "unsupported_plan"}


class _Axis(NamedTuple):
    input: int
    dimension: int
    name: str
    low: int
    high: int


def _axes(inputs: tuple[Tensor, ...], names: list[str], dynamic: Dynamic | Sequence[Dynamic]) -> list[_Axis]:
    each = [dynamic] if isinstance(dynamic, Mapping) else dynamic
    if dynamic and len(each) != len(inputs):
        raise Error("invalid_argument", "dynamic", f"dynamic needs a dict for each of {len(inputs)} inputs")
    axes: list[_Axis] = []
    for index, dimensions in enumerate(each):
        shape = inputs[index].shape
        for dimension, span in dimensions.items():
            # PyTorch's exporter takes a length of 0 or 1 for a constant.
            if not -len(shape) <= dimension < len(shape) or shape[dimension] < 2:
                raise Error(
                    "invalid_argument",
                    "dynamic",
                    f"for dimension {dimension} to be dynamic the example must have it, with a length of at "
                    f"least 2; its shape is {tuple(shape)}",
                )
            place = dimension % len(shape)
            name = span[0] if len(span) == 3 else f"{names[index]}_{place}"
            axes.append(_Axis(index, place, name, span[-2], span[-1]))
    if len({(axis.name, axis.low, axis.high) for axis in axes}) != len({axis.name for axis in axes}):
        raise Error("invalid_argument", "dynamic", "dimensions of one name must have one range")
    return axes


def _export(
    module: nn.Module, inputs: tuple[Tensor, ...], names: list[str], axes: list[_Axis], precision: Precision
) -> Network:
    shapes = torch.export.ShapesCollection()  # type: ignore[no-untyped-call]
    for index, x in enumerate(inputs):
        shapes[x] = {axis.dimension: torch.export.Dim.DYNAMIC for axis in axes if axis.input == index}
    exported = torch.export.export(module, inputs, dynamic_shapes=shapes)  # type: ignore[arg-type]
    program = torch.onnx.export(exported, input_names=names, dynamo=True, verbose=False)
    assert program is not None
    # The exporter's own names for dimensions differ from run to run, and may be expressions.
    for axis in axes:
        shape = program.model.graph.inputs[axis.input].shape
        assert shape is not None
        renamed = shape.copy()
        renamed[axis.dimension] = axis.name
        program.model.graph.inputs[axis.input].shape = renamed
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        program.save(path)
        return Network(path, precision)


def _default_cache() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("ANYSHAPE_CACHE") or Path(caches, "anyshape"), "plans")


def _plan_name(module: nn.Module, network: Network, ranges: Ranges, device: str) -> str:
    """It only has to tell most plans apart, since the library checks that a plan is the network's."""
    identity = (repr(module), network.inputs, network.outputs, network.precision, ranges)
    digest = hashlib.sha256(repr((identity, open_device(device).model, version())).encode()).hexdigest()
    return f"{type(module).__name__}-{digest[:16]}.plan.json"


def _cached(path: Path, tune_into: Callable[[Path], Plan]) -> Plan:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return tune_into(path)
    except Error as error:
        if error.code not in _STALE_PLAN or not path.exists():
            raise
    path.unlink(missing_ok=True)
    return tune_into(path)


def _resized(inputs: tuple[Tensor, ...], axes: list[_Axis], lengths: list[int]) -> list[Tensor]:
    """The example, cut or repeated."""
    tensors = list(inputs)
    for axis, length in zip(axes, lengths, strict=True):
        x = tensors[axis.input]
        places = torch.arange(length, device=x.device) % x.shape[axis.dimension]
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


def compile(
    module: nn.Module,
    example: Tensor | Sequence[Tensor],
    dynamic: Dynamic | Sequence[Dynamic] | None = None,
    *,
    device: object = None,
    precision: Precision | None = None,
    cache: FilePath | None = None,
    budget_s: float | None = None,
    check: bool = True,
    progress: bool | Callable[[Progress], object] = True,
) -> Session:
    """Turns a module in eval mode into a tuned session, which holds a copy of its present weights.

    `dynamic` gives the dimensions that change, and their ranges: {2: (64, 1024), 3: (64, 1024)}. Several
    inputs take a dict each, and dimensions that are always equal share a name: {2: ("frames", 32, 2000)}.
    The device and precision are the example's unless given. The plan is kept in the folder `cache`.
    `check` compares the session with the module at the example and at both ends of the ranges.
    """
    inputs = (example,) if isinstance(example, Tensor) else tuple(example)
    if any(part.training for part in module.modules()):
        raise Error("invalid_argument", "module", "the module is in training mode; call its eval() first")
    if not inputs or any(not isinstance(x, Tensor) or x.dtype not in _PRECISIONS for x in inputs):
        raise Error("wrong_type", "example", "the example must be tensors of float32, float16 or bfloat16")
    names = ["x"] if len(inputs) == 1 else [f"x{index}" for index in range(len(inputs))]
    axes = _axes(inputs, names, dynamic or {})
    ranges = {axis.name: (axis.low, axis.high) for axis in axes}
    where = device_name(inputs[0].device if device is None else device)

    # The exporter would take one tensor that is given twice for one input.
    copies = tuple(x.detach().clone(memory_format=torch.contiguous_format) for x in inputs)
    network = _export(module, copies, names, axes, precision or _PRECISIONS[inputs[0].dtype])
    plan = _cached(
        (_default_cache() if cache is None else Path(cache)) / _plan_name(module, network, ranges, where),
        lambda path: tune(network, ranges, path, device=where, budget_s=budget_s, progress=progress),
    )
    session = Session(network, plan, device=where)
    if check:
        _compare(module, session, inputs)
        for lengths in [[axis.low for axis in axes], [axis.high for axis in axes]] if axes else []:
            _compare(module, session, _resized(inputs, axes, lengths))
    return session
