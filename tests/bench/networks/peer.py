"""The stages that run PyTorch: in f16, channels-last where it has that layout, with no autograd."""

import statistics
import time
from collections.abc import Callable

import networks
import numpy as np
import torch
from torch import Tensor, nn
from workloads import CHECKED_SIZES, Figures, Job, Size

ROUNDS = 10
COMPILED_SIZES = 2


def layout(job: Job) -> torch.memory_format:
    return torch.channels_last if len(job.workload.axes) == 2 else torch.contiguous_format


def half_model(job: Job) -> nn.Module:
    model = networks.load(job.workload, job.folder).half().to(job.device)
    for parameter in model.parameters():
        if parameter.dim() == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    return model


def data(job: Job, size: Size, seed: int = 0) -> Tensor:
    return (
        torch.from_numpy(job.workload.data(size, seed)).to(job.device).contiguous(memory_format=layout(job))
    )


def time_ms(function: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    stream = torch.cuda.current_stream()
    start = time.perf_counter()
    function()
    stream.synchronize()
    return 1e3 * (time.perf_counter() - start)


def replay_ms(model: Callable[[Tensor], object], x: Tensor) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(x)
    times = [time_ms(graph.replay) for _ in range(2 * ROUNDS)]
    return statistics.mean(times[ROUNDS:])


def export(job: Job) -> Figures:
    networks.export(job.workload, job.folder)
    return {}


def check(job: Job) -> Figures:
    """Errors against float64 of the outputs that the stage `speed` left, and of PyTorch's own."""

    def error(got: Tensor, want: Tensor) -> float:
        return float((got.double() - want).norm() / want.norm())

    exact = networks.load(job.workload, job.folder).double().to(job.device)
    model = half_model(job)
    ours, theirs, changes = [], [], []
    for index, size in enumerate(job.sizes[:CHECKED_SIZES]):
        want = exact(data(job, size).double())
        ours.append(error(torch.from_numpy(np.load(job.folder / f"y{index}.npy")).to(job.device), want))
        theirs.append(error(model(data(job, size)), want))
        changes.append(error(model(data(job, size, seed=1)), want))
    return {"error": float(np.max(ours)), "peer_error": max(theirs), "input_effect": min(changes)}


def peer(job: Job) -> Figures:
    model = half_model(job)
    torch.cuda.reset_peak_memory_stats()
    x = data(job, job.largest)
    held_bytes = torch.cuda.memory_allocated()
    model(x)
    peak_bytes = torch.cuda.max_memory_allocated() - held_bytes
    new, seen, replays = [], [], []
    for size in job.sizes:
        x = data(job, size)
        times = [time_ms(lambda: model(x)) for _ in range(3)]  # noqa: B023 (it is called at once)
        new += times[:1] if size != job.largest else []
        seen.append(times[-1])
        replays.append(replay_ms(model, x))
    return {
        "peer_new_size_ms": statistics.mean(new),
        "peer_seen_size_ms": statistics.mean(seen),
        "peer_replay_ms": statistics.mean(replays),
        "peer_peak_bytes": peak_bytes,
        "peer_sizes": len(replays),
    }


def compiled(job: Job) -> Figures:
    """Compiling takes a minute for each size, so this is a ratio to the plain replay at a few of them."""
    model = half_model(job)
    fast = torch.compile(model, dynamic=False)
    waits, plain, replays = [], [], []
    for size in job.sizes[:COMPILED_SIZES]:
        x = data(job, size)
        waits.append(time_ms(lambda: fast(x)))  # noqa: B023 (it is called at once)
        model(x)
        plain.append(replay_ms(model, x))
        replays.append(replay_ms(fast, x))
    return {"compiled_new_size_ms": statistics.mean(waits), "compiled_over_replay": sum(replays) / sum(plain)}
