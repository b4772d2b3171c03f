"""Runs models through the built `anyshape run`.

ANYSHAPE_BIN names the folder of the program, and ANYSHAPE_TEST_DEVICE is cpu or cuda.
"""

import os
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ANYSHAPE_BIN", ROOT / "build/bin")) / "anyshape"


def run(model, inputs, outputs, *flags):
    """Arrays go through the model's folder."""
    folder = model.parent
    command = [PROGRAM, "run", model, "--device", os.environ.get("ANYSHAPE_TEST_DEVICE", "cpu"), *flags]
    for index, (name, array) in enumerate(inputs.items()):
        np.save(folder / f"in{index}.npy", array)
        command += ["--input", f"{name}={folder}/in{index}.npy"]
    for index, name in enumerate(outputs):
        command += ["--output", f"{name}={folder}/out{index}.npy"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return [np.load(folder / f"out{index}.npy") for index in range(len(outputs))]


def assert_close(got, want, tolerance=1e-4):
    """To within a share of the largest magnitude."""
    assert got.shape == want.shape
    np.testing.assert_allclose(
        got, want, rtol=0, atol=tolerance * np.abs(want).max(initial=0), equal_nan=False
    )
