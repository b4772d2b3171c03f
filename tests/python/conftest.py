"""The package is taken from native/python, and the library from $ANYSHAPE_LIBRARY or else build/lib.

Tests run on the CPU, and on CUDA where PyTorch has it; ANYSHAPE_TEST_DEVICE picks one of the two.
"""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import onnx.parser
import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("ANYSHAPE_LIBRARY", str(ROOT / "build/lib/libanyshape.so"))
CHOSEN = os.environ.get("ANYSHAPE_TEST_DEVICE")


def usable(device):
    if device == "cuda" and not torch.cuda.is_available():
        if os.environ.get("ANYSHAPE_REQUIRE_GPU"):
            pytest.fail("PyTorch has no GPU")
        pytest.skip("PyTorch has no GPU")
    if CHOSEN not in (None, device):
        pytest.skip(f"only {CHOSEN} was asked for")
    return device


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return usable(request.param)


@pytest.fixture
def cuda():
    return usable("cuda")


@pytest.fixture(autouse=True)
def exact_and_seeded():
    torch.manual_seed(0)
    with torch.backends.cudnn.flags(enabled=False, allow_tf32=False):
        yield


@pytest.fixture
def run_emulated(tmp_path, emulator_settings):
    """Runs a program in a process of its own, whose GPU is the emulator."""
    libraries = Path(os.environ["ANYSHAPE_LIBRARY"]).resolve().parent
    usual = emulator_settings | {
        "ANYSHAPE_CACHE": tmp_path / "cache",
        "ANYSHAPE_LIBRARY": libraries / "libanyshape.so",
        "PYTHONPATH": Path(importlib.util.find_spec("anyshape").origin).parents[1],
    }

    def run(program, *arguments, **settings):
        command, environment = [sys.executable, "-c", program, *arguments], os.environ | usual | settings
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def onnx_file(tmp_path):
    """Saves a graph that is given in ONNX's text form."""

    def save(graph, name="model.onnx"):
        onnx.save(
            onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}'), tmp_path / name
        )
        return tmp_path / name

    return save


@pytest.fixture
def ramp(onnx_file):
    """y[i] = x[i] + 2 x[i + 1] + 3 x[i + 2]."""
    return onnx_file("""ramp (float[1, 1, frames] x) => (float[1, 1, n] y)
                        <float[1, 1, 3] w = {1, 2, 3}> { y = Conv(x, w) }""")


@pytest.fixture
def two_by_two(onnx_file):
    return onnx_file(
        """pair (float[rows, 4] a, float[rows, 4] b) => (float[rows, 4] sum, float[4, rows] product) {
               sum = Add(a, b)
               straight = Mul(a, b)
               product = Transpose(straight)
           }""",
        "pair.onnx",
    )
