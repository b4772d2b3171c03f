"""Runs models through the built `anyshape run`.

ANYSHAPE_BIN names the folder of the program, and ANYSHAPE_TEST_DEVICE is cpu or cuda.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ANYSHAPE_BIN", ROOT / "build/bin")) / "anyshape"


class Refused(Exception):
    pass


@pytest.fixture
def run(tmp_path):
    def run_model(model, inputs, outputs, *flags):
        command = [PROGRAM, "run", model, "--device", os.environ.get("ANYSHAPE_TEST_DEVICE", "cpu"), *flags]
        for index, (name, array) in enumerate(inputs.items()):
            np.save(tmp_path / f"in{index}.npy", array)
            command += ["--input", f"{name}={tmp_path}/in{index}.npy"]
        for index, name in enumerate(outputs):
            command += ["--output", f"{name}={tmp_path}/out{index}.npy"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 1), done.stderr
        if done.returncode:
            raise Refused(done.stderr)
        return [np.load(tmp_path / f"out{index}.npy") for index in range(len(outputs))]

    return run_model


def assert_close(got, want, tolerance=1e-4):
    """To within a share of the largest magnitude."""
    assert got.shape == want.shape
    np.testing.assert_allclose(
        got, want, rtol=0, atol=tolerance * np.abs(want).max(initial=0), equal_nan=False
    )
