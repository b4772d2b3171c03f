"""The plans that `compile` keeps from one run of a program to the next."""

import contextlib
import hashlib
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

from torch import nn

from .._handles import FilePath, Network, Plan, Ranges, open_device
from .._library import Error, version

Tuner = Callable[[Path | None], Plan]

# A cached plan that fails so is damaged, or is for another network.
_STALE_PLAN = {"plan_mismatch", "invalid_json", "wrong_type", "unsupported_plan"}


def plan_name(module: nn.Module, network: Network, ranges: Ranges, device: str) -> str:
    """It only has to tell most plans apart, since the library checks that a plan is the network's."""
    identity = (repr(module), network.inputs, network.outputs, network.precision, ranges)
    digest = hashlib.sha256(repr((identity, open_device(device).model, version())).encode()).hexdigest()
    return f"{type(module).__name__}-{digest[:16]}.plan.json"


def _default_folder() -> Path | None:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = os.environ.get("ANYSHAPE_CACHE", os.path.join(caches, "anyshape"))
    if not root or root == "~/.cache/anyshape":  # the cache is turned off, or the user has no home
        return None
    with contextlib.suppress(OSError):
        os.makedirs(root, 0o700)  # private, as the library keeps machine code in it
    return Path(root, "plans")


def _tune_into(path: Path, tune: Tuner) -> Plan:
    try:
        return tune(path)
    except Error as error:
        if error.code not in _STALE_PLAN or not path.exists():
            raise
    path.unlink(missing_ok=True)
    return tune(path)


def _tune_aside(path: Path, tune: Tuner, reason: object) -> Plan:
    """A plan in a read-only cache, as in a container's image, is still used."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            shutil.copyfile(path, Path(folder, path.name))
        except OSError:
            warnings.warn(f"the plan cannot be kept, so each run will tune again: {reason}", stacklevel=4)
        return _tune_into(Path(folder, path.name), tune)


def cached_plan(cache: FilePath | None, name: str, tune: Tuner) -> Plan:
    """`tune` carries on the plan in the file that it is given, if any."""
    folder = _default_folder() if cache is None else Path(cache)
    if folder is None:
        return tune(None)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return _tune_aside(folder / name, tune, error)
    try:
        return _tune_into(folder / name, tune)
    except Error as error:
        if error.code != "io_error":
            raise
        return _tune_aside(folder / name, tune, error)
