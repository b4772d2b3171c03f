"""Comparing a precision with f32, layer by layer."""

from ctypes import POINTER, byref, c_size_t, cast
from dataclasses import dataclass, field
from typing import Any, Literal

from ._handles import FreeAxes, ModelSource, Precision, device_name, model_options, open_device
from ._library import as_check, as_check_options, c, c_string, create, text
from ._values import Values, input_values

Verdict = Literal["agrees", "departs", "overflows"]
_VERDICTS: tuple[Verdict, ...] = ("agrees", "departs", "overflows")  # in the order of as_agreement


@dataclass(frozen=True)
class Comparison:
    """An input, a layer's results or an output beside f32's; as_comparison in model.h defines the fields."""

    name: str
    fused: str
    verdict: Verdict
    error: float
    largest: float
    overflows: int
    nans_in_f32: int


@dataclass(frozen=True)
class Check:
    """What `check` found. It is true if it passes, and prints as its summary."""

    passes: bool
    summary: str
    tolerance: float
    first: Comparison | None
    layers: tuple[Comparison, ...] = field(repr=False)
    outputs: tuple[Comparison, ...] = field(repr=False)

    def __bool__(self) -> bool:
        return self.passes

    def __str__(self) -> str:
        return self.summary


def _comparison(row: Any) -> Comparison:
    figures = row.error, row.largest, row.overflows, row.nans_in_f32
    return Comparison(text(row.name), text(row.fused), _VERDICTS[row.verdict], *figures)


def check(
    model: ModelSource,
    inputs: Values,
    precision: Precision = "f16",
    *,
    device: object = "auto",
    tolerance: float = 0,
    free_axes: FreeAxes | None = None,
    pins: Values | None = None,
) -> Check:
    """Runs a model in `precision` and in f32, and names the first layer that overflows or departs.

    `model` is an ONNX file or its contents, and `inputs` has an array or a number for each input's name.
    A `tolerance` of 0 selects the default. `free_axes` and `pins` are those of `Network`.
    """
    options = as_check_options(
        inputs=input_values(inputs), input_count=len(inputs), tolerance=float(tolerance)
    )
    rest = (
        byref(model_options(precision, free_axes, pins)),
        open_device(device_name(device)).handle,
        byref(options),
    )
    if isinstance(model, bytes | bytearray | memoryview):
        contents = bytes(model)
        handle = create(c.as_check_onnx_bytes, contents, c_size_t(len(contents)), *rest)
    else:
        handle = create(c.as_check_onnx, c_string(model), *rest)
    try:
        found = cast(handle, POINTER(as_check)).contents
        return Check(
            found.passes,
            text(found.summary),
            found.tolerance,
            _comparison(found.first.contents) if found.first else None,
            tuple(map(_comparison, found.layers[: found.layer_count])),
            tuple(map(_comparison, found.outputs[: found.output_count])),
        )
    finally:
        c.as_check_destroy(handle)
