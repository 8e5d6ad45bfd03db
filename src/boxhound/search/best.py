"""The highest few of many values, without sorting them all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def best_places(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    """Highest first. Equal ones keep their order."""
    some = np.sort(np.argpartition(-values, count)[:count]) if count < len(values) else np.arange(len(values))
    return some[np.argsort(-values[some], kind="stable")]
