"""What classic features keep of an image. Its codes depend on the pool's vocabulary, so they are made from this."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.features.sift import SIZES, STEP

MOST_PIXELS = 640 * 512
LEAST_SIDE = 640

_LONGEST = 252 * STEP  # so that a place on the grid fits a byte
_TINY = 8

RECORD = np.dtype([("shape", "<u2", 2), ("pixels", "u1", MOST_PIXELS), ("whole", "<f2", 3 * _TINY * _TINY)])


def pack(pixels: Image.Image) -> NDArray[np.void]:
    """One record: the image in grey, reduced if it is large; and a tiny colour copy to compare whole images by."""
    shrink = min(1, math.sqrt(MOST_PIXELS / math.prod(pixels.size)), _LONGEST / max(pixels.size))
    width, height = (max(SIZES[-1], int(side * shrink) // STEP * STEP) for side in pixels.size)
    record = np.zeros(1, RECORD)
    record["shape"] = height, width
    record["pixels"][0, : width * height] = np.asarray(pixels.convert("L").resize((width, height), reducing_gap=3)).flat
    tiny = np.asarray(pixels.resize((_TINY, _TINY), reducing_gap=3), np.float32).ravel()
    record["whole"] = (tiny - tiny.mean() + 1e-3) / np.linalg.norm(tiny - tiny.mean() + 1e-3)
    return record


class Greys(NamedTuple):
    pixels: list[NDArray[np.uint8]]
    whole: NDArray[np.float32]  # (images, width): unit vectors


def unpack(records: NDArray[np.void]) -> Greys:
    pairs = zip(records["pixels"], records["shape"].tolist(), strict=True)
    return Greys(
        [flat[: math.prod(shape)].reshape(shape) for flat, shape in pairs], records["whole"].astype(np.float32)
    )
