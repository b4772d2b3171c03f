"""Tuning a plan."""

import math
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref
from dataclasses import dataclass
from typing import Any

from ._handles import (
    Buckets,
    FilePath,
    ModelSource,
    Network,
    Plan,
    Precision,
    Ranges,
    as_network,
    device_name,
    open_device,
    size_arguments,
    untuned_plan,
)
from ._library import (
    ITEM_COUNT,
    TOTAL_SIZE,
    Error,
    ProgressFunction,
    as_tune_options,
    c,
    c_string,
    call,
    text,
)

_LOG_INTERVAL_S = 5


@dataclass(frozen=True)
class Progress:
    """`done` and `total` count pairs of layer and group; `timed` counts this call's candidates."""

    done: int
    total: int
    timed: int
    text: str


class _Display:
    """On standard error: one line that a terminal rewrites, or a line every few seconds in a log."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._shown = -math.inf
        self._line_is_open = False

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        line = f"tuning {progress.done}/{progress.total} ({now - self._start:.0f} s): {progress.text}"
        if sys.stderr.isatty():
            print(f"\r{line:.79}\x1b[K", end="", file=sys.stderr, flush=True)
            self._line_is_open = True
        elif now - self._shown >= _LOG_INTERVAL_S or progress.done == progress.total:
            print(line, file=sys.stderr, flush=True)
            self._shown = now

    def close(self) -> None:
        if self._line_is_open:
            print(file=sys.stderr)


def _with_batches(ranges: Ranges, max_items: int | None, max_total_size: int | None) -> Ranges:
    if max_total_size is not None and max_items is None and ITEM_COUNT not in ranges:
        raise Error("invalid_argument", "max_items", "max_total_size bounds a batch, so it needs max_items")
    limits = {ITEM_COUNT: max_items, TOTAL_SIZE: max_total_size}
    return {**ranges, **{axis: (1, most) for axis, most in limits.items() if most is not None}}


def _resumed(path: FilePath, network: Network, ranges: Ranges, buckets: Buckets) -> Plan:
    """A plan that is there is carried on, and never replaced."""
    plan = Plan.load(path)
    try:
        call(c.as_plan_widen, plan._handle, network._handle, *size_arguments(ranges, buckets))
    except Error as error:
        if error.code != "plan_mismatch":
            raise
        advice = f"{path} cannot be carried on: {error.message}. Remove it, or name another file"
        raise Error(error.code, str(path), advice) from None
    return plan


def _run(arguments: tuple[object, ...], options: as_tune_options, show: Callable[[Progress], object]) -> None:
    """Tunes in another thread, since ctypes would swallow an exception or a Ctrl-C inside its callback."""
    events = queue.SimpleQueue[Progress | None]()
    stop = threading.Event()

    def report(_context: object, pointer: Any) -> bool:
        event = pointer.contents
        events.put(Progress(event.done, event.total, event.timed, text(event.text or b"")))
        return not stop.is_set()

    options.progress = ProgressFunction(report)
    with ThreadPoolExecutor(1, "anyshape-tune") as pool:
        try:
            work = pool.submit(call, c.as_tune, *arguments, byref(options))
            work.add_done_callback(lambda _: events.put(None))
            while event := events.get():
                show(event)
        finally:
            stop.set()
    work.result()


def tune(
    model: Network | ModelSource,
    ranges: Ranges,
    output: FilePath | None = None,
    *,
    device: object = "auto",
    threads: int = 0,
    precision: Precision | None = None,
    max_items: int | None = None,
    max_total_size: int | None = None,
    buckets: Buckets | None = None,
    reuse: Plan | FilePath | None = None,
    budget_s: float | None = None,
    max_variants: int = 0,
    max_workspace_bytes: int = 0,
    shard: tuple[int, int] = (0, 1),
    progress: bool | Callable[[Progress], object] = True,
) -> Plan:
    """Checks and times kernels for every size within `ranges`: {"height": (64, 1024)}, both ends included.

    `output` is saved every few seconds and at the end. If it exists, it is widened to `ranges`, and only
    what it lacks is timed. `reuse` is a plan of another model, whose timings of the same layers are taken.
    `max_items` makes it a plan for ragged batches of up to so many items. `max_total_size` then bounds the
    sum of their sizes, and so the memory. An item's size is the product of its axes.
    `buckets` are rising upper bounds for an axis or a product: {"height*width": [4096, 65536]}.
    `shard` is (I, N): part I, from 0, of N. An exception from `progress`, or Ctrl-C, stops the tuning and
    is raised once `output` holds what was measured. `threads` is as for `Session`.
    The other options are those of as_tune_options.
    """
    if budget_s is not None and not 0 < budget_s < math.inf:
        raise Error("invalid_argument", "budget_s", f"budget_s is {budget_s}; it must be above 0, or None")
    ranges = _with_batches(ranges, max_items, max_total_size)
    network = as_network(model, precision)
    plan = untuned_plan(network, ranges, buckets or {})
    if output is not None and os.path.exists(output):
        plan = _resumed(output, network, ranges, buckets or {})
    if reuse is not None:
        other = reuse if isinstance(reuse, Plan) else Plan.load(reuse)
        call(c.as_plan_reuse, plan._handle, other._handle)
    options = as_tune_options(
        budget_ms=math.ceil(1000 * (budget_s or 0)),
        max_workspace_bytes=max_workspace_bytes,
        max_variants=max_variants,
        shard=shard[0],
        shard_count=shard[1],
        checkpoint_path=None if output is None else c_string(output),
    )
    display = _Display()
    show = progress if callable(progress) else display if progress else lambda _: None
    try:
        _run((plan._handle, network._handle, open_device(device_name(device), threads).handle), options, show)
    finally:
        display.close()
    return plan
