"""Random graphs as ragged batches, against each item alone on the CPU.

The plan is one for batches, so that the CPU too runs all items in each launch. A batch has the smallest valid
item and one of NaN among its others.
"""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from guarded_batch import run_guarded
from model_runs import DEVICE, assert_close
from random_graph import seeds
from test_random_graphs import Network, Staged, TwoInputs
from test_random_integers import Integers
from test_random_sizes import Sizes

import anyshape
from anyshape._handles import untuned_plan

TOLERANCES = {"f32": 1e-4, "f16": 5e-2}
KINDS = {"network": Network, "two_inputs": TwoInputs, "stages": Staged, "integers": Integers, "sizes": Sizes}


class Case:
    def __init__(self, graph, precision):
        self.graph, self.precision = graph, precision
        self.network = anyshape.Network(graph.model.SerializeToString(), precision)
        self.alone = anyshape.Session(self.network, device="cpu")

    def item_at(self, size):
        arrays = [np.asarray(self.graph.input_at(name, size)) for name in self.graph.inputs]
        return [
            x.astype(np.float16) if self.precision == "f16" and x.dtype.kind == "f" else x for x in arrays
        ]

    def results_alone(self, item):
        """None if it is refused."""
        try:
            results = self.alone(*item)
        except anyshape.Error:
            return None
        return results if isinstance(results, tuple) else (results,)

    def smallest_item(self):
        """Each axis shrinks for as long as the network takes the item."""
        size = dict(self.graph.sizes[0])
        item = [self.item_at(size)]
        for axis in 2 * self.graph.shuffled(*size):
            for length in range(1, size[axis]):
                if self.results_alone(smaller := self.item_at(size | {axis: length})):
                    size[axis], item = length, [smaller]
                    break
        return item[0]

    def valid_items(self, sizes):
        items = [*map(self.item_at, sizes), self.smallest_item()]
        poisoned = [np.full_like(x, np.nan) if x.dtype.kind == "f" else x for x in self.item_at(sizes[0])]
        return [item for item in self.graph.shuffled(*items, poisoned) if self.results_alone(item)]

    def check(self, sizes, shift):
        items = self.valid_items(sizes)
        assert len(items) >= 2
        ranges = {axis: (1, max(size[axis] for size in sizes)) for axis in self.network.axes}
        plan = untuned_plan(
            self.network, ranges | {"item_count": (1, 8)}, {"item_count": [8], "total_size": [1 << 40]}
        )
        session = anyshape.Session(self.network, plan, device=DEVICE)
        for batch in items, items[:0:-1]:
            results = run_guarded(session, batch, shift)
            for item, own in zip(batch, results, strict=True):
                self.compare(item, own)
        again = run_guarded(session, batch, shift)
        for first, second in zip(itertools.chain(*results), itertools.chain(*again), strict=True):
            assert first.tobytes() == second.tobytes()

    def compare(self, item, results):
        is_poisoned = any(x.dtype.kind == "f" and np.isnan(x).any() for x in item)
        for got, want in zip(results, self.results_alone(item), strict=True):
            assert got.shape == want.shape
            if not is_poisoned:
                is_nan = want != want  # as the mean of nothing is, in the smallest item
                assert (is_nan == (got != got)).all()
                assert_close(got[~is_nan], want[~is_nan], TOLERANCES[self.precision])


@pytest.mark.parametrize("seed", seeds(8))
@pytest.mark.parametrize("kind", KINDS)
def test_a_batch(kind, seed):
    graph = KINDS[kind](seed)
    graph.grow(5 if kind == "sizes" else 12)
    if kind == "sizes":
        graph.use_as_length()
    graph.finish()
    Case(graph, "f16" if seed % 3 == 2 else "f32").check(graph.sizes, shift=int(seed % 4 == 3))


@pytest.mark.long
def test_a_few_on_the_emulator(tmp_path, emulator_settings):
    if DEVICE != "cpu":
        pytest.skip("a GPU takes the emulator's place")
    settings = emulator_settings | {
        "ANYSHAPE_CACHE": str(tmp_path),
        "ANYSHAPE_TEST_DEVICE": "cuda",
    }
    cases = [f"{__file__}::test_a_batch[{case}]" for case in ("network-0", "stages-2", "integers-3")]
    subprocess.run([sys.executable, "-m", "pytest", "-q", *cases], env=os.environ | settings, check=True)
