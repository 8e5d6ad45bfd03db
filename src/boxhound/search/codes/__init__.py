"""Binary codes: a few bytes for each vector, whose Hamming distances follow the vectors' own."""

from typing import Protocol

import numpy as np

from boxhound.errors import BoxhoundError
from boxhound.search.codes.boosting import boost_ssc
from boxhound.search.codes.coder import Array, Coder
from boxhound.search.codes.linear import itq, lsh
from boxhound.search.codes.rbm import rbm_nca

DEFAULT_CODE, DEFAULT_BITS = "itq", 256
BITS = range(32, 257, 8)


class Code(Protocol):
    def __call__(self, centred: Array, bits: int, rng: np.random.Generator) -> Coder:
        """Learn from a sample whose mean is zero."""


CODES: dict[str, Code] = {"lsh": lsh, "boostssc": boost_ssc, "rbm": rbm_nca, "itq": itq}


def check_code(name: str, bits: int) -> str:
    if name.lower() not in CODES:
        raise BoxhoundError(f'There is no code "{name}". Choose from: {", ".join(CODES)}.')
    if bits not in BITS:
        raise BoxhoundError(f"A code has from {BITS[0]} to {BITS[-1]} bits, in steps of {BITS.step}, not {bits}.")
    return name.lower()


def learn_code(sample: Array, name: str = DEFAULT_CODE, bits: int = DEFAULT_BITS, seed: int = 0) -> Coder:
    mean = sample.mean(axis=0)
    (weights, bias), *rest = CODES[check_code(name, bits)](sample - mean, bits, np.random.default_rng(seed)).layers
    return Coder([(weights, bias - mean @ weights), *rest])
