"""The transformer that all three towers share, as ONNX nodes.

A few channels of a trained transformer are far larger than the rest, which ruins 8-bit products. So the residual
stream is centred and rotated, with both folded into the weights. The function is unchanged, but every channel is now
about normal after normalisation, and one fixed 8-bit scale fits all images with no calibration data.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxhound.features.graph import Graph

# (weight, bias). A linear layer's weight is (inputs, outputs).
Layer = tuple[NDArray[np.float32], NDArray[np.float32]]

HEAD_WIDTH = 64
_NORMAL_BOUND = 4.2  # standard deviations: clipping and rounding lose about equally here


@dataclass(frozen=True)
class Block:
    attention_norm: Layer
    query: Layer
    key: Layer
    value: Layer
    out: Layer
    mlp_norm: Layer
    up: Layer
    down: Layer


@dataclass(frozen=True)
class Shape:
    tokens: int
    width: int
    epsilon: float
    activation: str
    seen: NDArray[np.bool_] | None = None  # (tokens, tokens): which each may attend to, if not all


def transform(graph: Graph, x: str, blocks: Iterable[Block], last_norm: Layer, shape: Shape) -> str:
    """Run pre-norm blocks and the closing layer norm over `x`, which is (tokens, width)."""
    turn = _rotation(shape.width)
    into = turn - turn.mean(axis=0)  # centres, then rotates
    head_turn = np.kron(np.eye(shape.width // HEAD_WIDTH, dtype=np.float32), _rotation(HEAD_WIDTH))

    def normalised(stream: str) -> str:
        ones = np.ones(shape.width)
        return graph.op("SimplifiedLayerNormalization", stream, ones, axis=-1, epsilon=shape.epsilon)

    def read(stream: str, norm: Layer, layer: Layer) -> str:
        (gain, shift), (weight, bias) = norm, layer
        return graph.linear_bounded(stream, _NORMAL_BOUND, into.T @ (gain[:, None] * weight), shift @ weight + bias)

    x = graph.op("MatMul", x, into)
    mask = "" if shape.seen is None else graph.op("Identity", np.where(shape.seen, 0, -1e9))
    for block in blocks:
        seen, norm = normalised(x), block.attention_norm
        query = read(seen, norm, (block.query[0] * HEAD_WIDTH**-0.5, block.query[1] * HEAD_WIDTH**-0.5))
        # Softmax ignores a shift of all keys, and without it they quantise more finely.
        key = read(seen, (norm[0], 0 * norm[1]), (block.key[0], 0 * block.key[1]))
        value = read(seen, norm, (block.value[0] @ head_turn, block.value[1] @ head_turn))
        mixed = _attend(graph, query, key, value, mask, shape)
        out = graph.linear_by_row(mixed, shape.tokens, head_turn.T @ block.out[0] @ into, block.out[1] @ into)
        x = graph.op("Add", x, out)

        hidden = graph.op(shape.activation, read(normalised(x), block.mlp_norm, block.up))
        out = graph.linear_by_row(hidden, shape.tokens, block.down[0] @ into, block.down[1] @ into, gelu=True)
        x = graph.op("Add", x, out)
    return graph.linear(normalised(x), turn.T * last_norm[0], last_norm[1])


def _attend(graph: Graph, query: str, key: str, value: str, mask: str, shape: Shape) -> str:
    """Attention one head at a time, so that its scores stay in the core's own cache."""
    heads = shape.width // HEAD_WIDTH
    product, steps = "MatMul", []
    if graph.quantised:
        query, query_step, query_zero = graph.multi("DynamicQuantizeLinear", 3, query)
        key_step = graph.op("Div", graph.op("ReduceMax", graph.op("Abs", key), keepdims=0), float(graph.top_level))
        key = graph.op("QuantizeLinear", key, key_step, np.int8(0))
        product, steps = "MatMulIntegerToFloat", [query_step, key_step, query_zero]

    def by_head(x: str, axis: int) -> list[str]:
        return graph.multi("Split", heads, x, axis=axis, num_outputs=heads)

    mixed = []
    for q, k, v in zip(by_head(query, 1), by_head(graph.op("Transpose", key), 0), by_head(value, 1), strict=True):
        scores = graph.op(product, q, k, *steps)
        if mask:
            scores = graph.op("Add", scores, mask)
        # This product stays in float32: 8 bits would round away the many small weights.
        mixed.append(graph.op("MatMul", graph.op("Softmax", scores, axis=-1), v))
    return graph.op("Concat", *mixed, axis=1)


def _rotation(size: int) -> NDArray[Any]:
    return np.linalg.qr(np.random.default_rng(size).standard_normal((size, size)))[0].astype(np.float32)
