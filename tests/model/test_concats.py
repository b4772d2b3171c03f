"""Concats and Splits whose parts lie in each other's memory: the results, and the copies that are left."""

import random

import numpy as np
import pytest
from model_runs import layers_of
from model_text import assert_as_onnx_runtime, normal, parse
from random_graph import seeds


class Blocks:
    """Writes a model of images of one size, which ends in a convolution."""

    def __init__(self):
        self.lines, self.constants, self.channels = [], {}, {"x": 3}

    def node(self, op, channels, *inputs):
        name = f"v{len(self.channels)}"
        self.lines.append(f"{name} = {op}({', '.join(inputs)})")
        self.channels[name] = channels
        return name

    def constant(self, array):
        name = f"c{len(self.constants)}"
        self.constants[name] = array
        return name

    def weights(self, *shape):
        values = np.random.default_rng(len(self.constants)).standard_normal(shape) / np.prod(shape[1:]) ** 0.5
        return self.constant(values.astype(np.float32))

    def conv(self, x, channels, size=3, groups=1):
        op = f"Conv<pads={[size // 2] * 4}, group={groups}>"
        weights = self.weights(channels, self.channels[x] // groups, size, size)
        return self.node("Tanh", channels, self.node(op, channels, x, weights, self.weights(channels)))

    def transposed(self, x, channels):
        weights = self.weights(self.channels[x], channels, 3, 3)
        return self.node("ConvTranspose<pads=[1,1,1,1]>", channels, x, weights)

    def pool(self, x):
        return self.node("MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>", self.channels[x], x)

    def same(self, op, *inputs):
        return self.node(op, self.channels[inputs[0]], *inputs)

    def masked(self, x, other):
        return self.same("Mul", x, self.node("ReduceMean<axes=[1]>", 1, other))

    def part(self, x, start, end):
        return self.node("Slice", end - start, x, *(self.constant([i]) for i in (start, end, 1)))

    def concat(self, *parts):
        return self.node("Concat<axis=1>", sum(map(self.channels.get, parts)), *parts)

    def model(self, last):
        last = self.conv(last, 16, 1)
        body = "\n".join(self.lines)
        return parse(f"blocks (float[n,3,h,w] x) => (float[n,16,h,w] {last}) {{ {body} }}", **self.constants)


def assert_right(model, folder):
    calls = normal(2, 3, 5, 7), normal(1, 3, 1, 1)
    assert_as_onnx_runtime(model, folder, *calls)
    assert_as_onnx_runtime(model, folder, *calls, precision="f16", tolerance=2e-2)


def inner_layers(model, folder):
    """Without the two that change the layout of the input and the output."""
    return layers_of(model, folder)[1:-1]


def dense_block(net):
    parts = [net.conv("x", 16)]
    for _ in range(3):
        parts.append(net.conv(net.concat(*parts), 16))
    return net.same("Add", net.conv(net.concat(*parts), 16), parts[0])


def split_block(net):
    both = net.conv("x", 32)
    kept, changed = net.part(both, 0, 16), net.part(both, 16, 32)
    return net.concat(kept, changed, net.same("Add", net.conv(changed, 16), changed))


def pyramid_of_pools(net):
    first = net.conv("x", 16)
    second = net.pool(first)
    return net.concat(first, second, net.pool(second))


def part_with_a_depthwise_reader(net):
    first = net.conv("x", 16)
    return net.concat(first, net.conv(net.conv(first, 16, groups=16), 16))


@pytest.mark.parametrize(
    ("block", "count"),
    [(dense_block, 6), (split_block, 3), (pyramid_of_pools, 4), (part_with_a_depthwise_reader, 4)],
)
def test_nothing_is_copied(tmp_path, block, count):
    net = Blocks()
    model = net.model(block(net))
    assert_right(model, tmp_path)
    layers = inner_layers(model, tmp_path)
    assert len(layers) == count
    assert not any("= map(" in layer for layer in layers)


def test_odd_channels_get_an_aligned_pitch(tmp_path):
    net = Blocks()
    model = net.model(net.conv(net.conv("x", 16), 97))
    assert_right(model, tmp_path)
    assert "(0 to 97 of 104)" in inner_layers(model, tmp_path)[-1]


def test_the_copies_that_are_left_are_one_layer(tmp_path):
    net = Blocks()
    first = net.conv("x", 16)
    model = net.model(net.concat(*(net.conv(first, channels, groups=16) for channels in (16, 32, 48))))
    assert_right(model, tmp_path)
    assert ["= join(" in layer for layer in inner_layers(model, tmp_path)] == [False] * 4 + [True, False]


def test_a_mask_by_pixel_joins_a_convolution(tmp_path):
    net = Blocks()
    first = net.conv("x", 16)
    model = net.model(net.masked(net.conv(net.conv(first, 24), 24), first))
    assert_right(model, tmp_path)
    assert not any("= map(" in layer for layer in inner_layers(model, tmp_path))


@pytest.mark.parametrize("seed", seeds(40))
def test_random_blocks(tmp_path, seed):
    pick, net = random.Random(seed), Blocks()
    values = [net.conv("x", 32)]
    lists = [values[:]]
    for _ in range(14):
        x, other = values[-1], pick.choice(values)
        own, channels = net.channels[x], pick.choice([2, 8, 13, 16, 16, 18, 20, 32])
        start = pick.choice([0, own // 2, own // 16 * 8])
        alike = pick.choice([value for value in values if net.channels[value] == own])
        lists.append(pick.choice([[x, other], [other, x], [*pick.choice(lists), x]]))
        choices = [
            *2 * [(net.conv, x, channels, pick.choice([1, 3])), (net.concat, *lists[-1])],
            (net.conv, other, own),
            (net.conv, x, own, 3, own),
            (net.transposed, x, channels),
            (net.pool, x),
            (net.masked, x, other),
            (net.same, "Add", x, alike),
            (net.same, "Sigmoid", x),
            (net.same, "Softmax<axis=1>", x),
            (net.part, x, start, pick.choice([own, min(start + channels, own)])),
        ]
        add, *arguments = pick.choice(choices)
        values.append(add(*arguments))
    assert_right(net.model(net.concat(*pick.sample(values, 3), values[-1])), tmp_path)
