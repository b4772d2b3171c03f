"""Runs models through the built `anyshape run`, or through the Python package.

ANYSHAPE_BIN names the folder of the program, and ANYSHAPE_TEST_DEVICE is cpu or cuda.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx

import anyshape

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ANYSHAPE_BIN", ROOT / "build/bin")) / "anyshape"
DEVICE = os.environ.get("ANYSHAPE_TEST_DEVICE", "cpu")


def run(model, inputs, outputs, *flags):
    """Arrays go through the model's folder."""
    folder = model.parent
    command = [PROGRAM, "run", model, "--device", DEVICE, *flags]
    for index, (name, array) in enumerate(inputs.items()):
        np.save(folder / f"in{index}.npy", array)
        command += ["--input", f"{name}={folder}/in{index}.npy"]
    for index, name in enumerate(outputs):
        command += ["--output", f"{name}={folder}/out{index}.npy"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return [np.load(folder / f"out{index}.npy") for index in range(len(outputs))]


def load(model, folder, precision="f32"):
    """Gives a function from input arrays to the list of outputs. On the CPU it starts no process."""
    path = folder / "model.onnx"
    onnx.save(model, path)
    network = anyshape.Network(path, precision)
    inputs, outputs = ([port.name for port in ports] for ports in (network.inputs, network.outputs))
    if DEVICE != "cpu" or precision == "bf16":
        return lambda *arrays: run(
            path, dict(zip(inputs, arrays, strict=True)), outputs, "--precision", precision
        )
    session = anyshape.Session(network, device="cpu")
    floats = np.float16 if precision == "f16" else np.float32

    def call(*arrays):
        results = session(*(x.astype(floats) if x.dtype.kind == "f" else x for x in map(np.asarray, arrays)))
        return list(results) if len(outputs) > 1 else [results]

    return call


def layers_of(model, folder):
    """A line of the IR for each layer, in f16."""
    onnx.save(model, folder / "model.onnx")
    command = [PROGRAM, "info", folder / "model.onnx", "--precision", "f16", "--ir", "reuse"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [line for line in lines if not line.startswith("rule")]


def assert_close(got, want, tolerance=1e-4):
    """Floats to within a share of the largest magnitude; integers and bools exactly, and in their type."""
    assert got.shape == want.shape
    if got.dtype.kind not in "fc" or want.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want, strict=True)
        return
    allowed = tolerance * np.abs(want[np.isfinite(want)]).max(initial=0)
    widened = got.astype(np.promote_types(got.dtype, np.float64))
    np.testing.assert_allclose(widened, want, rtol=0, atol=allowed, equal_nan=False)
