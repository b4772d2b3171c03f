"""The runs of anyshape. Each checks its results against the module in f32 before it times anything."""

import contextlib
import itertools
import math
import os
import statistics
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from job import Figures, Job, WrongResult, checked_error, error
from peers import autocast_module, channels_last, fastest_module
from torch import Tensor
from torch.utils._pytree import tree_leaves
from workloads import pixels

import anyshape

TIMED_SIZES = 3
MIXES = 3
CHUNK_FRAMES = 8  # about a tenth of a second
SOAK_CALLS = 2_000
SOAK_S = 20

# Errors up to these pass in any case. RAFT's iterations raise ONNX Runtime's own error in f32 to 1e-3.
LEAST_TOLERANCE = {"f32": 3e-3, "f16": 1e-2}


def pytorchs_error(job: Job, inputs: list[Tensor], wanted: list[Any]) -> float | None:
    """In the job's precision, or else by autocast. None if that is the reference's, or if both fail."""
    if job.precision == "f32":
        return None
    for make in fastest_module, autocast_module:
        module = make(job)
        # cuDNN's plans for each new size would take minutes.
        with contextlib.suppress(RuntimeError), torch.backends.cudnn.flags(enabled=False):
            if math.isfinite(found := error([module(channels_last(x)) for x in inputs], wanted)):
                return found
    return None


def check(job: Job, inputs: list[Tensor], results: list[Any]) -> Figures:
    wanted = job.expected(inputs)
    theirs = pytorchs_error(job, inputs, wanted)
    torch.cuda.empty_cache()  # or our sessions may find the GPU's memory taken
    tolerance = max(LEAST_TOLERANCE[job.precision], 2 * (theirs or 0))
    return {"error": checked_error(results, wanted, tolerance), "pytorch_error": theirs}


def tuned(
    job: Job, network: anyshape.Network, ranges: Mapping[str, tuple[int, int]], **options: Any
) -> anyshape.Session:
    plan = anyshape.tune(network, ranges, device=job.device, budget_s=job.budget_s, progress=False, **options)
    return anyshape.Session(network, plan, device=job.device)


def plan_file(job: Job, batch: int) -> Path:
    return job.folder / "plans" / f"batch{batch}.json"


def uniform_session(job: Job, network: anyshape.Network, batch: int) -> anyshape.Session:
    return tuned(job, network, {"batch": (batch, batch), **job.ranges}, output=plan_file(job, batch))


def uniform(job: Job, batch: int) -> Figures:
    """Each call has another size than the last. `ms` is for the first size, at which the peers run."""
    plan_file(job, batch).unlink(missing_ok=True)
    network = anyshape.Network(job.onnx_file, job.precision)
    start = time.perf_counter()
    session = uniform_session(job, network, batch)
    tune_s = time.perf_counter() - start
    inputs = [job.input(size, batch) for size in job.sizes[:TIMED_SIZES]]
    figures = check(job, inputs, [session(x) for x in inputs])
    calls = [partial(session, x) for x in inputs]
    return figures | {
        "ms": job.median_ms(*calls)[0],
        "unchanged_ms": job.median_ms(calls[0])[0],
        "tune_s": tune_s,
        "arena_mib": session.stats().arena_bytes / 2**20,
    }


def ragged(job: Job) -> Figures:
    """Each batch has another mix of sizes than the last. The figures are for the first mix."""
    mixes = [job.mix(index) for index in range(MIXES)]
    network = anyshape.Network(job.onnx_file, job.precision)
    limits = {"max_items": job.batch, "max_total_size": max(map(pixels, mixes))}
    session = tuned(job, network, {"batch": (1, 1), **job.ranges}, **limits)
    batches = [[job.input(size) for size in mix] for mix in mixes]
    figures = check(job, batches[0], session.run_many(batches[0]))
    figures["ms"] = job.median_ms(*(partial(session.run_many, items) for items in batches))[0]

    # Whole sizes cannot make just the same total, so the time is scaled by what is left over.
    mean = job.model.input.rounded(*map(statistics.mean, zip(*mixes[0], strict=True)))
    call = partial(uniform_session(job, network, job.batch), job.input(mean, job.batch))
    figures["uniform_ms"] = job.median_ms(call)[0] * pixels(mixes[0]) / pixels([mean] * job.batch)
    return figures


def joined(stream: anyshape.Stream, results: list[Any]) -> list[Tensor]:
    pieces = zip(*map(tree_leaves, results), strict=True)
    return [torch.cat(piece, output.dimension) for piece, output in zip(pieces, stream.outputs, strict=True)]


def uniform_ms(job: Job, length: int) -> float:
    ranges = {"batch": (job.batch, job.batch), "length": (length, length)}
    session = tuned(job, anyshape.Network(job.onnx_file, job.precision), ranges)
    return job.median_ms(partial(session, job.input((length,), job.batch)))[0]


def streams(job: Job) -> Figures:
    """One push of a chunk to each of `batch` streams, which are past their start."""
    source = job.model.input
    if source.is_image:
        return {"skipped": "it takes images"}
    try:
        network = anyshape.Network(job.onnx_file, job.precision, stream_axis="length")
    except anyshape.Error as refusal:
        if refusal.code != "unsupported":
            raise
        return {"skipped": refusal.message}
    (chunk,), (dimension,) = source.scaled(CHUNK_FRAMES), source.axes
    session = tuned(job, network, {"batch": (1, 1), "length": (1, chunk)}, max_items=job.batch)
    opened = [session.open_stream("length") for _ in range(job.batch)]
    ahead = max(output.look_ahead for output in opened[0].outputs)
    backs = [output.look_back for output in opened[0].outputs]
    context = ahead + max(back or 0 for back in backs)

    def push(chunks: Any) -> list[Any]:
        return session.push_many(list(zip(opened, chunks, strict=True)))

    inputs = [job.input((chunk * (context // chunk + 4),)) for _ in opened]
    steps = list(
        zip(*(map(Tensor.contiguous, torch.split(x, chunk, dimension)) for x in inputs), strict=True)
    )
    results = [push(chunks) for chunks in [*steps, [None] * job.batch]]
    figures = check(job, inputs, [joined(opened[0], list(own)) for own in zip(*results, strict=True)])
    for stream in opened:
        stream.reset()
    for chunks in steps:
        push(chunks)
    figures |= {"chunk": chunk, "ms": job.median_ms(partial(push, steps[0]))[0]}
    # A server without streams runs each chunk with its context. No overlap gives a recurrent model's results.
    if None not in backs:
        (overlapped,) = source.rounded(chunk + context)
        figures |= {"overlapped": overlapped, "overlapped_ms": uniform_ms(job, overlapped)}
    return figures


def used_bytes(job: Job) -> tuple[int, int]:
    """Of the host, and of the GPU outside PyTorch's allocator."""
    job.wait()
    host = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    if job.device == "cpu":
        return host, 0
    free, total = torch.cuda.mem_get_info()
    return host, total - free - torch.cuda.memory_reserved()


def soak(job: Job) -> Figures:
    """With the plan of the single calls: how soon a new process answers, and what grows as sizes go by."""
    inputs = [job.input(size) for size in job.sizes]
    job.wait()
    start = time.perf_counter()
    session = anyshape.Session(job.onnx_file, plan_file(job, 1), device=job.device)
    first = session(inputs[0])
    job.wait()
    first_result_s = time.perf_counter() - start
    figures = check(job, inputs[:1], [first])
    session(max(inputs, key=Tensor.numel))
    before, deadline, calls = used_bytes(job), time.perf_counter() + SOAK_S, 0
    for x in itertools.cycle(inputs):
        session(x)
        job.wait()
        calls += 1
        if calls == SOAK_CALLS or time.perf_counter() > deadline:
            break
    host, device = ((after - earlier) / 1024 for after, earlier in zip(used_bytes(job), before, strict=True))
    if error(session(inputs[0]), first) != 0:
        raise WrongResult("the first call's result did not repeat")
    growth = {"calls": calls, "host_growth_kib": host, "device_growth_kib": device}
    return figures | growth | {"first_result_s": first_result_s}
