"""SIFT flow (Liu, Yuen and Torralba, 2011) between two grids of unit vectors, by dual-layer belief propagation.

A flow (v, u) costs, at each cell: its truncated distance to the cell that it points to; `displacement` times |v| + |u|;
and towards each neighbour, `smoothness` times the change in v, up to `jump`, and the same for u.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

_ROUNDS = 3


class Energy(NamedTuple):
    reach: int  # cells, each way
    mismatch: float  # the most that a distance counts; it is 1 - cosine
    displacement: float
    smoothness: float
    jump: float


class Flow(NamedTuple):
    rows: NDArray[np.intp]  # where each cell of the first grid lies in the second
    columns: NDArray[np.intp]
    distances: Array


def find_flow(first: Array, second: Array, energy: Energy) -> Flow:
    """Both are (rows, columns, width). If their sizes differ, no flow points to the same part of the image."""
    width, own, other = first.shape[2], first.shape[:2], second.shape[:2]
    cosines = (first.reshape(-1, width) @ second.reshape(-1, width).T).reshape(*own, *other)
    home_y, home_x = ((2 * np.arange(mine) + 1) * theirs // (2 * mine) for mine, theirs in zip(own, other, strict=True))
    costs = _costs(cosines, home_y, home_x, energy.reach, np.float32(energy.mismatch), np.float32(energy.displacement))
    v, u = _propagate(costs, np.float32(energy.smoothness), np.float32(energy.jump)) - energy.reach
    to_y, to_x = (home_y[:, None] + v).clip(0, other[0] - 1), (home_x + u).clip(0, other[1] - 1)
    return Flow(to_y, to_x, 1 - cosines[*np.indices(own), to_y, to_x])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _costs(cosines: Any, home_y: Any, home_x: Any, reach: int, mismatch: Any, displacement: Any) -> Any:
    """(rows, columns, v, u). A cell may point outside the other grid, as a mismatch."""
    rows, columns = cosines.shape[2:]
    steps = np.abs(np.arange(-reach, reach + 1)).astype(np.float32) * displacement
    costs = np.empty((len(home_y), len(home_x), len(steps), len(steps)), np.float32)
    for y in range(len(home_y)):
        for x in range(len(home_x)):
            start, end = max(0, reach - home_x[x]), min(len(steps), columns + reach - home_x[x])
            for v in range(len(steps)):
                line, row = costs[y, x, v], home_y[y] + v - reach
                for u in range(len(steps)):
                    line[u] = mismatch + steps[v] + steps[u]
                if 0 <= row < rows:
                    inside, seen = line[start:end], cosines[y, x, row, home_x[x] + start - reach :]
                    for u in range(len(inside)):
                        inside[u] += min(np.float32(1) - seen[u] - mismatch, np.float32(0))
    return costs


@numba.njit(cache=True, nogil=True, fastmath=True)
def _propagate(costs: Any, smoothness: Any, jump: Any) -> Any:
    """v and u are two layers that meet only in the data term, so a message has one value for a step, not a pair."""
    rows, columns, steps = costs.shape[:3]
    heard = np.zeros((2, rows, columns, 4, steps), np.float32)  # from the left, above, the right and below
    total, belief = np.empty((2, steps), np.float32), np.empty((2, steps), np.float32)
    best = np.empty((2, rows, columns), np.intp)
    for sweep in range(2 * _ROUNDS):
        back = sweep % 2
        for place in range(rows * columns):
            y, x = divmod(rows * columns - 1 - place if back else place, columns)
            for layer in range(2):
                own = heard[layer, y, x]
                for at in range(steps):
                    total[layer, at] = own[0, at] + own[1, at] + own[2, at] + own[3, at]
            _believe(costs[y, x], total, belief)
            best[0, y, x] = v = belief[0].argmin()
            best[1, y, x] = (costs[y, x, v] + total[1]).argmin() if sweep == 2 * _ROUNDS - 1 else 0
            for down in range(2):
                to_y, to_x, side = y + down * (1 - 2 * back), x + (1 - down) * (1 - 2 * back), down + 2 * back
                if 0 <= to_y < rows and 0 <= to_x < columns:
                    for layer in range(2):
                        echo, out = heard[layer, y, x, side ^ 2], heard[layer, to_y, to_x, side]
                        _send(belief[layer], echo, smoothness, jump, out)
    return best


@numba.njit(inline="always", fastmath=True)
def _believe(costs: Any, total: Any, belief: Any) -> None:
    across, heard = belief[1], total[1]
    across[:] = 1e30
    for v in range(len(costs)):
        line, least, own = costs[v], np.float32(1e30), total[0, v]
        for u in range(len(line)):
            value = line[u] + heard[u] + own
            least = value if value < least else least
            across[u] = value if value < across[u] else across[u]
        belief[0, v] = least


@numba.njit(inline="always", fastmath=True)
def _send(belief: Any, echo: Any, smoothness: Any, jump: Any, out: Any) -> None:
    """The distance transform of a truncated linear cost."""
    running = least = np.float32(1e30)
    for at in range(len(out)):
        out[at] = running = min(belief[at] - echo[at], running + smoothness)
        least = min(least, running)
    for at in range(len(out) - 1, -1, -1):
        running = min(out[at], running + smoothness)
        out[at] = min(running - least, jump)
