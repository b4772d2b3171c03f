"""The anyshape program when it is killed, out of disk, in company, or without NVIDIA's libraries."""

import json
import os
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from commands import CONV, RANGES, answer, call, line

TUNE = ["tune", "--conv", CONV, *RANGES]
RUN = ["run", "--conv", CONV, "--input", "dy=dy.npy", "--input", "w=w.npy", "--output", "dx.npy"]
PLAN = Path("plan.json")


def start(*words):
    return subprocess.Popen(line(*words), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def timings():
    """What was measured for each layer and group."""
    tunings = json.loads(PLAN.read_text())["devices"][0]["tunings"]
    return {(tuning["layer"], tuning["group_id"]): tuning for tuning in tunings}


def write_inputs():
    np.save("dy.npy", np.ones((2, 8, 2, 2), np.float32))
    np.save("w.npy", np.ones((8, 3, 3, 3), np.float32))


def result_is_right():
    return np.load("dx.npy")[0, 0, 2].tolist() == [16, 16, 32, 16, 16]


@pytest.mark.parametrize("fresh", [[], ["--fresh"]])
def test_a_kill_at_any_moment_keeps_the_earlier_timings(fresh):
    pairs = answer(*TUNE, "--shard", "0/2")["pairs"]
    saved, earlier = PLAN.read_bytes(), timings()
    delay, kills = 0.001, 0
    while True:
        PLAN.write_bytes(saved)
        with start(*TUNE, *fresh) as process:
            time.sleep(delay)
            process.kill()
        if process.returncode == 0:
            break
        assert earlier.items() <= timings().items() or (fresh and len(timings()) == pairs)
        delay, kills = delay * 1.4, kills + 1
    assert kills > 0
    assert answer(*TUNE)["timed"] == 0


@pytest.mark.parametrize("fresh", [[], ["--fresh"]])
def test_a_full_disk_keeps_the_earlier_plan(fresh):
    answer(*TUNE, "--shard", "0/2")
    saved = PLAN.read_bytes()
    for room in (0, len(saved) // 2, len(saved) + 1):
        done = call(
            *TUNE, *fresh, preexec_fn=lambda n=room: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n))
        )
        assert done.returncode == 1 and "cannot write plan.json" in done.stderr
        assert PLAN.read_bytes() == saved
        assert all(json.loads(path.read_text())["format"] for path in Path().iterdir())


def test_tuners_that_share_a_file_take_turns():
    shards = [start(*TUNE, "--shard", f"{shard}/4") for shard in range(4)]
    for process in shards:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert answer(*TUNE)["timed"] == 0
    assert os.listdir() == ["plan.json"]


def test_processes_share_a_cache(emulated):
    write_inputs()
    for process in [start(*RUN, "--device", "cuda") for _ in range(2)]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert result_is_right()
    cached = {path: path.stat().st_ino for path in Path("cache").iterdir()}
    assert {path.suffix for path in cached} == {".cubin"}
    answer(*RUN, "--device", "cuda")
    assert result_is_right() and all(path.stat().st_ino == inode for path, inode in cached.items())


@pytest.mark.parametrize(
    ("variable", "reason"),
    [
        ("ANYSHAPE_CUDA_DRIVER", "the CUDA driver was not found"),
        ("ANYSHAPE_NVRTC", "compiler, was not found"),
    ],
)
def test_without_a_library_cuda_is_refused_and_auto_says_why_it_takes_the_cpu(
    emulated, monkeypatch, variable, reason
):
    monkeypatch.setenv(variable, "absent.so")
    write_inputs()
    for words in (RUN, TUNE, ["demo"], ["bench", "--conv", CONV, "--trace", "sizes.csv"]):
        Path("sizes.csv").write_text("height,width\n9,9\n")
        done = call(*words, "--device", "cuda")
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1) and reason in done.stderr
    assert not PLAN.exists() and not Path("dx.npy").exists()
    assert answer(*RUN, "--device", "cuda:0", code=1)["error"]["code"] == "unavailable"

    done = call(*RUN, "--device", "auto")
    assert done.stderr.startswith("note: using the CPU: ") and reason in done.stderr
    assert done.stderr.count("\n") == 1 and result_is_right()
    devices = answer("devices")
    assert [row["device"] for row in devices["devices"]] == ["cpu"] and reason in devices["no_gpu_because"]


def test_a_gpu_that_is_not_there_is_refused(emulated):
    assert "this machine has 1 GPU" in answer(*TUNE, "--device", "cuda:1", code=1)["error"]["message"]


def test_without_cudnn_tuning_with_it_is_refused(emulated, monkeypatch):
    monkeypatch.setenv("ANYSHAPE_CUDNN", "absent.so")
    done = call(*TUNE, "--cudnn", "--device", "cuda")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "cuDNN" in done.stderr
    assert not PLAN.exists()
    assert "cuDNN competes only on a GPU" in call(*TUNE, "--cudnn").stderr


def test_without_its_peer_the_benchmark_says_so_and_runs(monkeypatch):
    monkeypatch.setenv("ANYSHAPE_ONEDNN", "absent.so")
    Path("layers.csv").write_text("n,c,h,w,k,r,s\n1,1,5,5,1,3,3\n")
    done = call("bench", "--layers", "layers.csv", "--pass", "fwd", "--json")
    assert done.stderr.count("note: no peer: ") == 1
    assert [row["peer_us"] for row in json.loads(done.stdout)["rows"]] == [None]
