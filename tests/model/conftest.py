"""The library is $ANYSHAPE_LIBRARY or else that of build/lib, and it verifies its IR after every pass."""

import os
from pathlib import Path

os.environ.setdefault(
    "ANYSHAPE_LIBRARY", str(Path(__file__).resolve().parents[2] / "build/lib/libanyshape.so")
)
os.environ["ANYSHAPE_VERIFY"] = "1"
