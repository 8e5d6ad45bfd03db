"""What every code is once it is learned, and what the ways of learning one share."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Array = NDArray[np.float32]
Codes = NDArray[np.uint8]
Layer = tuple[Array, Array]  # weights (inputs, outputs) and bias


class Coder:
    """Affine layers with a sigmoid between them. Each bit is the sign of one of the last layer's outputs."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.layers = [(weights.astype(np.float32), bias.astype(np.float32)) for weights, bias in layers]

    def encode(self, vectors: Array) -> Codes:
        """(vectors, bits / 8)"""
        for depth, (weights, bias) in enumerate(self.layers):
            vectors = (expit(vectors) if depth else vectors) @ weights + bias
        return np.packbits(vectors > 0, axis=1)

    def to_arrays(self) -> dict[str, Array]:
        return {f"layer {depth}": np.vstack(layer) for depth, layer in enumerate(self.layers)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Coder":
        return cls((each[:-1], each[-1]) for name, each in sorted(arrays.items()) if name.startswith("layer "))


def principal_axes(centred: Array, most: int) -> Array:
    """(width, at most `most`), the widest first."""
    return np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :most])


def nearest_rows(vectors: Array, count: int) -> NDArray[np.intp]:
    """(vectors, count): each one's nearest among the others. They are the pairs that a learned code keeps close."""
    import faiss

    found: NDArray[np.intp] = faiss.knn(vectors, vectors, min(count + 1, len(vectors)))[1]
    return found[:, 1:] if len(vectors) > 1 else found
