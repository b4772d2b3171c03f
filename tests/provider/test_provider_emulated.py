"""The tests of calls and partitions once more, in a process whose GPU is the emulator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FILES = [Path(__file__).with_name(f"test_provider_{name}.py") for name in ("calls", "partitions")]
SOME = "files_types and float-f16 or depend_on_data or bad_index or path_around"


@pytest.mark.parametrize("chosen", [SOME, pytest.param("", marks=pytest.mark.long)], ids=["some", "all"])
def test_on_the_emulator(chosen, emulator_settings):
    libraries = Path(os.environ["ANYSHAPE_LIBRARY"]).resolve().parent
    settings = emulator_settings | {
        "ANYSHAPE_CACHE": str(libraries.parent / "kernel-cache"),
        "ANYSHAPE_TEST_DEVICE": "cuda",
    }
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *FILES, "-k", chosen]
    subprocess.run(command, env=os.environ | settings, check=True, timeout=900)
