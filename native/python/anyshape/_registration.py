"""Lets `torch.compile` find the backend in a checkout, which has no entry point. It imports no PyTorch."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_METADATA = {
    "METADATA": "Metadata-Version: 2.1\nName: anyshape-checkout\nVersion: 0\n",
    "entry_points.txt": "[torch_dynamo_backends]\nanyshape = anyshape._torch.backend:backend\n",
}


def _backend(*arguments: Any, **options: Any) -> Any:
    from ._torch.backend import backend

    return backend(*arguments, **options)


class _Finder:
    """Shows importlib.metadata the entry point that pyproject.toml gives an installed package."""

    def find_spec(self, *_: object) -> None:
        """It finds no modules."""

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        from importlib import metadata

        class Checkout(metadata.Distribution):
            def read_text(self, filename: str) -> str | None:
                return _METADATA.get(filename)

            def locate_file(self, path: Any) -> Any:
                return Path(__file__).parents[1] / path

        if getattr(context, "name", None) is None:
            yield Checkout()


def register_in_a_checkout() -> None:
    if Path(__file__).resolve().parts[-4:-2] != ("native", "python"):
        return
    registry = sys.modules.get("torch._dynamo.backends.registry")
    if registry is None:
        sys.meta_path.append(_Finder())
    elif "anyshape" not in registry.list_backends():  # PyTorch reads the entry points only once
        registry.register_backend(_backend, "anyshape")
