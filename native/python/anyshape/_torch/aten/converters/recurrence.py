"""LSTM, GRU and RNN modules, at a free length.

PyTorch unrolls these operators to learn their shapes, which fixes the length. A tracer calls `recurrence` in
their place: an operator that has only a rule for its shapes.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..graph import Graph, Value, refuse_unless
from ..table import aten, converts

# For each of PyTorch's cells: ONNX's operator, the places of its gates among PyTorch's, and its attributes.
CELLS: dict[str, tuple[str, list[int], dict[str, Any]]] = {
    "lstm": ("LSTM", [0, 3, 1, 2], {}),
    "gru": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "rnn_tanh": ("RNN", [0], {}),
    "rnn_relu": ("RNN", [0], {"activations": ["Relu"]}),
}


@torch.library.custom_op("anyshape::recurrence", mutates_args=())
def recurrence(
    cell: str,
    x: Tensor,
    states: Sequence[Tensor],
    weights: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    is_bidirectional: bool,
    is_batch_first: bool,
) -> list[Tensor]:
    """The output, and then the last states."""
    first = states if cell == "lstm" else states[0]
    options = has_biases, layers, 0.0, False, is_bidirectional, is_batch_first
    y, *last = getattr(torch, cell)(x, first, weights, *options)
    return [y.contiguous(), *(new.reshape(old.shape) for new, old in zip(last, states, strict=True))]


@recurrence.register_fake
def _(cell: str, x: Tensor, states: Sequence[Tensor], *options: Any) -> list[Tensor]:
    is_bidirectional = options[3]
    y = x.new_empty(*x.shape[:2], states[0].shape[2] * (1 + is_bidirectional))
    return [y, *(state.new_empty(state.shape) for state in states)]


def _gates_in_order(g: Graph, directions: Sequence[Sequence[Value]], order: list[int]) -> Value:
    """[direction][gate and unit], with a direction's tensors end to end."""

    def reordered(x: Value) -> list[Value]:
        gates = g.ops("Split", [x], [x.dtype] * len(order), axis=0, num_outputs=len(order))
        return [gates[place] for place in order]

    joined = (g.concat([gate for x in tensors for gate in reordered(x)], 0) for tensors in directions)
    return g.concat([g.unsqueeze(x, 0) for x in joined], 0)


def _layer(g: Graph, cell: str, x: Value, states: list[Value], directions: list[list[Value]]) -> list[Value]:
    op, order, attributes = CELLS[cell]
    if "activations" in attributes:
        attributes = {"activations": attributes["activations"] * len(directions)}
    parts = [
        [own[:1] for own in directions],
        [own[1:2] for own in directions],
        [own[2:] for own in directions],
    ]
    weights = [_gates_in_order(g, part, order) if part[0] else None for part in parts]
    y, *last = g.ops(
        op,
        [x, *weights, None, *states],
        [x.dtype] * (1 + len(states)),
        hidden_size=directions[0][1].size(1),
        direction="bidirectional" if len(directions) == 2 else "forward",
        **attributes,
    )
    return [g.op("Reshape", g.transpose(y, [0, 2, 1, 3]), g.sizes([0, 0, -1])), *last]


@converts(torch.ops.anyshape.recurrence.default)
def recur(
    g: Graph,
    cell: str,
    x: Value,
    states: list[Value],
    weights: list[Value],
    has_biases: bool,
    layers: int,
    is_bidirectional: bool,
    is_batch_first: bool,
) -> list[Value]:
    count, each = 1 + is_bidirectional, 4 if has_biases else 2
    refuse_unless(len(weights) == layers * count * each, "it has a projection")
    by_direction = [weights[start : start + each] for start in range(0, len(weights), each)]
    y = g.transpose(x, [1, 0, 2]) if is_batch_first else x
    last_states = []
    for start in range(0, layers * count, count):
        first = [g.slice(state, 0, start, start + count) for state in states]
        y, *last = _layer(g, cell, y, first, by_direction[start : start + count])
        last_states.append(last)
    y = g.transpose(y, [1, 0, 2]) if is_batch_first else y
    return [y, *(g.concat(parts, 0) for parts in zip(*last_states, strict=True))]


def _cell(
    cell: str,
    g: Graph,
    x: Value,
    state: Any,
    weights: list[Value],
    has_biases: bool,
    layers: int,
    dropout: float,
    is_training: bool,
    is_bidirectional: bool,
    is_batch_first: bool,
) -> list[Value]:
    refuse_unless(not is_training or dropout == 0, "it is in training mode")
    states = state if cell == "lstm" else [state]
    return recur(g, cell, x, states, weights, has_biases, layers, is_bidirectional, is_batch_first)


for _name in CELLS:
    converts(getattr(aten, _name).input)(functools.partial(_cell, _name))
