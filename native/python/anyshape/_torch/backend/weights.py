"""Notices that weights have changed, without reading them at every call.

A tensor's version does not tell: writes through `.data` and batch norm's updates of its statistics leave it
as it is. So each storage is hashed, and marked copy-on-write with no second owner. Whatever then asks PyTorch
for a writable pointer takes the mark off, which copies nothing, and the storage is hashed again.

Memory that PyTorch does not own, or has shown to NumPy, can change unmarked. It is compared with a copy.
"""

import hashlib
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .list_writes import watch_list_writes
from .replays import latest_replay, watch_replays

Places = tuple[int, ...]
Contents = tuple[bytes, ...]

_C: Any = torch._C
_is_marked: Callable[[Tensor], bool] = _C._is_cow_tensor
_storage_id: Callable[[Tensor], int] = _C._storage_id
_offset: Callable[[Tensor], int] = _C.TensorBase.storage_offset

_lock = threading.Lock()
# These are by storage, and are shared by all graphs, as one graph's mark would hide a write from another.
_digests: dict[int, bytes] = {}
_copies: dict[int, tuple[Tensor, bytes]] = {}
_hashed_after: dict[int, object] = {}  # the latest replay of a CUDA graph by then
_followed: set[int] = set()


def places_of(weights: Sequence[Tensor]) -> Places:
    """It tells sets of weights apart for as long as their storages live."""
    return (*map(_storage_id, weights), *map(_offset, weights))


def _forget(key: int) -> None:
    _digests.pop(key, None)
    _copies.pop(key, None)
    _hashed_after.pop(key, None)
    _followed.discard(key)


def when_freed(weight: Tensor, callback: Callable[..., object], *arguments: object) -> Any:
    """Gives a finalizer of the weight's storage."""
    finalizer: Any = weakref.finalize(weight.untyped_storage(), callback, *arguments)
    finalizer.atexit = False
    return finalizer


def _words(storage: torch.UntypedStorage) -> Tensor:
    dtype = torch.uint8 if storage.nbytes() % 8 else torch.int64
    return torch.empty(0, dtype=dtype, device=storage.device).set_(storage)


def _mark(words: Tensor) -> bool:
    if not words.untyped_storage().resizable():
        return False
    if words.is_cuda:
        watch_list_writes()
        watch_replays()
    try:
        torch._lazy_clone(words)
    except RuntimeError:
        return False
    return True


def _digest(copy: Tensor) -> bytes:
    return hashlib.sha256(copy.cpu().numpy()).digest()


def _read(weight: Tensor) -> bytes:
    key = _storage_id(weight)
    replay = latest_replay()
    if _is_marked(weight) and key in _digests and (not weight.is_cuda or _hashed_after[key] is replay):
        return _digests[key]
    _hashed_after[key] = replay
    if key not in _followed:
        _followed.add(key)
        when_freed(weight, _forget, key)
    _digests.pop(key, None)  # before the mark, which tells other threads that the digest holds
    words = _words(weight.untyped_storage())
    if key not in _copies and _mark(words):
        _digests[key] = _digest(words.to("cpu", copy=True))
        return _digests[key]
    if key not in _copies or not torch.equal(words, _copies[key][0]):
        copy = words.clone()
        _copies[key] = copy, _digest(copy)
    return _copies[key][1]


def known_contents(weights: Sequence[Tensor], places: Places) -> Contents | None:
    """None if it would have to read any of them. It misses what replays write: see replays.py."""
    try:
        return (
            (*map(_digests.__getitem__, places[: len(weights)]),) if all(map(_is_marked, weights)) else None
        )
    except KeyError:
        return None


def read_contents(weights: Sequence[Tensor]) -> Contents:
    with _lock:
        return tuple(map(_read, weights))
