"""The descriptors that a classifier can use. Those made of visual words learn them from the examples."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.features import histograms
from boxhound.features.descriptors import DESCRIPTORS, Descriptor, dino
from boxhound.images import load_image
from boxhound.parallel import parallel_map

_GRID = 16
_SIDE = 128  # pixels, for SIFT
_BAG_WORDS, _PYRAMID_WORDS = 1024, 400
_SAMPLED_IMAGES, _SAMPLED = 200, 60_000


def _of_words(name: str, size: int, files: Sequence[Path]) -> Descriptor:
    from boxhound.detector.classic.vocabulary import Vocabulary
    from boxhound.features.sift import STEP, dense_sift

    def sift(pixels: Image.Image) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        return dense_sift(np.asarray(pixels.convert("L").resize((_SIDE, _SIDE), reducing_gap=3)))

    def sample(file: Path) -> NDArray[np.float32]:
        with suppress(UnreadableImageError):
            values = sift(load_image(file, _SIDE).pixels)[1]
            return np.random.default_rng(0).permutation(values)[: _SAMPLED // len(some)]
        return np.zeros((1, 128), np.float32)

    def measure(pixels: Image.Image) -> NDArray[np.float32]:
        marks = vocabulary.code(*sift(pixels), np.zeros(4, np.intp)).nearest
        if name == "bag":
            return histograms.bag(marks["word"], len(vocabulary))
        return histograms.pyramid(marks["word"], np.c_[marks["x"], marks["y"]] / (_SIDE / STEP), len(vocabulary))

    some = files[:: len(files) // _SAMPLED_IMAGES + 1]
    vocabulary = Vocabulary.learn(np.concatenate(list(parallel_map(sample, some)), dtype=np.float16), size)
    return Descriptor(f"{name}-{vocabulary.key}", len(measure(Image.new("L", (1, 1)))), _SIDE, measure)


_MAKERS: dict[str, Callable[[Sequence[Path]], Descriptor]] = {
    "dinov2": lambda files: replace(dino(_GRID), name=f"dinov2-{_GRID}"),  # a closer look than a search needs
    "gist": lambda files: DESCRIPTORS["gist"],
    "tiny": lambda files: DESCRIPTORS["tiny"],
    "bag": lambda files: _of_words("bag", _BAG_WORDS, files),
    "pyramid": lambda files: _of_words("pyramid", _PYRAMID_WORDS, files),
}
NAMES = tuple(_MAKERS)


def descriptor_for(name: str, files: Sequence[Path]) -> Descriptor:
    if name.lower() not in _MAKERS:
        raise BoxhoundError(f'There is no descriptor "{name}". Choose from: {", ".join(NAMES)}.')
    return _MAKERS[name.lower()](files)
