"""A module as it was when it was compiled, for the variants that are traced later."""

import copy
from collections.abc import Callable, Iterator

from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from .._library import Error


def _tensors(module: nn.Module) -> Iterator[Tensor]:
    for part in module.modules():
        yield from (leaf for leaf in tree_leaves(vars(part)) if isinstance(leaf, Tensor))


def _copies(module: nn.Module, move: Callable[[Tensor], Tensor]) -> dict[int, Tensor]:
    def moved(x: Tensor) -> Tensor:
        return nn.Parameter(move(x), requires_grad=False) if isinstance(x, nn.Parameter) else move(x)

    return {key: moved(x) for key, x in {id(x): x for x in _tensors(module)}.items()}


class Snapshot:
    """Its tensors lie on the host. `copies` finds them by the `id` of the module's, while those are alive."""

    def __init__(self, module: nn.Module) -> None:
        self.copies = _copies(module, lambda x: x.detach().to("cpu", copy=True))
        self._devices = {id(self.copies[id(x)]): x.device for x in _tensors(module)}
        self._module: nn.Module | None = None
        self._failure = ""
        try:
            self._module = copy.deepcopy(module, dict(self.copies))
        except Exception as error:  # whatever the module holds may refuse in its own way
            self._failure = str(error)

    def restore(self) -> tuple[nn.Module, dict[int, Tensor]]:
        """A module on the original's devices, and its tensors on the host, by their `id`."""
        if self._module is None:
            raise Error("unsupported", "module", f"the module could not be copied: {self._failure}")
        placed = _copies(self._module, lambda x: x.detach().to(self._devices.get(id(x), x.device)))
        return copy.deepcopy(self._module, dict(placed)), {
            id(placed[id(x)]): x for x in _tensors(self._module)
        }
