"""A project's vocabulary and its images' codes. Each is made when first needed, and kept in the cache."""

import math
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from boxhound.detector.classic.vocabulary import SAMPLES_PER_WORD, Codes, Vocabulary
from boxhound.detector.steps import first_few
from boxhound.features.sift import STEP, dense_sift
from boxhound.parallel import Progress, parallel_map
from boxhound.store.arrays import load_arrays, save_arrays
from boxhound.workflows.methods.base import Source

MOST_WORDS = 57_600

_POOL_SIZES = (1, 4, 16, 64, 256, 1024)  # images; a new vocabulary means coding them all again
_MOST_SAMPLED = 256
_STAGE = "Learning visual words"


def vocabulary_for(source: Source, images: Sequence[int], progress: Progress) -> Vocabulary:
    """From the first images of a pool, and as large as their number can fill."""
    first = first_few(images, _POOL_SIZES)
    size, some = MOST_WORDS * len(first) // _POOL_SIZES[-1], first[:: math.ceil(len(first) / _MOST_SAMPLED)]
    made_of = sha256(b"".join(source.read([image]).whole.tobytes() for image in some)).hexdigest()[:12]
    if arrays := load_arrays(path := source.cache(f"-words-{size}-{made_of}.npz")):
        return Vocabulary(**arrays)

    def sample(image: int) -> NDArray[np.float16]:
        values = dense_sift(source.read([image]).pixels[0])[1]
        rows = np.random.default_rng(image).permutation(len(values))[: SAMPLES_PER_WORD * size // len(some)]
        return values[rows].astype(np.float16)

    samples = []
    for each in parallel_map(sample, some):
        samples.append(each)
        progress(_STAGE, len(samples), 2 * len(some))
    vocabulary = Vocabulary.learn(np.concatenate(samples), size)
    progress(_STAGE, 2 * len(some), 2 * len(some))
    save_arrays(path, asdict(vocabulary))
    return vocabulary


def code(grey: NDArray[np.uint8], vocabulary: Vocabulary, mirrored: bool) -> Codes:
    return vocabulary.code(*dense_sift(grey[:, ::-1] if mirrored else grey), np.tile(grey.shape[::-1], 2) // STEP)


def kept_codes(source: Source, image: int, vocabulary: Vocabulary, mirrored: bool) -> Codes:
    grey, folder = source.read([image]).pixels[0], source.cache("-codes") / vocabulary.key
    path = folder / f"{sha256(grey).hexdigest()[:24]}-{len(grey)}{'-mirrored' * mirrored}.npz"
    if arrays := load_arrays(path):
        return Codes(**arrays)
    if not folder.exists():
        for older in (each for each in folder.parent.glob("*") if each.name[:5] < folder.name[:5]):
            shutil.rmtree(older, ignore_errors=True)
    codes = code(grey, vocabulary, mirrored)
    with suppress(FileNotFoundError):  # a larger vocabulary has just cleared the folder away
        save_arrays(path, codes._asdict())
    return codes
