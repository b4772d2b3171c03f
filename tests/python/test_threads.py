"""Calls side by side on the CPU, the thread count, and giving memory back."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import anyshape
from anyshape._runner import Runner

PATIENCE_S = 60


def ones(length):
    return np.ones((1, 1, length), np.float32)


def test_a_call_does_not_wait_for_one_in_progress(ramp, monkeypatch):
    session, run = anyshape.Session(ramp), Runner.run
    has_begun, may_end = threading.Event(), threading.Event()

    def stalling(runner, axes, *rest):
        if axes == (99,):
            with runner._lock:
                has_begun.set()
                assert may_end.wait(PATIENCE_S)
        run(runner, axes, *rest)

    monkeypatch.setattr(Runner, "run", stalling)
    with ThreadPoolExecutor(1) as threads:
        long = threads.submit(session, ones(99))
        assert has_begun.wait(PATIENCE_S) and (session(ones(5)) == 6).all()
        may_end.set()
        assert (long.result() == 6).all()

    before = session.stats()
    assert anyshape.release_memory() > 0 and anyshape.release_memory() == 0
    after = session.stats()
    assert before.calls == after.calls == 2 and 0 < after.graphs < before.graphs
    assert (session(ones(7)) == 6).all()


def test_calls_side_by_side_give_the_bits_of_calls_alone(onnx_file):
    weights = ", ".join(map(str, np.random.default_rng(0).normal(size=8 * 8 * 9).round(3)))
    path = onnx_file(f"""g (float[1, 8, h, w] x) => (float[1, 8, h, w] y)
        <float[8, 8, 3, 3] k = {{{weights}}}> {{
        c = Conv<pads = [1, 1, 1, 1]>(x, k)
        y = Softmax(c)
    }}""")
    session = anyshape.Session(path, threads=3)
    items = [np.random.default_rng(n).random((1, 8, n, 2 * n), np.float32) for n in (200, 7, 31, 90)]
    wanted = [*map(session, items)]
    with ThreadPoolExecutor(4) as threads:
        for got, want in zip(threads.map(session, 20 * items), 20 * wanted, strict=True):
            np.testing.assert_array_equal(got, want)


def test_the_thread_count(ramp):
    network, before = anyshape.Network(ramp), set(os.listdir("/proc/self/task"))
    anyshape.Session(network, device="cpu", threads=5)
    assert len(set(os.listdir("/proc/self/task")) - before) == 4
    with pytest.raises(anyshape.Error, match="threads"):
        anyshape.Session(network, device="cpu", threads=-1)


def test_the_memory_of_a_session_that_is_gone_is_given_back(onnx_file):
    path = onnx_file("g (float[1, 1, n] x) => (float[1, 1, n] y) { s = Softmax(x) y = Softmax(s) }")
    session = anyshape.Session(path)
    session(ones(1 << 20))
    anyshape.release_memory()
    del session
    assert anyshape.release_memory() >= 4 << 20
