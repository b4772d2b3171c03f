"""Copying and pickling what owns a handle of the C library."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import anyshape

X = np.ones((1, 1, 9), "f4")


def tuned(model):
    return anyshape.tune(model, {"frames": (8, 16)}, device="cpu", progress=False)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_its_handle_alive(ramp, duplicate):
    originals = [anyshape.Network(ramp), tuned(ramp)]
    network, plan = map(duplicate, originals)
    owners = [*map(weakref.ref, originals)]
    originals.clear()
    gc.collect()
    assert all(owner() for owner in owners)
    assert (anyshape.Session(network, plan)(X) == 6).all()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_session_is_its_own(ramp, duplicate):
    original = anyshape.Session(ramp, tuned(ramp))
    original(X)
    twin = duplicate(original)
    del original
    gc.collect()
    assert (twin(X) == 6).all()
    assert (twin.stats().calls, twin.stats().unplanned_calls) == (1, 0)


def test_a_plan_is_pickled_whole(ramp, tmp_path):
    plan = tuned(ramp)
    plan.save(tmp_path / "before.json")
    pickle.loads(pickle.dumps(plan)).save(tmp_path / "after.json")
    assert (tmp_path / "before.json").read_bytes() == (tmp_path / "after.json").read_bytes()
