"""The peers, each at one fixed shape: PyTorch in its several forms, and ONNX Runtime on the CPU."""

import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import onnxruntime
import torch
from job import DTYPES, Figures, Job, checked_error
from torch import Tensor, nn

Call = Callable[[], Any]

# This only keeps a broken peer from being timed. Its own rounding is not ours to judge.
TOLERANCE = 0.1


def channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x


def fastest_module(job: Job) -> nn.Module:
    module = job.module().to(DTYPES[job.precision])
    for weight in module.parameters():
        weight.data = channels_last(weight.data)
    return module


def autocast_module(job: Job) -> Callable[[Tensor], Any]:
    """For a model that PyTorch cannot run with all of its weights in f16."""
    module = torch.autocast(job.device, DTYPES[job.precision], enabled=job.precision != "f32")(job.module())
    return lambda x: module(x.float() if x.is_floating_point() else x)


def compiled_module(job: Job) -> Callable[[Tensor], Any]:
    return torch.compile(fastest_module(job), dynamic=False, options={"freezing": True})


def captured(module: Callable[[Tensor], Any], x: Tensor) -> Call:
    """It is captured on other data than `x`, so a graph that leaves work out fails the check."""
    if not x.is_cuda:
        raise RuntimeError("only a GPU replays graphs")
    held = channels_last(x.flip(-1))
    for _ in range(3):
        module(held)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = module(held)
    held.copy_(x)

    def replay(_in_use: object = (module, held)) -> Any:
        """The graph has the addresses of the weights and the input, but does not keep them alive."""
        graph.replay()
        return result

    return replay


def onnx_runtime(job: Job, x: Tensor) -> Call:
    session = onnxruntime.InferenceSession(job.onnx_file, providers=["CPUExecutionProvider"])
    feed = {"x": x.contiguous().numpy()}
    return lambda: [torch.from_numpy(y) for y in session.run(None, feed)]


PEERS: dict[str, Callable[[Job, Tensor], Call]] = {
    "compiled_graph": lambda job, x: captured(compiled_module(job), x),
    "graph": lambda job, x: captured(fastest_module(job), x),
    "compiled": lambda job, x: partial(compiled_module(job), x),
    "eager": lambda job, x: partial(fastest_module(job), x),
    "autocast": lambda job, x: partial(autocast_module(job), x),
    "onnxruntime": onnx_runtime,
}


def peer_input(job: Job, run: str) -> Tensor:
    """The trace's first size, the first mix padded to its largest sides, or overlapped chunks."""
    if run == "streams":
        return job.input((json.loads((job.folder / "streams.json").read_text())["overlapped"],), job.batch)
    if run == "ragged":
        return job.input(tuple(map(max, zip(*job.mix(0), strict=True))), job.batch)
    return job.input(job.sizes[0], job.batch if run == "batch" else 1)


def peer(job: Job, run: str, form: str) -> Figures:
    x = peer_input(job, run)
    (want,) = job.expected([x])
    torch.backends.cudnn.benchmark = True
    if job.precision == "f32":
        torch.backends.cudnn.allow_tf32 = False
    start = time.perf_counter()
    call = PEERS[form](job, channels_last(x))
    found = checked_error(call(), want, TOLERANCE)
    setup_s = time.perf_counter() - start
    return {"ms": job.median_ms(call)[0], "error": found, "setup_s": setup_s}
