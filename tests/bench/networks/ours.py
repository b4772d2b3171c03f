"""The stages that run anyshape. None of them imports PyTorch."""

import itertools
import math
import os
import random
import shutil
import statistics
import time
from collections.abc import Iterable
from ctypes import byref, c_void_p
from pathlib import Path

import numpy as np
from library import Driver, Library, Range, Session
from workloads import CHECKED_SIZES, Figures, Job, Size

ROUNDS = 10
SOAK_CALLS = 20_000
QUEUED_SIZES = 1_000


def tune(job: Job) -> Figures:
    if job.cache:
        shutil.rmtree(job.cache, ignore_errors=True)
    library = Library(job)
    start = time.perf_counter()
    network = library.load_network(job.folder / "model.onnx")
    ranges = [Range(axis.encode(), *span) for axis, span in zip(job.workload.axes, job.ranges, strict=True)]
    plan = library.create("as_plan_create", network, (Range * len(ranges))(*ranges), len(ranges), None, 0)
    library.call("as_tune", plan, network, library.device, None)
    library.call("as_plan_save", plan, bytes(job.folder / "plan.json"))
    seconds = time.perf_counter() - start
    return {"cold_tune_s" if job.cache else "warm_tune_s": seconds, "cores": len(os.sched_getaffinity(0))}


def output_for(session: Session, size: Size) -> c_void_p:
    return session.library.allocate(2 * math.prod(session.output_shape(size)))


def first(job: Job) -> Figures:
    """From the device being open to the first result on the host, in a process that has done nothing else."""
    size = job.sizes[0]
    data = job.workload.data(size)
    library = Library(job)
    start = time.perf_counter()
    session = Session(library, job.folder)
    y = output_for(session, size)
    session.run(size, library.upload(data), y)
    library.download(y, session.output_shape(size))
    return {"first_result_s": time.perf_counter() - start}


def time_calls_ms(library: Library, calls: Iterable[tuple[object, ...]]) -> list[float]:
    run, finish, error = library.c.as_session_run, library.c.as_device_finish, byref(library.error)
    times = []
    for arguments in calls:
        start = time.perf_counter()
        failed = run(*arguments, error) or finish(library.device, None, error)
        times.append(1e3 * (time.perf_counter() - start))
        if failed:
            raise RuntimeError(library.error.message.decode())
    return times


def warm_up(session: Session, job: Job) -> None:
    """Brings the clocks up, at a size that is not among the timed ones unless the trace has no other."""
    timed = set(job.sizes)
    size = next((size for size in job.trace if size not in timed), job.trace[0])
    call = session.arguments(size, session.library.upload(job.workload.data(size)), output_for(session, size))
    time_calls_ms(session.library, [call] * (10 * ROUNDS if session.library.is_gpu else 1))


def speed(job: Job) -> Figures:
    library = Library(job)
    session = Session(library, job.folder)
    outputs = [output_for(session, size) for size in job.sizes]
    calls = [
        session.arguments(size, library.upload(job.workload.data(size)), y)
        for size, y in zip(job.sizes, outputs, strict=True)
    ]
    warm_up(session, job)
    first_pass = time_calls_ms(library, calls)
    changing = time_calls_ms(library, calls * ROUNDS)
    unchanged = [statistics.mean(time_calls_ms(library, [call] * (ROUNDS + 1))[1:]) for call in calls]
    for index, size in enumerate(job.sizes[:CHECKED_SIZES]):
        np.save(job.folder / f"y{index}.npy", library.download(outputs[index], session.output_shape(size)))
    stats = session.stats()
    return {
        "ms": statistics.mean(changing),
        "never_seen_ms": statistics.mean(first_pass),
        "unchanged_ms": statistics.mean(unchanged),
        "slow_path_calls": stats.unplanned + stats.fallback + stats.allocations + stats.instantiations,
        "sizes": len(calls),
    }


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def memory(job: Job) -> Figures:
    """What grows after the first 100 calls, while most sizes are seen for the first time."""
    library = Library(job)
    driver = Driver()
    session = Session(library, job.folder)
    corner = tuple(high for _, high in job.ranges)
    x, y = library.upload(job.workload.data(corner)), output_for(session, corner)
    sizes = (size for size, _ in itertools.groupby(itertools.cycle(job.trace)))
    used = []
    for count in 100, SOAK_CALLS - 100:
        for size in itertools.islice(sizes, count):
            session.run(size, x, y)
        library.finish()
        used.append((resident_bytes(), driver.used_bytes()))
    return {
        "host_growth_bytes": used[1][0] - used[0][0],
        "device_growth_bytes": used[1][1] - used[0][1],
        "arena_bytes": session.stats().arena_bytes,
    }


def streams(job: Job) -> Figures:
    """Each queued call must give the bits that it gives when it runs alone."""
    library = Library(job)
    driver = Driver()
    session = Session(library, job.folder)
    every_size = list(itertools.product(*(range(low, high + 1) for low, high in job.ranges)))
    sizes = random.Random(0).sample(every_size, QUEUED_SIZES)
    inputs = [library.upload(job.workload.data(every_size[-1], seed)) for seed in range(3)]
    outputs = [output_for(session, size) for size in sizes]
    alone = output_for(session, every_size[-1])
    library.finish()
    queues = driver.stream(), driver.stream()
    for index, size in enumerate(sizes):
        session.run(size, inputs[index % 3], outputs[index], queues[index % 2])
    for queue in queues:
        library.finish(queue)
    wrong = 0
    for index, size in enumerate(sizes):
        session.run(size, inputs[index % 3], alone)
        got, want = (
            library.download(y, session.output_shape(size)).view(np.uint16) for y in (outputs[index], alone)
        )
        not_finite = 0x7C00
        wrong += not np.array_equal(got, want) or bool((got & not_finite == not_finite).any())
    return {"wrong_queued_calls": wrong}
