"""A small ONNX graph builder, with matrix products in float32 or int8."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, helper, numpy_helper

_RUNTIME_OPS = {"MatMulIntegerToFloat", "QuickGelu"}


class Graph:
    """Collects nodes. `weight_bits` is 32 for float products, or 8 or 7 for integer ones."""

    def __init__(self, weight_bits: int = 32) -> None:
        self.top_level = 2 ** (weight_bits - 1) - 1
        self.quantised = weight_bits < 32
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._numbers = itertools.count()

    def input(self, name: str, dtype: type, shape: Sequence[int | str]) -> str:
        self._inputs.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        )
        return name

    def fresh_name(self) -> str:
        return f"v{next(self._numbers)}_"

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """Add a node. An operand is a value's name, or a constant."""
        return self.multi(kind, 1, *operands, **attributes)[0]

    def multi(self, kind: str, count: int, *operands: Any, **attributes: Any) -> list[str]:
        """Add a node with `count` outputs."""
        outputs = [self.fresh_name() for _ in range(count)]
        domain = "com.microsoft" if kind in _RUNTIME_OPS else ""
        names = [self._name(operand) for operand in operands]
        self._nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs

    def linear(self, x: str, weight: NDArray[Any], bias: NDArray[Any]) -> str:
        """`x @ weight + bias` in float32."""
        return self.op("Add", self.op("MatMul", x, weight), bias)

    def linear_bytes(self, x: str, step: float, zero: int, weight: NDArray[Any], bias: NDArray[Any] | None) -> str:
        """`(x - zero) * step @ weight + bias` for a uint8 `x`, with one weight scale to a column."""
        scales = np.maximum(np.abs(weight).max(axis=0), 1e-12) / self.top_level
        levels = np.rint(weight / scales).astype(np.int8)
        extra = [] if bias is None else ["", bias]
        return self.op("MatMulIntegerToFloat", x, levels, step, scales, np.uint8(zero), *extra)

    def linear_bounded(self, x: str, bound: float, weight: NDArray[Any], bias: NDArray[Any]) -> str:
        """A linear layer for values known to lie within about ±bound."""
        if not self.quantised:
            return self.linear(x, weight, bias)
        step = bound / 127
        return self.linear_bytes(self.op("QuantizeLinear", x, step, np.uint8(128)), step, 128, weight, bias)

    def linear_by_row(self, x: str, rows: int, weight: NDArray[Any], bias: NDArray[Any], gelu: bool = False) -> str:
        """A linear layer that quantises each row on its own scale: a few tokens dwarf the rest."""
        if not self.quantised:
            return self.linear(x, weight, bias)
        # GELU never falls below -0.17, so nearly all the levels can go to positive values.
        zero, least_peak = (16, 2.55) if gelu else (128, 1e-6)
        peak = self.op("ReduceMax", x if gelu else self.op("Abs", x), [1], keepdims=0)
        step = self.op("Div", self.op("Max", peak, least_peak), float(255 - zero))
        levels = self.op("QuantizeLinear", x, step, np.full(rows, zero, np.uint8), axis=0)
        product = self.linear_bytes(levels, 1.0, zero, weight, None)
        return self.op("Add", self.op("Mul", product, self.op("Unsqueeze", step, [1])), bias)

    def overflows(self) -> str:
        """Whether this processor, like x86 without VNNI, adds pairs of 8-bit products in only 16 bits."""
        operands = np.full((8, 64), 255, np.uint8), np.full((64, 64), 127, np.int8), 1.0, 1.0
        return self.op(
            "Less", self.op("ReduceMin", self.op("MatMulIntegerToFloat", *operands), keepdims=0), 255.0 * 127 * 64
        )

    def serialise(self, outputs: Mapping[str, str]) -> bytes:
        return self.finish(outputs).SerializeToString()

    def finish(self, outputs: Mapping[str, str]) -> ModelProto:
        """`outputs` maps each public name to a float value."""
        self._nodes += [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        declared = [helper.make_tensor_value_info(name, 1, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "boxhound", self._inputs, declared, self._constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def _name(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        value = np.asarray(operand)
        name = self.fresh_name()
        self._constants.append(
            numpy_helper.from_array(value.astype(np.float32) if value.dtype.kind == "f" else value, name)
        )
        return name
