"""Start ONNX Runtime on the best device here, at a precision that it computes correctly."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import onnxruntime

from boxhound.errors import BoxhoundError
from boxhound.files import user_cache, write_file

_GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "ROCMExecutionProvider")
_CPU = "CPUExecutionProvider"
_PROBE = "probe-1.onnx"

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
    return 7 if start(_probe()).run(None, {})[0] else 8  # the bits that cannot overflow


@cache
def _probe() -> bytes:
    """It is kept, since the library that builds it is slow to import."""
    with suppress(Exception):  # it is missing or damaged
        start(content := (user_cache() / _PROBE).read_bytes())
        return content
    from boxhound.features.graph import Graph

    graph = Graph()
    content = graph.serialise({"overflows": graph.op("Cast", graph.overflows(), to=1)})
    with suppress(OSError):
        write_file(user_cache() / _PROBE, content)
    return content
