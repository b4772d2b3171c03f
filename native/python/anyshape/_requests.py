"""The queue between a Batcher's callers and its thread. It knows nothing of what a request asks for."""

import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

from ._library import Error


class Job(Protocol):
    """What is done with requests. Those of one job can share a call."""

    def run(self, payloads: Sequence[Any]) -> Sequence[Any]:
        """A finished result or an Error for each. If it raises, it is called again with parts of them."""


@dataclass(eq=False, slots=True)
class Request:
    job: Job
    payload: Any
    size: int
    sequence: object = None  # requests of one sequence run in order, one in a batch
    future: "Future[Any]" = field(default_factory=Future)
    arrival_s: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Limits:
    items: int
    total_size: float
    wait_s: float
    queue: int


def closed_error() -> Error:
    return Error("invalid_argument", "batcher", "the batcher is closed")


class RequestQueue:
    """Holds up to `limits.queue` accepted requests. Behind them, in order, are those of waiting callers."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._lock = threading.RLock()
        self._has_work = threading.Condition(self._lock)
        self._accepted: OrderedDict[Future[Any], Request] = OrderedDict()
        self._accepted_size = 0
        self._held_back: OrderedDict[Future[Any], tuple[Request, threading.Event]] = OrderedDict()
        self._is_closed = False

    def check_open(self) -> None:
        if self._is_closed:
            raise closed_error()

    def put(self, request: Request, may_wait: bool) -> threading.Event | None:
        """If the queue is full, gives an event that is set once the request is accepted or has failed."""
        request.future.add_done_callback(self._remove_if_cancelled)
        with self._lock:
            self.check_open()
            if len(self._accepted) < self._limits.queue:
                self._accept(request)
                return None
            if not may_wait:
                fault = f"the batcher's queue is full: max_queue is {self._limits.queue}"
                raise Error("limit_exceeded", "max_queue", fault)
            admitted = threading.Event()
            self._held_back[request.future] = request, admitted
            return admitted

    def _accept(self, request: Request) -> None:
        self._accepted[request.future] = request
        self._accepted_size += request.size
        if len(self._accepted) == 1 or self._is_batch_full():
            self._has_work.notify()

    def _is_batch_full(self) -> bool:
        limits = self._limits
        return (
            len(self._accepted) >= min(limits.items, limits.queue) or self._accepted_size >= limits.total_size
        )

    def _remove(self, requests: list[Request]) -> None:
        for request in requests:
            del self._accepted[request.future]
            self._accepted_size -= request.size
        while self._held_back and len(self._accepted) < self._limits.queue:
            _, (request, admitted) = self._held_back.popitem(last=False)
            self._accept(request)
            admitted.set()

    def _remove_if_cancelled(self, future: "Future[Any]") -> None:
        if not future.cancelled():
            return
        with self._lock:
            if future in self._held_back:
                self._held_back.pop(future)[1].set()
            elif future in self._accepted:
                self._remove([self._accepted[future]])
            else:
                return
        future.set_running_or_notify_cancel()  # which wakes concurrent.futures.wait

    def _wait_for_batch(self) -> None:
        while not self._is_closed and not self._is_batch_full():
            left_s = None
            if self._accepted:
                left_s = (
                    next(iter(self._accepted.values())).arrival_s + self._limits.wait_s - time.monotonic()
                )
                if left_s <= 0:
                    return
            self._has_work.wait(left_s)

    def _oldest_that_fit(self) -> list[Request]:
        """The oldest request always does, so one that passes the total size runs alone."""
        batch: list[Request] = []
        total_size = 0
        sequences = set()
        for request in self._accepted.values():
            if (batch and request.job is not batch[0].job) or request.sequence in sequences:
                continue
            if request.sequence is not None:
                sequences.add(request.sequence)
            total_size += request.size
            if batch and (len(batch) == self._limits.items or total_size > self._limits.total_size):
                break
            batch.append(request)
        return batch

    def take(self) -> list[Request]:
        """Waits for the next batch, whose futures can no longer be cancelled. It is empty only at the end."""
        with self._lock:
            while True:
                self._wait_for_batch()
                if not self._accepted:
                    return []
                batch = self._oldest_that_fit()
                self._remove(batch)
                if batch := [request for request in batch if request.future.set_running_or_notify_cancel()]:
                    return batch

    def close(self) -> None:
        """What was accepted can still be taken."""
        with self._lock:
            self._is_closed = True
            held_back, self._held_back = self._held_back, OrderedDict()
            self._has_work.notify()
        for request, admitted in held_back.values():
            if request.future.set_running_or_notify_cancel():
                request.future.set_exception(closed_error())
            admitted.set()
