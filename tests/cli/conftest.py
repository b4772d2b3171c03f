import pytest
from commands import ROOT

EMULATOR = ROOT / "build/lib/libanyshape_emulator.so"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def emulated(monkeypatch, tmp_path):
    if not EMULATOR.exists():
        pytest.skip("this build has no CUDA emulator")
    monkeypatch.setenv("ANYSHAPE_CUDA_DRIVER", str(EMULATOR))
    monkeypatch.setenv("ANYSHAPE_NVRTC", str(EMULATOR))
    monkeypatch.setenv("ANYSHAPE_CACHE", str(tmp_path / "cache"))
