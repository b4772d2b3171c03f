"""Gathering the single items of many callers into ragged batches."""

import atexit
import contextlib
import functools
import math
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Literal

from ._arrays import Library, SideStream, library_of
from ._handles import Shape
from ._items import Items, in_order
from ._lanes import check_device
from ._library import ITEM_COUNT, MAX_ITEMS, TOTAL_SIZE, Error, without_item
from ._requests import Job, Limits, Request, RequestQueue, closed_error
from ._runner import Runner
from ._session import Session
from ._steering import Elements
from ._streams import Push, Stream, Streaming, as_push_of, run_pushes

_DEFAULT_MAX_ITEMS = 32
_REMEMBERED_SIZES = 4096


class _Lane:
    """A runner of one batcher alone, so that a bad index which the GPU reports late is from its batch."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._lanes = session._lanes
        self._runner: Runner | None = None
        self._is_released = False
        self._lock = threading.Lock()

    def runner(self, device: str) -> Runner:
        with self._lock:
            check_device(device, self._runner.device if self._runner else self.session.device)
            if self._is_released:
                raise closed_error()
            self._runner = self._runner or self._lanes.reserve(device)
            self.session.device = device
            return self._runner

    def size_of(self, device: str, shapes: tuple[Shape, ...], elements: Elements) -> int:
        """The product of an item's lengths. It raises if the item does not fit the session."""
        axes = self.runner(device).find_axes(shapes, elements)
        steering_axes = {axis for axis, _ in elements}
        return math.prod(max(length, 1) for axis, length in enumerate(axes) if axis not in steering_axes)

    def release(self) -> None:
        with self._lock:
            runner, self._runner, self._is_released = self._runner, None, True
        if runner:
            self._lanes.release(runner)


class _Calls:
    """The job of running single items of one array library."""

    def __init__(self, lane: _Lane) -> None:
        self._lane = lane

    def run(self, payloads: Sequence[tuple[Items, SideStream | None]]) -> Sequence[Any]:
        for _, stream in payloads:
            if stream:
                stream.wait()
        items = Items.join([item for item, _ in payloads])
        runner = self._lane.runner(items.device)
        try:
            # A view would keep, and when pickled carry along, the results of other callers.
            results = self._lane.session._run_items(runner, items, None, shares_memory=False)
        finally:
            runner.finish()
        return [
            stream.hand_over(y) if stream else y for y, (_, stream) in zip(results, payloads, strict=True)
        ]


def _settle(setter: Callable[[Any], None], value: Any) -> None:
    """A future's callbacks run here. Even one that exits must not leave other callers waiting."""
    with contextlib.suppress(SystemExit, KeyboardInterrupt):
        setter(value)


class _Pushes:
    """The job of advancing streams along one axis."""

    def run(self, payloads: Sequence[tuple[Push, SideStream | None]]) -> Sequence[Any]:
        for _, stream in payloads:
            if stream:
                stream.wait()
        results = run_pushes([push for push, _ in payloads], names_items=True)
        try:
            payloads[0][0].state.runner.finish()
        except Error as failure:  # the streams have moved, so these pushes must not run again
            return [failure] * len(payloads)
        return [
            stream.hand_over(y) if stream else y for y, (_, stream) in zip(results, payloads, strict=True)
        ]


def _run(batch: list[Request]) -> None:
    """Settles every future. If the batch fails, its parts run again until the guilty requests are alone."""
    parts = [batch]
    while parts:
        part = parts.pop()
        try:
            results = part[0].job.run([request.payload for request in part])
        except Exception as failure:
            suspect = failure.item if isinstance(failure, Error) else None
            if len(part) == 1:
                _settle(part[0].future.set_exception, without_item(failure))
            elif suspect is not None:  # it may only have come after another's bad index
                parts += [part[:suspect] + part[suspect + 1 :], [part[suspect]]]
            else:
                parts += [part[len(part) // 2 :], part[: len(part) // 2]]
        else:
            for request, result in zip(part, results, strict=True):
                future = request.future
                _settle(future.set_exception if isinstance(result, Error) else future.set_result, result)


def _serve(queue: RequestQueue, at_end: Callable[[], None]) -> None:
    try:
        while batch := queue.take():
            _run(batch)
            del batch  # or its arrays would stay while the queue is idle
    finally:
        queue.close()
        at_end()
        del _queues[threading.current_thread()]


_queues: dict[threading.Thread, RequestQueue] = {}
os.register_at_fork(after_in_child=_queues.clear)


@atexit.register
def _close_all() -> None:
    for thread, queue in list(_queues.items()):
        queue.close()
        thread.join()


def _count(name: str, value: int, most: float = math.inf) -> int:
    if not hasattr(value, "__index__") or not 1 <= value <= most:
        allowed = "1 or more" if most == math.inf else f"from 1 to {most}"
        raise Error("invalid_argument", name, f"{name} is {value!r}; it must be an integer, {allowed}")
    return int(value)


def _limits(session: Session, items: int | None, total_size: int | None, wait_s: float, queue: int) -> Limits:
    ranges = session.plan.ranges if session.plan and ITEM_COUNT not in session.network.axes else {}
    if ITEM_COUNT in ranges:
        items = ranges[ITEM_COUNT][1] if items is None else items
        total_size = ranges[TOTAL_SIZE][1] if total_size is None else total_size
    if not 0 <= wait_s <= threading.TIMEOUT_MAX:
        raise Error("invalid_argument", "max_wait_s", f"max_wait_s is {wait_s}; it must be finite, 0 or more")
    return Limits(
        _DEFAULT_MAX_ITEMS if items is None else _count("max_items", items, MAX_ITEMS),
        math.inf if total_size is None else _count("max_total_size", total_size),
        wait_s,
        _count("max_queue", queue),
    )


def _when_admitted(future: "Future[Any]", admitted: threading.Event | None) -> "Future[Any]":
    if admitted:
        try:
            admitted.wait()
        except BaseException:
            future.cancel()
            raise
    return future


class Batcher:
    """Runs the single items that threads and asyncio tasks submit as ragged batches, on a thread of its own.

    A batch is whatever is waiting, oldest first, up to `max_items` and `max_total_size`. These are those of
    the session's plan for batches, else 32 and no limit. With `max_wait_s`, the oldest item waits so long for
    the batch to fill. Once `max_queue` items are waiting, further callers wait for room, or with
    `when_full="refuse"` get an Error.
    """

    def __init__(
        self,
        session: Session,
        *,
        max_items: int | None = None,
        max_total_size: int | None = None,
        max_wait_s: float = 0,
        max_queue: int = 1024,
        when_full: Literal["wait", "refuse"] = "wait",
    ) -> None:
        if when_full not in ("wait", "refuse"):
            raise Error(
                "invalid_argument", "when_full", f'when_full is {when_full!r}; use "wait" or "refuse"'
            )
        self.session = session
        self._may_wait = when_full == "wait"
        self._queue = RequestQueue(_limits(session, max_items, max_total_size, max_wait_s, max_queue))
        self._lane = _Lane(session)
        self._size_of = functools.lru_cache(_REMEMBERED_SIZES)(self._lane.size_of)
        self._jobs: dict[Library | Streaming, Job] = {}
        self._process = os.getpid()
        if session.device:
            self._lane.runner(session.device)
        # The thread does not refer to the batcher, so one that is dropped closes.
        self._thread = threading.Thread(
            target=_serve, args=(self._queue, self._lane.release), name="anyshape-batcher", daemon=True
        )
        _queues[self._thread] = self._queue
        self._thread.start()
        weakref.finalize(self, self._queue.close)

    def submit(self, *inputs: Any, **named_inputs: Any) -> "Future[Any]":
        """Takes the inputs of one call, and gives a future of its finished result, or of its Error.

        The inputs must not change until the future is done. It can be cancelled until its batch starts.
        """
        return _when_admitted(*self._offer(self._call_request, inputs, named_inputs))

    def push(self, stream: Stream, chunk: Any, ends: bool = False) -> "Future[Any]":
        """`submit` for a push, as `Session.push_many` takes it. The pushes of one stream run in order."""
        return _when_admitted(*self._offer(self._push_request, (stream, chunk, ends)))

    async def run_push(self, stream: Stream, chunk: Any, ends: bool = False) -> Any:
        """`push` for asyncio."""
        import asyncio

        return await asyncio.wrap_future(self._offer(self._push_request, (stream, chunk, ends))[0])

    async def run(self, *inputs: Any, **named_inputs: Any) -> Any:
        """`submit` for asyncio: it gives the result, and does not block the loop if the queue is full."""
        import asyncio

        return await asyncio.wrap_future(self._offer(self._call_request, inputs, named_inputs)[0])

    def close(self) -> None:
        """Refuses further items, and waits until those that were accepted are done."""
        if os.getpid() == self._process:
            self._queue.close()
            if threading.current_thread() is not self._thread:
                self._thread.join()

    def __enter__(self) -> "Batcher":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> "Batcher":
        return self

    async def __aexit__(self, *_: object) -> None:
        import asyncio

        await asyncio.to_thread(self.close)

    def _offer(
        self, make: Callable[..., Request], *arguments: Any
    ) -> "tuple[Future[Any], threading.Event | None]":
        """A fault of the request goes to its future. One of the batcher is raised."""
        if os.getpid() != self._process:
            raise Error("unsupported", "batcher", "a batcher's thread does not survive a fork; make one here")
        self._queue.check_open()
        try:
            request = make(*arguments)
        except Error as error:
            failed: Future[Any] = Future()
            failed.set_exception(without_item(error))
            return failed, None
        # A future's callback runs on the batcher's thread, which must not wait for itself.
        may_wait = self._may_wait and threading.current_thread() is not self._thread
        return request.future, self._queue.put(request, may_wait)

    def _call_request(self, inputs: Sequence[Any], named: dict[str, Any]) -> Request:
        steering = self.session._steering
        item = Items(steering, [in_order(steering.ports, inputs, named) if named else inputs])
        size = self._size_of(item.device, tuple(item.shapes), item.elements[0] if item.elements else ())
        job = self._jobs.get(item.library) or self._jobs.setdefault(item.library, _Calls(self._lane))
        return Request(job, (item, item.library.side_stream(item.first)), size)

    def _push_request(self, entry: tuple[Stream, Any, bool]) -> Request:
        push = as_push_of(entry, [*self.session._streamings.values()])
        streaming = push.stream._streaming
        size, side_stream = 1, None
        if push.inputs:
            axes = streaming.find_axes(tuple(array.shape for array in push.inputs))
            size = math.prod(max(length, 1) for length in axes)
            library = library_of(type(push.inputs[0]))
            side_stream = library.side_stream(push.inputs[0]) if library else None
        return Request(self._jobs.setdefault(streaming, _Pushes()), (push, side_stream), size, push.stream)
