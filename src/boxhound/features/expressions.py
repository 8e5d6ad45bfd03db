"""ONNX nodes written as numpy would be, and graphs that hold loops and other graphs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper

from boxhound.features.graph import Graph

Values = Callable[[], Sequence["Value"]]

_END = 2**62


class Value:
    """A float beside it becomes float32, and an int becomes int64."""

    __array_ufunc__ = None  # so that an array on the left defers to it

    def __init__(self, graph: Composite, name: str) -> None:
        self.graph, self.name = graph, name

    def __call__(self, kind: str, *others: Any, **attributes: Any) -> Value:
        return self.graph(kind, self, *others, **attributes)

    def __getitem__(self, index: Any) -> Value:
        """By slices, ints and None, from the first axis on."""
        parts, value = index if isinstance(index, tuple) else (index,), self
        own = [each for each in parts if each is not None]
        for axis, part in reversed(list(enumerate(own))):
            if not isinstance(part, slice):
                value = value("Gather", part, axis=axis)
            elif part != slice(None):
                value = value("Slice", [part.start or 0], [_END if part.stop is None else part.stop], [axis])
        kept = [each for each in parts if each is None or isinstance(each, slice)]
        return value("Unsqueeze", new) if (new := [at for at, each in enumerate(kept) if each is None]) else value

    def reshape(self, *shape: int) -> Value:
        return self("Reshape", list(shape))

    def astype(self, kind: type) -> Value:
        return self("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(kind)))

    def clip(self, low: float, high: float) -> Value:
        return self("Clip", float(low), float(high))

    def reduce(self, how: str, axis: int) -> Value:
        return self(f"Reduce{how}", [axis], keepdims=0)

    def where(self) -> Value:
        """The places that are true."""
        return self("NonZero")[0]

    def length(self, most: int = _END) -> Value:
        """Of the first axis, as a list of one."""
        return self("Shape", end=1)("Min", [most])

    def best(self, count: Value) -> list[Value]:
        """The highest values along the last axis, and their places."""
        return [Value(self.graph, name) for name in self.graph.multi("TopK", 2, self.name, count.name)]

    def __add__(self, other: Any) -> Value:
        return self("Add", other)

    def __sub__(self, other: Any) -> Value:
        return self("Sub", other)

    def __rsub__(self, other: Any) -> Value:
        return self.graph("Sub", other, self)

    def __mul__(self, other: Any) -> Value:
        return self("Mul", other)

    def __truediv__(self, other: Any) -> Value:
        return self("Div", other)

    def __matmul__(self, other: Any) -> Value:
        return self("MatMul", other)

    def __gt__(self, other: Any) -> Value:
        return self("Greater", other)

    def __ge__(self, other: Any) -> Value:
        return self("GreaterOrEqual", other)

    def __and__(self, other: Any) -> Value:
        return self("And", other)

    def __invert__(self) -> Value:
        return self("Not")


class Composite(Graph):
    def __call__(self, kind: str, *operands: Any, **attributes: Any) -> Value:
        plain = (each.name if isinstance(each, Value) else each for each in operands)
        return Value(self, self.op(kind, *plain, **attributes))

    def constant(self, value: Any, name: str | None = None) -> Value:
        """One with a name can be replaced when the model is started."""
        made = self._name(value)
        self._constants[-1].name = name or made
        return Value(self, name or made)

    def join(self, values: Sequence[Any], axis: int = 0) -> Value:
        return self("Concat", *values, axis=axis)

    def loop(self, count: Value, body: Callable[[Value], Sequence[Value]]) -> list[Value]:
        """What `body` gives for each step, stacked. They must be float32."""
        step, going = (self.fresh_name() for _ in range(2))
        steps = [helper.make_tensor_value_info(step, onnx.TensorProto.INT64, [])]
        truth = [helper.make_tensor_value_info(going, onnx.TensorProto.BOOL, [])]
        before = len(self._constants)
        graph = self._inner(lambda: [self("Identity", going), *body(Value(self, step))], steps + truth)
        # The runtime folds and packs only a graph's own constants. Unpacked, its sums differ in their last bits.
        graph.initializer.extend(self._constants[before:])
        del self._constants[before:]
        return [Value(self, name) for name in self.multi("Loop", len(graph.output) - 1, count.name, "", body=graph)]

    def either(self, test: Value, yes: Values, no: Values) -> list[Value]:
        first, second = self._inner(yes, []), self._inner(no, [])
        names = self.multi("If", len(first.output), test.name, then_branch=first, else_branch=second)
        return [Value(self, name) for name in names]

    def include(self, model: onnx.ModelProto, given: Value) -> list[Value]:
        """Another model's outputs for its one input.

        Some processors overflow on int8 weights. The runtime finds out as it loads, and those get them as uint8, which
        is slower but gives the same sums.
        """
        graph = onnx.compose.add_prefix(model, self.fresh_name(), inplace=True).graph
        signed = {each.name for each in graph.initializer if each.data_type == onnx.TensorProto.INT8}
        self._constants += graph.initializer

        def nodes(unsigned: bool) -> list[Value]:
            names = {graph.input[0].name: given.name}
            for name in signed if unsigned else ():
                names[name] = Value(self, name).astype(np.uint8)("BitwiseXor", np.uint8(128)).name
            for node in map(copy.deepcopy, graph.node):
                node.input[:] = [names.get(name, name) for name in node.input]
                names |= {name: self.fresh_name() for name in node.output}
                node.output[:] = [names[name] for name in node.output]
                if unsigned and node.op_type == "MatMulIntegerToFloat":
                    node.input[5:6] = [self._name(np.uint8(128))]
                self._nodes.append(node)
            return [Value(self, names[each.name]) for each in graph.output]

        return self.either(Value(self, self.overflows()), lambda: nodes(True), lambda: nodes(False))

    def _inner(self, body: Values, inputs: list[Any]) -> Any:
        outer, self._nodes = self._nodes, []
        results = [helper.make_empty_tensor_value_info(each("Identity").name) for each in body()]
        nodes, self._nodes = self._nodes, outer
        return helper.make_graph(nodes, self.fresh_name(), inputs, results)
