"""The anyshape program with older drivers, newer GPUs, pip's NVRTC and a compiler that is killed."""

import shutil
import subprocess
from pathlib import Path

import pytest
from commands import CONV, RANGES, ROOT, answer, call

STUB_NVRTC = ROOT / "build/lib/libanyshape_stub_nvrtc.so"  # of version 12.4, and knows only sm_90
TUNE = ["tune", "--conv", CONV, *RANGES, "--device", "cuda"]

pytestmark = pytest.mark.usefixtures("emulated")


def test_gpus_are_listed_past_an_unusable_one(monkeypatch):
    monkeypatch.setenv("ANYSHAPE_EMULATED_ARCH", "75,90,121,80")
    listed = answer("devices")
    assert [row["device"] for row in listed["devices"]] == ["cpu", "cuda:1", "cuda:3"]
    old, new = listed["unusable"]
    assert old["device"] == "cuda:0" and "needs sm_80" in old["because"]
    assert new["device"] == "cuda:2" and "does not know sm_121" in new["because"]
    assert "pip install" in new["because"] and listed["no_gpu_because"] is None
    assert "cuda:2  cannot be used: NVRTC" in call("devices").stdout


def test_an_nvrtc_that_is_newer_than_the_driver_is_refused(monkeypatch):
    monkeypatch.setenv("ANYSHAPE_NVRTC", str(STUB_NVRTC))
    monkeypatch.setenv("ANYSHAPE_EMULATED_DRIVER", "11080")
    assert "needs a driver for CUDA 12" in answer("devices")["no_gpu_because"]
    monkeypatch.setenv("ANYSHAPE_EMULATED_DRIVER", "12030")
    assert "driver 12.3, NVRTC 12.4" in call("devices").stdout


@pytest.mark.parametrize("packages", ["lib/python3.12/site-packages", "."])
def test_the_command_finds_the_wheel_that_fits_the_driver(monkeypatch, packages):
    prefix = Path("env [1]").absolute()
    wheel = prefix / packages / "nvidia/cuda_nvrtc/lib"
    wheel.mkdir(parents=True)
    (prefix / "bin").mkdir()
    shutil.copy(STUB_NVRTC, wheel / "libnvrtc.so.12")
    program = shutil.copy(ROOT / "build/bin/anyshape", prefix / "bin")
    monkeypatch.delenv("ANYSHAPE_NVRTC")
    monkeypatch.setenv("ANYSHAPE_EMULATED_DRIVER", "12040")
    printed = subprocess.check_output([program, "devices"], text=True)
    assert "driver 12.4, NVRTC 12." in printed
    assert "anyshape-compiler is not beside this program" in printed


@pytest.mark.parametrize(
    ("fate", "code"), [("be killed", "out_of_memory"), ("lack its built-ins", "unavailable")]
)
def test_a_failure_of_the_compiler_is_not_stored(monkeypatch, tmp_path, fate, code):
    monkeypatch.setenv("ANYSHAPE_NVRTC", str(STUB_NVRTC))
    monkeypatch.setenv("STUB_NVRTC_DOES", fate)
    error = answer(*TUNE, code=1)["error"]
    assert (error["code"], error["path"]) == (code, "compiler")
    assert not Path("plan.json").exists() and not list(tmp_path.glob("cache/*"))
