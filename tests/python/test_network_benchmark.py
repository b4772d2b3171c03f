"""The network benchmark still runs, on tiny models. No time is asserted."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import anyshape

HERE = Path(__file__).parent


def run_script(name, arguments, status):
    paths = os.pathsep.join([str(HERE), str(Path(anyshape.__file__).parents[1])])
    command = [sys.executable, HERE.parent / "bench/networks" / name, "--catalog", "tiny_catalog", *arguments]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "coco_sizes.csv").write_text("width,height\n640,480\n427,640\n500,333\n")
    (tmp_path / "speech_frames.csv").write_text("frames\n50\n41\n33\n64\n")
    options = ["--traces", tmp_path, "--work", tmp_path, "--batch", "3", "--budget", "0.1"]
    return lambda arguments, status=0: run_script("bench.py", options + arguments.split(), status)


def rows(report, name):
    return [line for line in report.splitlines() if line.startswith(f"| {name} |")]


def test_every_run_gives_its_table_and_the_chart(bench, tmp_path):
    runs = "export single soak batch ragged streams"
    report = bench(f"picture voice --device cpu --one-process --runs {runs}")
    assert (len(rows(report, "picture")), len(rows(report, "voice"))) == (4, 5)
    assert report.count("| onnxruntime |") == 7 and "Not timed" not in report
    assert "Overlapped chunks" in report
    assert (tmp_path / "cpu-f32/networks.md").read_text().strip() == report.strip()
    words = list(ElementTree.parse(tmp_path / "cpu-f32/networks.svg").getroot().itertext())
    assert {"picture", "voice", "Batch 1", "Batch 3"} <= set(words)


def test_a_wrong_result_is_not_timed_and_a_peer_that_fails_is_replaced(bench, tmp_path):
    report = bench(
        "misexported voice --device cpu --precision f16 --one-process --peers graph eager", status=1
    )
    assert not rows(report, "misexported") and "misexported, single: `WrongResult" in report
    assert "| eager |" in rows(report, "voice")[0] and "voice, single.graph" in report
    assert json.loads((tmp_path / "cpu-f16/voice/single.json").read_text())["pytorch_error"] > 0


def test_batches_are_checked_at_the_smallest_size(tmp_path, device):
    report = run_script("check_batches.py", ["--work", tmp_path, "--device", device], 0)
    assert "picture: right" in report and "smallest size 1 x 1\n" in report and "smallest size 3\n" in report
    assert "Of 3 models, 3 are right." in report


@pytest.mark.long
def test_stages_run_in_processes_of_their_own(bench, device):
    report = bench(f"voice --device {device}")
    assert "Ours over it" in report and rows(report, "voice") and "Not timed" not in report
