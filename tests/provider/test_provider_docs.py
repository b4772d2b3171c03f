"""The examples of docs/onnxruntime.md, as they stand there."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from model_runs import ROOT
from model_text import parse

from anyshape.onnxruntime import library_path

# Two partitions, of which the second takes a value of unknown rank.
MODEL = parse(
    """net (float[n, 3, h, w] x) => (float[n, 1, 1, 1] y) {
           sums = ReduceSum(x, plane)
           same = Loop(once, "", sums) <body = step (int64 i, bool go, float[] a) => (bool goes, float[] b) {
               goes = Identity(go)
               b = Identity(a)
           }>
           y = Conv(same, weights)
       }""",
    plane=[2, 3],
    once=1,
    weights=np.full((1, 3, 1, 1), 2.5, np.float32),
)


def example(language):
    (found,) = re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs/onnxruntime.md").read_text(), re.M | re.S
    )
    return found


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANYSHAPE_CACHE", str(tmp_path))
    onnx.save(MODEL, "model.onnx")
    return tmp_path


def test_the_python_example(folder, capsys):
    exec(example("python"), names := {})
    assert capsys.readouterr().out == "(1, 1, 1, 1) float32\n"
    assert names["y"].item() == 2.5 * 3 * 32 * 48
    assert names["session"].get_providers()[0] == "AnyshapeExecutionProvider"


def test_the_c_example_runs_and_leaks_nothing(folder, monkeypatch):
    root = Path(os.environ.get("ONNXRUNTIME_ROOT") or pytest.skip("ONNXRUNTIME_ROOT is not set"))
    headers = next(root.glob("include/**/onnxruntime_c_api.h")).parent
    Path("example.c").write_text(example("c"))
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-fsanitize=leak", "-isystem", headers]
    links = [f"-L{root}/lib", f"-Wl,-rpath,{root}/lib", "-lonnxruntime"]
    subprocess.run(["cc", *flags, "example.c", *links, "-o", "example"], check=True)
    Path("known.txt").write_text("leak:cpuinfo_x86_linux_init\n")  # ONNX Runtime's own, once in a process
    monkeypatch.setenv("LSAN_OPTIONS", "suppressions=known.txt")
    for _ in "tuning", "with the plans":
        done = subprocess.run(["./example", library_path()], capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, "2.5\n"), done.stderr
        assert "anyshape" not in done.stderr.lower()
        assert len(list(folder.glob("plans/*"))) >= 2
