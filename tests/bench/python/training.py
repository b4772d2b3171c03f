"""A training step of MobileNetV3-Large in bf16 autocast, over distinct sizes of a trace, each once.

    PYTHONPATH=native/python ANYSHAPE_LIBRARY=build/lib/libanyshape.so \\
        python tests/bench/python/training.py coco_sizes.csv

A step is forward, backward and SGD with momentum, from the call until the device is done. Each contender
first warms up on three other sizes, which is where anyshape compiles; that time is given apart.
"""

import argparse
import contextlib
import copy
import csv
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import torch
import torchvision
from torch import Tensor, nn

import anyshape
from anyshape._torch import passes

Size = tuple[int, int]
CLASSES = 1000


@dataclass(frozen=True)
class Contender:
    swapped: bool
    cudnn: bool
    layout: torch.memory_format


CONTENDERS = {
    "anyshape-nhwc": Contender(True, True, torch.channels_last),
    "anyshape-nchw": Contender(True, True, torch.contiguous_format),
    "no-cudnn-nchw": Contender(False, False, torch.contiguous_format),
    "no-cudnn-nhwc": Contender(False, False, torch.channels_last),
    "cudnn-nchw": Contender(False, True, torch.contiguous_format),
    "cudnn-nhwc": Contender(False, True, torch.channels_last),
}


class Trainer:
    def __init__(self, original: nn.Module, contender: Contender, batch: int, device: str) -> None:
        self.model = copy.deepcopy(original).to(memory_format=contender.layout)  # type: ignore[call-overload]
        if contender.swapped:
            anyshape.swap_convolutions(self.model)
        self.optimizer = torch.optim.SGD(self.model.parameters(), 1e-3, momentum=0.9)
        self.layout = contender.layout
        self.device = device
        self.labels = torch.arange(batch, device=device) % CLASSES

    def images(self, size: Size) -> Tensor:
        torch.manual_seed(0)
        return torch.randn(len(self.labels), 3, *size, device=self.device).contiguous(
            memory_format=self.layout
        )

    def backward(self, x: Tensor, in_bf16: bool = True) -> None:
        self.optimizer.zero_grad()
        with torch.autocast(self.device, torch.bfloat16, enabled=in_bf16):
            loss = nn.functional.cross_entropy(self.model(x), self.labels)
        torch.autograd.backward(loss)

    def gradient(self, size: Size, in_bf16: bool = True) -> Tensor:
        self.backward(self.images(size), in_bf16)
        return torch.cat([parameter.grad.flatten() for parameter in self.model.parameters()])

    def step_ms(self, size: Size) -> float:
        x = self.images(size)
        self.finish()
        start = time.perf_counter()
        self.backward(x)
        self.optimizer.step()
        self.finish()
        return 1e3 * (time.perf_counter() - start)

    def finish(self) -> None:
        if self.device == "cuda":
            torch.cuda.synchronize()


def read_sizes(path: Path, count: int) -> tuple[list[Size], list[Size]]:
    """To time, the trace's first distinct sizes. To warm up, three later ones that span their areas."""
    with path.open(newline="") as file:
        sizes = list(dict.fromkeys((int(row["height"]), int(row["width"])) for row in csv.DictReader(file)))
    timed, others = sizes[:count], sizes[count:]
    if len(others) < 3:
        raise SystemExit(f"{path} has {len(sizes)} distinct sizes; {count} to time and 3 more are needed")
    areas = [height * width for height, width in timed]
    targets = max(areas), statistics.geometric_mean([min(areas), max(areas)]), min(areas)
    return timed, [min(others, key=lambda size: abs(size[0] * size[1] - area)) for area in targets]


def modules_loaded() -> int:
    return sum(runner.stats().modules_loaded for runner in passes.runners.made.values())


def warm_up(trainer: Trainer, contender: Contender, sizes: list[Size], seconds: float) -> float:
    """Gives the seconds that it took. It leaves the weights as they are."""
    start = time.perf_counter()
    torch.backends.cudnn.enabled = contender.cudnn and not contender.swapped
    with anyshape.compiling_in_parallel() if contender.swapped else contextlib.nullcontext():
        for size in sizes:
            trainer.backward(trainer.images(size))
            if not contender.swapped and time.perf_counter() - start > seconds:
                break
    trainer.finish()
    torch.backends.cudnn.enabled = contender.cudnn
    return time.perf_counter() - start


def check(trainer: Trainer, peer: Trainer, size: Size) -> str:
    """bf16 is coarse for a whole network's gradient, so PyTorch's own distance from f32 sets the bar."""
    with torch.backends.cudnn.flags(enabled=False):
        exact = peer.gradient(size, in_bf16=False)
        ours, theirs = ((each.gradient(size) - exact).norm() / exact.norm() for each in (trainer, peer))
    if not ours <= 1.5 * theirs:
        raise SystemExit(f"the gradient is {ours:.3f} from f32's, and PyTorch's in bf16 only {theirs:.3f}")
    return f"gradient's distance from f32 {ours:.3f} (PyTorch in bf16: {theirs:.3f})"


def measure(name: str, original: nn.Module, options: argparse.Namespace) -> None:
    contender = CONTENDERS[name]
    timed, warm = read_sizes(options.trace, options.sizes)
    trainer = Trainer(original, contender, options.batch, options.device)
    print(f"{name}: warm-up {warm_up(trainer, contender, warm, options.seconds):.1f} s", flush=True)
    if contender.swapped:
        peer = Trainer(original, CONTENDERS["no-cudnn-nchw"], options.batch, options.device)
        print(f"  {check(trainer, peer, warm[-1])}", flush=True)
    trainer.step_ms(warm[0])

    times: list[float] = []
    stalls = []
    for size in timed:
        loaded = modules_loaded()
        times.append(trainer.step_ms(size))
        if modules_loaded() > loaded:
            stalls.append(times[-1])
        if sum(times) > 1e3 * options.seconds:
            break
    print(
        f"  {len(times)} sizes: mean {statistics.mean(times):.1f} ms, median {statistics.median(times):.1f}, "
        f"longest {max(times):.1f}; {len(stalls)} steps loaded or compiled kernels, in {sum(stalls):.0f} ms",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trace", type=Path, help="a CSV file with the columns height and width")
    parser.add_argument("--sizes", type=int, default=100)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=60, help="a contender stops after so long")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    options = parser.parse_args()
    torch.manual_seed(0)
    original = torchvision.models.mobilenet_v3_large(dropout=0).to(options.device)
    for name in options.only:
        measure(name, original, options)


if __name__ == "__main__":
    main()
