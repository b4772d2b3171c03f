"""The Batcher: what shares a batch, what fails, and what waits."""

import asyncio
import contextlib
import gc
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
import torch

import anyshape
from anyshape._handles import untuned_plan
from anyshape._runner import Runner

PATIENCE_S = 60


def signal(length, device="cpu"):
    return torch.randn(1, 1, length, device=device)


def assert_right(future, x):
    wanted = x[..., :-2] + 2 * x[..., 1:-1] + 3 * x[..., 2:]
    torch.testing.assert_close(future.result(PATIENCE_S) if hasattr(future, "result") else future, wanted)


class Batches(list):
    """The last length of each item of each batch. Batches wait while `gate` is clear."""

    def __init__(self):
        self.gate, self.is_reached = threading.Event(), threading.Event()
        self.gate.set()

    @contextlib.contextmanager
    def held(self, batcher, item):
        """Keeps the batcher busy with one item, so that others queue up."""
        self.gate.clear()
        self.is_reached.clear()
        future = batcher.submit(item)
        try:
            assert self.is_reached.wait(PATIENCE_S)
            self.clear()
            yield future
        finally:
            self.gate.set()


@pytest.fixture
def batches(monkeypatch):
    seen, run_many = Batches(), Runner.run_many

    def watched(runner, items, *rest):
        seen.append([shape[-1] for shape in items.shapes])
        seen.is_reached.set()
        assert seen.gate.wait(PATIENCE_S)
        run_many(runner, items, *rest)

    monkeypatch.setattr(Runner, "run_many", watched)
    return seen


def test_threads_get_their_own_results(ramp, device):
    session, items = anyshape.Session(ramp), [signal(3 + i % 40, device) for i in range(300)]
    with anyshape.Batcher(session, max_queue=5) as batcher, ThreadPoolExecutor(8) as threads:
        for x, future in zip(items, threads.map(batcher.submit, items), strict=True):
            assert_right(future, x)
            assert_right(session(x), x)
    assert session.stats().calls == 600


def test_a_batch_is_what_waits_up_to_the_plans_limits(ramp, batches):
    network = anyshape.Network(ramp)
    plan = untuned_plan(network, {"frames": (3, 30), "item_count": (1, 3), "total_size": (1, 30)}, {})
    items = [signal(length) for length in (3, 4, 5, 6, 20, 7, 50, 8)]
    with anyshape.Batcher(anyshape.Session(network, plan)) as batcher, batches.held(batcher, signal(9)):
        futures = [*map(batcher.submit, items)]
    assert batches == [[3, 4, 5], [6, 20], [7], [50], [8]]
    for future, x in zip(futures, items, strict=True):
        assert_right(future, x)


def test_the_longest_wait_ends_with_a_full_batch_or_its_time_or_closing(ramp, batches):
    session = anyshape.Session(ramp)
    with anyshape.Batcher(session, max_items=3, max_wait_s=1000) as batcher:
        futures = [batcher.submit(signal(length)) for length in (3, 4, 5, 6)]
        assert not wait(futures[:3], PATIENCE_S).not_done and not futures[3].done()
    with anyshape.Batcher(session, max_wait_s=0.01) as batcher:
        batcher.submit(signal(7)).result(PATIENCE_S)
    assert batches == [[3, 4, 5], [6], [7]]


@pytest.fixture
def lookup(onnx_file):
    return onnx_file("g (int64[n] i) => (float[n] y) <float[3] t = {10, 20, 30}> { y = Gather(t, i) }")


def test_a_bad_item_fails_alone(lookup, device, batches):
    indices = [[0, 1], [2], [1, 3, 1], [0], [[1]], [2, 2], [-4], [1]]
    items = [torch.tensor(i, device=device) for i in indices]
    with anyshape.Batcher(anyshape.Session(lookup)) as batcher, batches.held(batcher, items[0]):
        futures = [*map(batcher.submit, items)]
        assert batcher.submit(items[0].float()).exception().code == "wrong_type"
    for place, (future, item) in enumerate(zip(futures, items, strict=True)):
        if place in (2, 4, 6):
            assert ("has 2 dimensions" if place == 4 else "is out of range") in str(future.exception())
            assert future.exception().item is None
        else:
            assert torch.equal(future.result(), 10.0 * (item + 1))


# The emulated GPU's memory is the host's, so NumPy's arrays can stand for a GPU's.
LATE_REPORT = """
import sys, numpy, anyshape
anyshape._arrays.NumPy.device = lambda self, array: "cuda:0"
session = anyshape.Session(sys.argv[1])
session(numpy.array([7]))
with anyshape.Batcher(session, max_items=5, max_wait_s=1000) as batcher:
    futures = [batcher.submit(numpy.array(i)) for i in ([0, 1], [2], [1, 3, 1], [0], [-4])]
for future in futures:
    print(future.exception() or future.result())
try:
    session(numpy.array([0]))
except anyshape.Error as error:
    print(error)
"""


def test_a_gpus_late_report_fails_only_the_guilty_items_and_spares_other_callers(run_emulated, lookup):
    lines = run_emulated(LATE_REPORT, lookup).stdout.splitlines()
    bad = "y: an index of Gather is out of range"
    assert lines[:5] == ["[10. 20.]", "[30.]", bad, "[10.]", bad] and "in an earlier call" in lines[5]


def test_a_full_queue_refuses_and_cancelling_makes_room(ramp, batches):
    batcher = anyshape.Batcher(anyshape.Session(ramp), max_queue=2, when_full="refuse")
    with batcher, batches.held(batcher, signal(9)) as running:
        first, _ = batcher.submit(signal(3)), batcher.submit(signal(4))
        with pytest.raises(anyshape.Error, match="queue is full"):
            batcher.submit(signal(5))
        assert first.cancel() and not running.cancel() and wait([first], 0).done
        batcher.submit(signal(6))
    assert batches == [[4, 6]]


def test_a_full_queue_holds_a_thread_back(ramp, batches):
    with anyshape.Batcher(anyshape.Session(ramp), max_queue=1) as batcher, ThreadPoolExecutor(1) as threads:
        with batches.held(batcher, signal(9)):
            batcher.submit(signal(3))
            submitting = threads.submit(batcher.submit, x := signal(4))
            assert wait([submitting], 0.05).not_done
        assert_right(submitting.result(PATIENCE_S), x)


def test_tasks_wait_without_blocking_the_loop_and_can_be_cancelled(ramp, batches):
    items = [signal(length) for length in range(3, 9)]

    async def serve():
        async with anyshape.Batcher(anyshape.Session(ramp), max_queue=2) as batcher:
            with batches.held(batcher, signal(9)):
                tasks = [asyncio.create_task(batcher.run(x=x)) for x in items]
                await asyncio.sleep(0)
                tasks[0].cancel(), tasks[4].cancel()
                await asyncio.wait([tasks[0], tasks[4]])
            return await asyncio.gather(*tasks, return_exceptions=True)

    results = asyncio.run(serve())
    assert batches == [[4, 5], [6, 8]]
    for place in 1, 2, 3, 5:
        assert_right(results[place], items[place])


def test_closing_finishes_what_was_accepted_and_fails_the_rest(ramp, batches):
    batcher, x = anyshape.Batcher(anyshape.Session(ramp), max_queue=1), signal(5)

    async def close_on_a_waiting_task():
        with batches.held(batcher, x):
            accepted, waiting = batcher.submit(x), asyncio.create_task(batcher.run(x))
            await asyncio.sleep(0)
            closing = asyncio.create_task(asyncio.to_thread(batcher.close))
            with pytest.raises(anyshape.Error, match="closed"):
                await waiting
        await closing
        return accepted

    accepted = asyncio.run(close_on_a_waiting_task())
    assert accepted.done()
    assert_right(accepted, x)
    with pytest.raises(anyshape.Error, match="closed"):
        batcher.submit(x)


def test_a_result_holds_nothing_of_other_callers(ramp, batches):
    secret = torch.full((1, 1, 9), 7.0)
    with anyshape.Batcher(anyshape.Session(ramp)) as batcher, batches.held(batcher, secret):
        futures = [*map(batcher.submit, (signal(5), np.ones((1, 1, 4), "f4"), secret))]
    assert batches == [[5, 9], [4]] and futures[1].result().tolist() == [[[6, 6]]]
    assert futures[2].result().numpy().tobytes() not in pickle.dumps(futures[0].result())


def test_a_dropped_batcher_finishes_and_its_thread_ends(ramp):
    batcher, x = anyshape.Batcher(anyshape.Session(ramp), max_wait_s=1000), signal(5)
    future, thread = batcher.submit(x), batcher._thread
    del batcher
    gc.collect()
    assert_right(future, x)
    thread.join(PATIENCE_S)
    assert not thread.is_alive()


def test_a_trace_has_the_batchers_items(ramp, tmp_path):
    session = anyshape.Session(ramp, max_trace_rows=3)
    session(signal(5))
    with anyshape.Batcher(session) as batcher:
        wait([batcher.submit(signal(length)) for length in (6, 7, 8)])
    session.save_trace(tmp_path / "trace.csv")
    assert (tmp_path / "trace.csv").read_text().split() == ['"frames"', "5", "6", "7"]


def test_inputs_from_a_side_stream_are_awaited(ramp, cuda):
    late = signal(40, cuda)
    x = torch.zeros_like(late)
    with anyshape.Batcher(anyshape.Session(ramp)) as batcher:
        batcher.submit(x).result()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            assert_right(batcher.submit(x.copy_(late)), late)


@pytest.mark.parametrize(
    "options",
    [
        {"max_items": 1025},
        {"max_total_size": 0},
        {"max_wait_s": -1},
        {"max_queue": 1.5},
        {"when_full": "drop"},
    ],
)
def test_bad_options(ramp, options):
    with pytest.raises(anyshape.Error, match=next(iter(options))):
        anyshape.Batcher(anyshape.Session(ramp), **options)
