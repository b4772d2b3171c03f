"""Makes the operators that write to lists of tensors ask for writable pointers, as all others do.

On a GPU, the `_foreach` operators and the fused optimizers write through constant pointers. They would leave
on a changed weight the mark by which weights.py knows that it is unchanged.
"""

import functools
from typing import Any

import torch

_C: Any = torch._C
# Every call passes this key, also in inference mode, and only factories have a kernel there.
_KEY = "BackendSelect"
_AFTER_KEY = _C._dispatch_keyset_full_after(_C.DispatchKey.BackendSelect)


def _written_lists(schema: Any) -> list[tuple[int, str]]:
    return [
        (place, argument.name)
        for place, argument in enumerate(schema.arguments)
        if argument.is_write and argument.type == _C.ListType.ofTensors()
    ]


def _has_own_storage(tensor: torch.Tensor) -> bool:
    """A subclass that dispatches in Python, such as a fake tensor, writes by calls that come here again."""
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    return tensor.layout is torch.strided and (
        is_plain or not _C._dispatch_keys(tensor).has(_C.DispatchKey.Python)
    )


def _unmark_and_run(
    operator: Any, written: list[tuple[int, str]], keys: Any, /, *arguments: Any, **named: Any
) -> Any:
    for place, name in written:
        for tensor in named[name] if name in named else arguments[place]:
            if _has_own_storage(tensor) and _C._is_cow_tensor(tensor):
                tensor.data_ptr()
    return operator.redispatch(keys & _AFTER_KEY, *arguments, **named)


@functools.cache
def watch_list_writes() -> torch.library.Library:
    """For the rest of the process, since the cache keeps the result."""
    library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    for full_name in _C._dispatch_get_all_op_names():
        space, _, name = full_name.partition("::")
        packet, _, overload = name.partition(".")
        if space == "aten" and (written := _written_lists(_C._get_schema(f"aten::{packet}", overload))):
            operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
            kernel = functools.partial(_unmark_and_run, operator, written)
            library.impl(name, kernel, _KEY, with_keyset=True)  # type: ignore[no-untyped-call]
    return library
