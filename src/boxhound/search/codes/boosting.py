"""BoostSSC (Shakhnarovich, Viola and Darrell, 2003): each bit is a threshold on one coordinate, chosen by boosting."""

import numpy as np

from boxhound.search.codes.coder import Array, Coder, nearest_rows, principal_axes

_AXES = 128
_LEVELS = 16  # of each coordinate, equally full
_NEIGHBOURS = 10
_PAIRS = 20_000  # near ones, and as many random
_SHRINK = 0.3


def boost_ssc(centred: Array, bits: int, rng: np.random.Generator) -> Coder:
    """The coordinates are along the principal axes: on a descriptor's own, many stumps would say the same."""
    axes = principal_axes(centred, _AXES)
    values = centred @ axes
    thresholds = np.quantile(values, np.arange(1, _LEVELS) / _LEVELS, axis=0).reshape(-1)
    sides = np.tile(values, _LEVELS - 1) > thresholds

    near = nearest_rows(centred, _NEIGHBOURS)
    first, second = rng.integers(len(values), size=(2, 2 * _PAIRS))
    second[:_PAIRS] = near[first[:_PAIRS], rng.integers(near.shape[1], size=_PAIRS)]
    agree = (sides[first] == sides[second]).astype(np.float32)  # (pairs, stumps)
    truth, weights = np.repeat(np.array([1, -1], np.float32), _PAIRS), np.full(2 * _PAIRS, 0.5 / _PAIRS, np.float32)

    chosen: list[int] = []
    for _ in range(bits):
        # Gentle boosting: a stump predicts one value for the pairs that it keeps together, and one for the rest.
        together, pull = weights @ agree + 1e-6, (weights * truth) @ agree
        kept, parted = pull / together, (weights @ truth - pull) / (1 - together + 2e-5)
        gains = np.where(kept > parted, kept**2 * together + parted**2 * (1 - together), 0)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        weights *= np.exp(-_SHRINK * truth * np.where(agree[:, best], kept[best], parted[best]).clip(-1, 1))
        weights /= weights.sum()
    return Coder([(axes[:, np.array(chosen) % axes.shape[1]], -thresholds[chosen])])
