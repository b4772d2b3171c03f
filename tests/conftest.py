import os
from pathlib import Path

import pytest


@pytest.fixture
def emulator_settings():
    """The environment in which a new process has the emulator beside $ANYSHAPE_LIBRARY as its GPU."""
    emulator = Path(os.environ["ANYSHAPE_LIBRARY"]).resolve().with_name("libanyshape_emulator.so")
    if not emulator.exists():
        pytest.skip("this build has no CUDA emulator")
    return {"ANYSHAPE_CUDA_DRIVER": str(emulator), "ANYSHAPE_NVRTC": str(emulator)}
