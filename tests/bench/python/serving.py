"""Drives a Batcher with random arrivals, beside one call an item, and charts throughput against latency.

Arrivals are a Poisson process that does not slow down when the server does. An item's latency runs from the
moment when it was due until its result is finished. Inputs are on the device already.
"""

import argparse
import collections
import csv
import functools
import gc
import json
import math
import os
import queue
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from serving_chart import Point, draw

import anyshape
from anyshape._arrays import DTYPE_NAMES
from anyshape._library import ITEM_COUNT, TOTAL_SIZE

Item = tuple[torch.Tensor, ...]
Submit = Callable[..., "Future[Any]"]
Server = Callable[[], AbstractContextManager[Submit]]

DISTINCT_ITEMS = 256
LOADS = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85)  # as shares of a server's capacity
IN_FLIGHT = 256  # items, when measuring that capacity


def make_items(session: anyshape.Session, trace: Path | None) -> list[Item]:
    """Sizes are the trace's rows, and axes that it lacks are uniform within the plan's ranges."""
    assert session.plan
    ranges = session.plan.ranges
    rows = list(csv.DictReader(trace.read_text().splitlines())) if trace else [{}]

    def tensor(port: anyshape.Port, sizes: dict[str, int]) -> torch.Tensor:
        if None in port.shape:
            raise SystemExit(f'a length of the input "{port.name}" is no plain axis')
        shape = [sizes[length] if isinstance(length, str) else length or 0 for length in port.shape]
        return torch.rand(shape, device=session.device).to(getattr(torch, DTYPE_NAMES[port.dtype]))

    items = []
    for row in random.choices(rows, k=DISTINCT_ITEMS):
        sizes = {axis: int(row.get(axis) or random.randint(*ranges[axis])) for axis in session.network.axes}
        items.append(tuple(tensor(port, sizes) for port in session.network.inputs))
    return items


@contextmanager
def batched(session: anyshape.Session) -> Iterator[Submit]:
    with anyshape.Batcher(session, max_queue=1 << 20) as batcher:
        yield batcher.submit


@contextmanager
def one_by_one(session: anyshape.Session) -> Iterator[Submit]:
    """A thread that makes one call for each item, and waits for it."""
    waiting = queue.SimpleQueue[tuple[Future[Any], Item] | None]()
    finish = (
        torch.cuda.current_stream(session.device).synchronize if session.device != "cpu" else lambda: None
    )

    def serve() -> None:
        while request := waiting.get():
            result = session(*request[1])
            finish()
            request[0].set_result(result)

    def submit(*item: torch.Tensor) -> "Future[Any]":
        future = Future[Any]()
        waiting.put((future, item))
        return future

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield submit
    finally:
        waiting.put(None)
        thread.join()


def saturate(submit: Submit, items: list[Item], most: float, seconds: float, in_flight: int) -> int:
    """Keeps the server busy for `most` items or `seconds`, whichever is less, and gives the count."""
    pending = collections.deque[Future[Any]]()
    end, count = time.perf_counter() + seconds, 0
    while count < most and time.perf_counter() < end:
        if len(pending) == in_flight:
            pending.popleft().result()
        pending.append(submit(*items[count % len(items)]))
        count += 1
    while pending:
        pending.popleft().result()
    return count


def offer(submit: Submit, items: list[Item], per_second: float, seconds: float) -> Point:
    ends = queue.SimpleQueue[tuple[float, BaseException | None]]()

    def note(due: float, future: "Future[Any]") -> None:
        ends.put((time.perf_counter() - due, future.exception()))

    start = due = time.perf_counter()
    count = 0
    while count == 0 or due < start + seconds:
        due += random.expovariate(per_second)
        if (early_s := due - time.perf_counter()) > 0:
            time.sleep(early_s)
        submit(*random.choice(items)).add_done_callback(functools.partial(note, due))
        count += 1
    latencies_s, failures = zip(*(ends.get() for _ in range(count)), strict=True)
    if any(failures):
        raise next(filter(None, failures))
    median_ms, p99_ms = 1e3 * np.percentile(latencies_s, [50, 99])
    return Point(per_second, count / (time.perf_counter() - start), float(median_ms), float(p99_ms), count)


def measure(name: str, server: Server, items: list[Item], seconds: float, in_flight: int) -> list[Point]:
    share_s = seconds / (len(LOADS) + 1)
    with server() as submit:
        saturate(submit, items, in_flight, share_s, in_flight)  # to warm up
        start = time.perf_counter()
        most = saturate(submit, items, math.inf, share_s, in_flight) / (time.perf_counter() - start)
        print(f"{name}: at most {most:.0f} items/s\n  offered/s  served/s  median ms  99th ms  items")
        points = [offer(submit, items, load * most, share_s) for load in LOADS]
    for p in points:
        print(f"  {p.offered:9.0f} {p.served:9.0f} {p.median_ms:10.2f} {p.p99_ms:8.2f} {p.items:6}")
    return points


def watch_memory(session: anyshape.Session, items: list[Item], total: int, seconds: float) -> None:
    """Stops at `total` items or after `seconds`, whichever comes first."""
    print("    items  process MiB  arena MiB  PyTorch's GPU MiB  allocations")
    start = time.perf_counter()
    end, done, step = start + seconds, 0, max(total // 20, 1)

    with anyshape.Batcher(session) as batcher:
        while done < total and time.perf_counter() < end:
            done += saturate(
                batcher.submit, items, min(step, total - done), end - time.perf_counter(), IN_FLIGHT
            )
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            reserved = 0 if session.device == "cpu" else torch.cuda.memory_reserved(session.device)
            stats = session.stats()
            mib = [size / 2**20 for size in (resident, stats.arena_bytes, reserved)]
            print(f"{done:9} {mib[0]:12.1f} {mib[1]:10.1f} {mib[2]:18.1f} {stats.allocations:12}", flush=True)
    print(f"{done / (time.perf_counter() - start):.0f} items/s")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("plan", type=Path, help="for ragged batches")
    parser.add_argument("--single-plan", type=Path, help="for one call an item; by default the same plan")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--trace", type=Path, help="a CSV file of sizes, with a column for each axis")
    parser.add_argument("--seconds", type=float, default=14, help="for all measurements together")
    parser.add_argument(
        "--chart", type=Path, default=Path("serving.svg"), help="its figures go beside it as JSON"
    )
    parser.add_argument("--memory", type=int, metavar="ITEMS", help="show memory over so many items instead")
    return parser.parse_args()


def main() -> None:
    options = parse()
    gc.freeze()  # a full collection of PyTorch's own objects would stall either server
    random.seed(0)
    session = anyshape.Session(options.model, options.plan, device=options.device)
    assert session.plan
    if not {ITEM_COUNT, TOTAL_SIZE} <= session.plan.ranges.keys():
        raise SystemExit(f"{options.plan} is not a plan for ragged batches")
    items = make_items(session, options.trace)
    if options.memory:
        watch_memory(session, items, options.memory, options.seconds)
        return
    single = anyshape.Session(session.network, options.single_plan or session.plan, device=session.device)
    in_flight = min(IN_FLIGHT, 4 * session.plan.ranges[ITEM_COUNT][1])
    servers: dict[str, Server] = {
        "Batcher": functools.partial(batched, session),
        "One call an item": functools.partial(one_by_one, single),
    }
    curves = {
        name: measure(name, server, items, options.seconds / 2, in_flight) for name, server in servers.items()
    }
    print(f"Unplanned calls: {session.stats().unplanned_calls} and {single.stats().unplanned_calls}")
    where = "the CPU" if session.device == "cpu" else torch.cuda.get_device_name(session.device)
    options.chart.write_text(draw(curves, f"{options.model.stem} in {session.network.precision} on {where}"))
    figures = {name: [point._asdict() for point in points] for name, points in curves.items()}
    options.chart.with_suffix(".json").write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
