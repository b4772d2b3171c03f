#!/usr/bin/env python3
"""Whole networks in f16 at batch 1 over real sizes: anyshape beside PyTorch, on one GPU.

Each stage runs in a process of its own and leaves its figures in the work folder, so stages can be run apart.
The exit status is 1 if a stage fails or a figure that was measured misses its bound.
"""

import argparse
import faulthandler
import importlib
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from workloads import WORKLOADS, Figures, Job, Workload, read_trace

ROOT = Path(__file__).resolve().parents[3]
MIB = 1 << 20

# In the order in which they must run, with the module that has each.
STAGES = {
    "export": "peer",
    "tune": "ours",
    "first": "ours",
    "speed": "ours",
    "check": "peer",
    "peer": "peer",
    "memory": "ours",
    "streams": "ours",
    "compiled": "peer",
}

Row = tuple[str, Callable[[Figures], float], float | None]


def rows(workload: Workload) -> list[Row]:
    """A label, how to get the figure, and the most that it may be."""
    return [
        ("distinct sizes", lambda f: f["sizes"], None),
        ("anyshape, each call another size, ms", lambda f: f["ms"], None),
        ("anyshape, first call at each size, ms", lambda f: f["never_seen_ms"], None),
        ("anyshape, unchanged size, ms", lambda f: f["unchanged_ms"], None),
        ("PyTorch, new size, ms", lambda f: f["peer_new_size_ms"], None),
        ("PyTorch, seen size, ms", lambda f: f["peer_seen_size_ms"], None),
        ("PyTorch, static graph replay, ms", lambda f: f["peer_replay_ms"], None),
        ("torch.compile, new size, ms", lambda f: f["compiled_new_size_ms"], None),
        ("torch.compile's replay over PyTorch's", lambda f: f["compiled_over_replay"], None),
        ("anyshape over PyTorch's replay", lambda f: f["ms"] / f["peer_replay_ms"], workload.target),
        ("sizes that only one side ran", lambda f: abs(f["sizes"] - f["peer_sizes"]), 0),
        ("anyshape over its unchanged size", lambda f: f["ms"] / f["unchanged_ms"], 1.15),
        ("calls off the planned path", lambda f: f["slow_path_calls"], 0),
        ("error against float64", lambda f: f["error"], None),
        ("that over PyTorch's error in f16", lambda f: f["error"] / f["peer_error"], 2),
        ("that over the effect of another input", lambda f: f["error"] / f["input_effect"], 0.1),
        ("tuning from a cold cache, s", lambda f: f["cold_tune_s"], 120),
        ("cores", lambda f: f["cores"], None),
        ("tuning from the usual cache, s", lambda f: f["warm_tune_s"], None),
        ("first result of a new process, s", lambda f: f["first_result_s"], 1),
        ("host growth over 20,000 calls, MiB", lambda f: f["host_growth_bytes"] / MIB, 1),
        ("device growth over 20,000 calls, MiB", lambda f: f["device_growth_bytes"] / MIB, 0),
        ("arena, MiB", lambda f: f["arena_bytes"] / MIB, None),
        ("that over PyTorch's peak", lambda f: f["arena_bytes"] / f["peer_peak_bytes"], 1),
        ("wrong of 1,000 sizes on two streams", lambda f: f["wrong_queued_calls"], 0),
    ]


def report(workload: Workload, folder: Path) -> bool:
    figures: Figures = {}
    for stage in STAGES:
        if (path := folder / f"{stage}.figures.json").exists():
            figures |= json.loads(path.read_text())
    print(workload.name)
    passed = True
    for label, figure, most in rows(workload):
        try:
            value = figure(figures)
        except KeyError:
            continue
        holds = most is None or value <= most
        verdict = "" if most is None else f"  {'within' if holds else 'MISSES'} {most:g}"
        print(f"  {label:<42}{value:>10.4g}{verdict}", flush=True)
        passed = passed and holds
    return passed


def run_stage(options: argparse.Namespace, workload: Workload, stage: str) -> None:
    folder = options.work / workload.name
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stage}.figures.json"
    path.unlink(missing_ok=True)
    trace = read_trace(workload, options.traces) if stage != "export" else []
    cache = None if options.usual_cache else folder / "cache"
    job = Job(workload, folder, trace, options.sizes, options.device, options.library, cache)
    start = time.perf_counter()
    figures = json.dumps(getattr(importlib.import_module(STAGES[stage]), stage)(job))
    path.write_text(figures)
    print(f"  {figures} after {time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--stages", nargs="*", choices=STAGES, default=list(STAGES), help="none: only report")
    parser.add_argument("--sizes", type=int, default=30, help="how many distinct sizes to time")
    parser.add_argument("--traces", type=Path, default=ROOT.parent / "shared/workloads", help="their folder")
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench_networks")
    parser.add_argument("--library", type=Path, default=ROOT / "build/lib/libanyshape.so")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--usual-cache", action="store_true", help="do not tune from a cold cache of kernels")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        faulthandler.enable()
        run_stage(options, WORKLOADS[options.networks[0]], options.stages[0])
        return 0
    passed = True
    for name in options.networks:
        for stage in (stage for stage in STAGES if stage in options.stages):
            print(f"{name}: {stage}", file=sys.stderr, flush=True)
            command = [sys.executable, *sys.argv, "--child", "--networks", name, "--stages", stage]
            if status := subprocess.run(command, check=False).returncode:
                ending = f"signal {-status}" if status < 0 else f"status {status}"
                print(f"{name}: {stage} ended with {ending}, so later stages are left out", file=sys.stderr)
                passed = False
                break
        passed = report(WORKLOADS[name], options.work / name) and passed
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
