"""Start ONNX Runtime on the best device here, at a precision that it computes correctly."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from boxhound.errors import BoxhoundError

_GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "ROCMExecutionProvider")
_CPU = "CPUExecutionProvider"

onnxruntime.disable_telemetry_events()


def start(model: Path | bytes, provider: str = _CPU) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # an image to each core beats sharing one image between them
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=list(dict.fromkeys([provider, _CPU])))


@cache
def best_provider() -> str:
    """A GPU if one really starts: a GPU build lists its provider even on a machine without one."""
    listed = (gpu for gpu in _GPUS if gpu in onnxruntime.get_available_providers())
    return next((gpu for gpu in listed if gpu in start(_probe(), gpu).get_providers()), _CPU)


def weight_bits() -> int:
    precision = os.environ.get("BOXHOUND_PRECISION") or ("int8" if best_provider() == _CPU else "float32")
    if precision not in ("int8", "float32"):
        raise BoxhoundError(f"BOXHOUND_PRECISION is {precision!r}. Set it to int8 or float32, or unset it.")
    if precision == "float32":
        return 32
    # x86 without VNNI adds pairs of products in 16 bits, which overflows unless the weights keep to 7.
    (total,) = start(_probe()).run(None, {"x": np.full((8, 64), 255, np.uint8)})
    return 8 if np.allclose(total, 255 * 64) else 7


@cache
def _probe() -> bytes:
    from boxhound.features.graph import Graph

    graph = Graph(weight_bits=8)
    x = graph.input("x", np.uint8, [8, 64])
    return graph.serialise({"total": graph.linear_bytes(x, 1.0, 0, np.ones((64, 64)), None)})
