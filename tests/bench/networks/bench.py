#!/usr/bin/env python3
"""Whole networks over real sizes: anyshape beside PyTorch on a GPU, and beside ONNX Runtime on the CPU.

Each stage runs in a process of its own and leaves its figures in the work folder, so stages can be run apart.
The tables and the chart hold all the figures that are there. The exit status is 1 if a run of anyshape fails.
"""

import argparse
import importlib
import json
import os
import shutil
import subprocess
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path

import chart
import runs
import tables
import torch
from export import export
from job import DTYPES, Figures, Job
from peers import PEERS, peer

ROOT = Path(__file__).resolve().parents[3]

# In the order in which they must run.
RUNS: dict[str, Callable[[Job], Figures]] = {
    "export": export,
    "single": lambda job: runs.uniform(job, 1),
    "soak": runs.soak,
    "batch": lambda job: runs.uniform(job, job.batch),
    "ragged": runs.ragged,
    "streams": runs.streams,
}
WITH_PEERS = "single", "batch", "ragged", "streams"
GPU_PEERS = ["compiled_graph", "graph", "compiled", "eager", "autocast"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of models; all by default")
    parser.add_argument("--catalog", default="catalog", help="the module that holds MODELS")
    parser.add_argument("--traces", type=Path, default=ROOT.parent / "shared/workloads", help="their folder")
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench_networks")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--precision", choices=DTYPES, help="f16 on a GPU, and f32 on the CPU")
    parser.add_argument("--runs", nargs="*", choices=RUNS, help="none: only report. The CPU's: export single")
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="the others run only if the first fails")
    parser.add_argument("--batch", type=int, default=32, help="items of a batch, and streams of a push")
    parser.add_argument("--budget", type=float, help="seconds of tuning for each plan")
    parser.add_argument("--usual-cache", action="store_true", help="do not tune from a cold cache of kernels")
    parser.add_argument("--one-process", action="store_true", help="for a debugger; implies --usual-cache")
    parser.add_argument("--stage", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    on_gpu = options.device == "cuda"
    options.precision = options.precision or ("f16" if on_gpu else "f32")
    if options.runs is None:
        options.runs = list(RUNS) if on_gpu else ["export", "single"]
    if options.peers is None:
        options.peers = GPU_PEERS if on_gpu else ["onnxruntime"]
    options.models = importlib.import_module(options.catalog).MODELS
    if unknown := [name for name in options.names if name not in options.models]:
        parser.error(f"there is no model {unknown[0]}; there are {', '.join(options.models)}")
    if set(options.runs) - {"export"} and not options.traces.is_dir():
        parser.error(
            f"--traces must name a folder with coco_sizes.csv and speech_frames.csv: {options.traces}"
        )
    return options


def job_of(options: argparse.Namespace, name: str) -> Job:
    settings = options.work, options.traces, options.device, options.precision, options.batch, options.budget
    return Job(name, options.models[name], *settings)


def run_here(job: Job, stage: str) -> None:
    """A stage is a run, or a peer's form of it, as in `batch.eager`."""
    run, _, form = stage.partition(".")
    torch.manual_seed(1)
    try:
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            figures = peer(job, run, form) if form else RUNS[run](job)
    except Exception as failure:  # one model's failure must not end the others
        traceback.print_exc(limit=-3)
        figures = {"failed": f"{type(failure).__name__}: {failure}"[:300]}
    (job.folder / f"{stage}.json").write_text(json.dumps(figures | {"batch": job.batch}))


def run_stage(options: argparse.Namespace, job: Job, stage: str) -> bool:
    path = job.folder / f"{stage}.json"
    path.unlink(missing_ok=True)
    if options.one_process:
        run_here(job, stage)
    else:
        cache = {} if options.usual_cache else {"ANYSHAPE_CACHE": str(job.folder / "cache")}
        command = [sys.executable, sys.argv[0], "--stage", job.name, stage, *sys.argv[1:]]
        status = subprocess.run(command, env=os.environ | cache, stdout=sys.stderr, check=False).returncode
        if not path.exists():
            path.write_text(json.dumps({"failed": f"the process ended with the status {status}"}))
    print(f"{job.name}, {stage}: {path.read_text()}", file=sys.stderr, flush=True)
    return "failed" not in json.loads(path.read_text())


def run_peers(options: argparse.Namespace, job: Job, run: str) -> None:
    for earlier in job.folder.glob(f"{run}.*.json"):
        earlier.unlink()
    if run == "streams" and "overlapped" not in json.loads((job.folder / "streams.json").read_text()):
        return
    first, *fallbacks = options.peers
    if not run_stage(options, job, f"{run}.{first}"):
        for form in fallbacks:
            run_stage(options, job, f"{run}.{form}")


def run_model(options: argparse.Namespace, job: Job) -> bool:
    (job.folder / "plans").mkdir(parents=True, exist_ok=True)
    passed = True
    for run in (run for run in RUNS if run in options.runs):
        if run == "single":
            shutil.rmtree(job.folder / "cache", ignore_errors=True)
        if not run_stage(options, job, run):
            passed = False
            if run == "export":
                break
        elif run in WITH_PEERS and options.peers:
            run_peers(options, job, run)
    return passed


def report(options: argparse.Namespace) -> None:
    folders = [job_of(options, name).folder for name in options.models]
    text, place = tables.markdown(folders), folders[0].parent
    place.mkdir(parents=True, exist_ok=True)
    (place / "networks.md").write_text(text)
    print(text)
    panels = {}
    for run in WITH_PEERS:
        if rows := [row for row in tables.read_rows(folders, run) if "ratio" in row]:
            panels[tables.title(run, rows)] = {row["name"]: row["ratio"] for row in rows}
    if panels:
        title = f"Our time over the peer's, in {options.precision} on {options.device}"
        (place / "networks.svg").write_text(chart.draw(panels, title))


def main() -> int:
    options = parse()
    if options.stage:
        run_here(job_of(options, options.stage[0]), options.stage[1])
        return 0
    passed = [run_model(options, job_of(options, name)) for name in options.names or options.models]
    report(options)
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
