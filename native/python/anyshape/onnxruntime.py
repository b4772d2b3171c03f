"""anyshape as an execution provider of ONNX Runtime. docs/onnxruntime.md is the guide."""

import math
import os
import re
import threading
from pathlib import Path
from typing import Any

import onnxruntime

from ._handles import FilePath, Precision, Ranges, device_name, open_device, package_folders, precision_code
from ._library import Error, c, whole

__all__ = ["PROVIDER", "add_provider", "library_path"]

PROVIDER = "AnyshapeExecutionProvider"

_OLDEST = (1, 23)
_MAX_BUDGET_S = (2**32 - 1) / 1000
_registering = threading.Lock()


def library_path() -> Path:
    """The provider's library, which lies beside anyshape's own."""
    path = Path(c._name).absolute().with_name("libanyshape_onnxruntime.so")
    if not path.exists():
        raise Error(
            "unavailable",
            str(path),
            f"there is no {path}: this anyshape was built without ONNX Runtime's C headers. Unpack a release "
            "of 1.24 or later, or install conda-forge's onnxruntime-cpp, and build anyshape again with "
            "ONNXRUNTIME_ROOT set to that folder, as in "
            "`ONNXRUNTIME_ROOT=FOLDER pip install --force-reinstall --no-deps --no-cache-dir SOURCE`",
        )
    return path


def _own_devices() -> list[Any]:
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]


def _register() -> list[Any]:
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < _OLDEST:
        raise Error(
            "unavailable",
            "onnxruntime",
            f"the provider needs onnxruntime 1.23 or later, not {onnxruntime.__version__}",
        )
    with _registering:
        if not _own_devices():
            onnxruntime.register_execution_provider_library(PROVIDER, str(library_path()))
        return _own_devices()


def _spell_range(axis: str, low: int, high: int) -> str:
    if not re.fullmatch(r"\w+", axis, re.ASCII):
        raise Error(
            "invalid_argument", "ranges", f"{axis!r} is no axis: a name has only letters, digits and _"
        )
    if not 0 <= whole(low, "ranges") <= whole(high, "ranges"):
        raise Error(
            "invalid_argument",
            "ranges",
            f"the range of {axis} is {low} to {high}; it must rise from 0 or more",
        )
    return f"{axis}={low:d}:{high:d}"


def add_provider(
    options: onnxruntime.SessionOptions,
    *,
    device: object = "auto",
    precision: Precision = "f32",
    ranges: Ranges | None = None,
    budget_s: float | None = None,
    cache: FilePath | None = None,
) -> None:
    """Sessions that are made with these options then run on anyshape all that it can run.

    Either of `ranges` and `budget_s` makes them tune, and keep the plans in the folder `cache`. Without both
    they take the plans that are there, and else the cost model's kernels. An axis with no range gets one
    around the size of the first call. On the CPU, anyshape takes `options.intra_op_num_threads` threads.
    """
    # On an error in these, ONNX Runtime would only print it, and make the session without the provider.
    precision_code(precision)
    if budget_s is not None and not 0 < budget_s <= _MAX_BUDGET_S:
        raise Error(
            "invalid_argument",
            "budget_s",
            f"budget_s is {budget_s}; it must be above 0 and under 49 days, or None",
        )
    name = device_name(device)
    if name != "cpu":
        open_device(name)
    settings = {
        "device": name,
        "precision": precision,
        "threads": str(max(options.intra_op_num_threads, 0)),
        "ranges": ",".join(_spell_range(axis, *ends) for axis, ends in (ranges or {}).items()),
        "budget_ms": str(math.ceil(1000 * (budget_s or 0))),
        "package_folders": package_folders(),
    }
    if cache is not None:
        settings["cache"] = os.fspath(cache)
    options.add_provider_for_devices(_register(), settings)
