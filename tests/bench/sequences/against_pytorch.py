#!/usr/bin/env python3
"""Attention and LSTM layers in f16 on one GPU, beside PyTorch's best for each size. Prints Markdown tables.

Each side runs a stack of layers as a captured graph, and the figure is the median time of one layer. Our plan
is tuned once for each width and batch, over all the lengths. The exit status is 1 if an error against
PyTorch in f32 is above twice that of PyTorch in f16.
"""

import argparse
import functools
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

import anyshape

BATCHES = (1, 16)
ROUNDS = 21
ATTENTION_WIDTH = 1024
ATTENTION_LAYERS = 8
LSTM_LAYERS = 2
BACKENDS = {
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
}


@dataclass
class Row:
    width: int
    length: int
    batch: int
    us: float
    peer_us: float
    peer: str
    error: float
    peer_error: float


def replay_us(call: Callable[[], object], layers: int) -> float:
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(ROUNDS + 1)]
    graph.replay()
    events[0].record()
    for event in events[1:]:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    return statistics.median(map(torch.cuda.Event.elapsed_time, events, events[1:])) * 1e3 / layers


def error_of(got: Tensor, want: Tensor) -> float:
    return float((got.float() - want).norm() / want.norm())


def tuned(path: Path, batch: int, lengths: tuple[int, ...], variants: int) -> anyshape.Session:
    network = anyshape.Network(path, "f16")
    ranges = {"batch": (batch, batch), "length": (min(lengths), max(lengths))}
    output = path.with_suffix(f".{batch}.plan.json")
    output.unlink(missing_ok=True)
    plan = anyshape.tune(network, ranges, output, device="cuda", progress=False, max_variants=variants)
    return anyshape.Session(network, plan, device="cuda")


def save_attention(path: Path, head: int) -> None:
    shape = f"float[batch, {ATTENTION_WIDTH // head}, length, {head}]"
    nodes = " ".join(f"q{i + 1} = Attention(q{i}, k, v)" for i in range(ATTENTION_LAYERS))
    graph = f"stack ({shape} q0, {shape} k, {shape} v) => ({shape} q{ATTENTION_LAYERS}) {{ {nodes} }}"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 11, opset_import: ["" : 23]> {graph}'), path)


def attend(backend: SDPBackend, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    with sdpa_kernel(backend):
        for _ in range(ATTENTION_LAYERS):
            q = nn.functional.scaled_dot_product_attention(q, k, v)
    return q


def attention_rows(folder: Path, variants: int) -> Iterator[Row]:
    lengths = (100, 500, 2000)
    for head in (64, 128):
        path = folder / f"attention{head}.onnx"
        save_attention(path, head)
        for batch in BATCHES:
            session = tuned(path, batch, lengths, variants)
            for length in lengths:
                q, k, v = torch.randn(3, batch, ATTENTION_WIDTH // head, length, head, device="cuda").half()
                want = attend(SDPBackend.EFFICIENT_ATTENTION, q.float(), k.float(), v.float())
                ours = functools.partial(session, q, k, v)
                peers = {name: functools.partial(attend, kind, q, k, v) for name, kind in BACKENDS.items()}
                peer_us, peer = min((replay_us(call, ATTENTION_LAYERS), name) for name, call in peers.items())
                errors = error_of(ours(), want), error_of(peers[peer](), want)
                yield Row(head, length, batch, replay_us(ours, ATTENTION_LAYERS), peer_us, peer, *errors)


class Lstm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.LSTM(width, width, LSTM_LAYERS)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)[0]


def lstm_rows(folder: Path, variants: int) -> Iterator[Row]:
    lengths = (50, 500)
    for width in (128, 256, 512, 1024):
        path = folder / f"lstm{width}.onnx"
        model = Lstm(width).eval()
        axes = {"x": {0: "length", 1: "batch"}}
        torch.onnx.export(
            model, (torch.zeros(3, 1, width),), path, input_names=["x"], dynamic_axes=axes, dynamo=False
        )
        half = Lstm(width).eval().cuda().half()
        half.load_state_dict(model.state_dict())
        model.cuda()
        for batch in BATCHES:
            session = tuned(path, batch, lengths, variants)
            for length in lengths:
                x = torch.randn(length, batch, width, device="cuda").half()
                want = model(x.float())
                times = [replay_us(functools.partial(side, x), LSTM_LAYERS) for side in (session, half)]
                yield Row(
                    width, length, batch, *times, "cuDNN", error_of(session(x), want), error_of(half(x), want)
                )


def report(width_heading: str, rows: Iterator[Row]) -> bool:
    print(f"| {width_heading} | Length | Batch | Ours, µs | PyTorch, µs | By | Speed-up | Error | Its own |")
    print("| --- " * 9 + "|")
    done = []
    for row in rows:
        done.append(row)
        print(
            f"| {row.width} | {row.length} | {row.batch} | {row.us:.1f} | {row.peer_us:.1f} | {row.peer} "
            f"| {row.peer_us / row.us:.2f} | {row.error:.1e} | {row.peer_error:.1e} |",
            flush=True,
        )
    print(f"\nGeometric mean: {statistics.geometric_mean(row.peer_us / row.us for row in done):.2f}\n")
    return all(row.error <= 2 * row.peer_error for row in done)


def main() -> int:
    kinds = {"attention": ("Head", attention_rows), "lstm": ("Width", lstm_rows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=list(kinds))
    parser.add_argument("--variants", type=int, default=0, help="to time for each layer; 0 for the usual")
    parser.add_argument("--work", type=Path, default=Path(__file__).parents[3] / "build/bench_sequences")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(1)
    torch.backends.cudnn.allow_tf32 = False
    with torch.no_grad():
        chosen = (kinds[kind] for kind in options.kinds)
        passed = [report(heading, rows(options.work, options.variants)) for heading, rows in chosen]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
