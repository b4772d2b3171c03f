"""Forks, busy threads and unusable GPUs. Each case on the emulator runs in a process of its own."""

import ctypes.util
import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import onnx.numpy_helper
import onnx.parser
import pytest

import anyshape

PACKAGES = Path(anyshape.__file__).parents[1]
LIBRARIES = Path(os.environ["ANYSHAPE_LIBRARY"]).resolve().parent
EMULATOR = LIBRARIES / "libanyshape_emulator.so"

COMPILE_IN_COMPANY = """
import _ctypes, ctypes, os, sys, threading, numpy
import anyshape

def multiply():
    square = numpy.ones((400, 400))
    assert (square @ square)[0, 0] == 400

def load_a_library():
    _ctypes.dlclose(_ctypes.dlopen(sys.argv[2]))

def run_nvrtc():
    program = ctypes.c_void_p()
    source = b'extern "C" __global__ void k(int) {}'
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"k.cu", 0, None, None) == 0
    assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))

def repeat(work):
    work()
    started.wait()
    while not done.is_set():
        work()

nvrtc = ctypes.CDLL(sys.argv[3])
started, done = threading.Barrier(4), threading.Event()
threading.excepthook = lambda failure: os._exit(3)
threads = [threading.Thread(target=repeat, args=[work]) for work in (multiply, load_a_library, run_nvrtc)]
for thread in threads:
    thread.start()
started.wait()
try:
    anyshape.tune(sys.argv[1], {"frames": (9, 9)}, "plan.json", device="cuda", progress=False)
finally:
    done.set()
"""


def test_kernels_compile_beside_numpy_nvrtc_and_dlopen(run_emulated, ramp, tmp_path):
    run_emulated(
        COMPILE_IN_COMPANY,
        ramp,
        LIBRARIES / "libanyshape_stub_nvrtc.so",
        ctypes.util.find_library("nvrtc") or EMULATOR,
        OMP_NUM_THREADS="2",
    )
    assert len(list(tmp_path.glob("cache/*.cubin"))) > 2
    assert "compil" not in str(json.loads((tmp_path / "plan.json").read_text())["devices"][0]["tunings"])


def test_the_library_has_no_way_to_fork():
    listing = subprocess.check_output(
        ["nm", "-D", "--undefined-only", LIBRARIES / "libanyshape.so"], text=True
    )
    names = {line.split()[-1].split("@")[0] for line in listing.splitlines()}
    assert "pthread_create" in names and not names & {"fork", "vfork", "_Fork", "clone", "system", "popen"}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_another_thread_loads_can_run(ramp, tmp_path):
    warm, ones = anyshape.Session(ramp), np.ones((1, 1, 9), "f4")
    warm(ones)
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        large (float[1, 512, frames] x) => (float[1, 512, n] y) { y = Conv(x, w) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((512, 512, 9), "f4"), "w"))
    onnx.save(model, tmp_path / "large.onnx")
    large, stop = anyshape.Network(tmp_path / "large.onnx"), threading.Event()

    def load():
        while not stop.is_set():
            anyshape.Session(large, device="cpu")

    thread = threading.Thread(target=load)
    thread.start()
    statuses = []
    while len(statuses) < 16 and not any(statuses):
        child = os.fork()
        if not child:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            try:
                os._exit(int(warm(ones).max() != 6))
            finally:
                os._exit(2)
        statuses.append(os.waitpid(child, 0)[1])
    stop.set()
    thread.join()
    assert statuses == [0] * 16


CHOOSE = "from anyshape._handles import device_name; print(device_name('auto'))"


def test_auto_warns_of_a_gpu_that_it_cannot_use(run_emulated):
    done = run_emulated(CHOOSE, ANYSHAPE_EMULATED_ARCH="121")
    assert (
        done.stdout == "cpu\n" and "RuntimeWarning" in done.stderr and "does not know sm_121" in done.stderr
    )
    done = run_emulated(CHOOSE, ANYSHAPE_EMULATED_ARCH="")
    assert (done.stdout, done.stderr) == ("cpu\n", "")


def test_nvrtc_is_found_in_a_wheel_anywhere_on_the_path(run_emulated, tmp_path):
    wheel = tmp_path / "nvidia/cuda_nvrtc/lib"
    wheel.mkdir(parents=True)
    shutil.copy(LIBRARIES / "libanyshape_stub_nvrtc.so", wheel / "libnvrtc.so.12")
    settings = {
        "ANYSHAPE_NVRTC": "",
        "ANYSHAPE_EMULATED_DRIVER": "12040",
        "PYTHONPATH": f"{PACKAGES}:{tmp_path}",
    }
    assert run_emulated(CHOOSE, **settings).stdout == "cuda:0\n"
