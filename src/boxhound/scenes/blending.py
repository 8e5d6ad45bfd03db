"""Join a patch to an image: cut a seam where they agree, and blend in the gradient domain."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow
from scipy.sparse.linalg import splu

from boxhound.boxes import Floats

Mask = NDArray[np.bool_]

_LEVELS = 16  # of capacity, to a grey level
_LOSS = 1.5  # grey levels, for replacing a pixel at the band's far edge


def cut_seam(difference: Floats, reach: Floats) -> Mask:
    """The pixels to replace. `reach` is 0 in the hole, and from 1 up where nothing may change.

    After blending, a seam shows only where the difference between the two images changes, so that is its cost.
    """
    hole, free = reach.ravel() == 0, ((reach > 0) & (reach < 1)).ravel()
    count, flat = int(free.sum()), difference.reshape(reach.size, -1)
    nodes = np.where(free, free.cumsum() - 1, np.where(hole, count, count + 1))  # the hole is one node, as is the rest
    a, b = _neighbours(reach.shape)
    a, b = (each[nodes[a] != nodes[b]] for each in (a, b))
    costs = np.r_[np.abs(flat[a] - flat[b]).mean(axis=1) + 0.5, _LOSS * reach.ravel()[free] ** 3]
    ends = np.r_[nodes[a], np.arange(count)], np.r_[nodes[b], np.full(count, count + 1)]
    graph = csr_array(((_LEVELS * costs).astype(np.int32), np.array(ends, np.int32)), (count + 2,) * 2)
    left = graph - maximum_flow(graph, count, count + 1).flow
    return np.isin(nodes, breadth_first_order(left > 0, count, return_predecessors=False)).reshape(reach.shape)


def membrane(values: Floats, region: Mask) -> Floats:
    """`values` with the smoothest surface across `region`. A patch plus that of its difference is Poisson blending."""
    inside, flat = region.ravel(), values.reshape(region.size, -1).copy()
    a, b = _neighbours(region.shape)
    links = csr_array((np.ones(len(a)), (a, b)), (region.size,) * 2)[inside]
    system = diags_array(links.sum(axis=1) + 1e-9) - links[:, inside]
    solver = splu(system.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    flat[inside] = solver.solve(links[:, ~inside] @ flat[~inside])
    return flat.reshape(values.shape)


def _neighbours(shape: tuple[int, ...]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Every pair of adjacent pixels, both ways round."""
    at = np.arange(shape[0] * shape[1]).reshape(shape)
    first, second = np.r_[at[:-1].ravel(), at[:, :-1].ravel()], np.r_[at[1:].ravel(), at[:, 1:].ravel()]
    return np.r_[first, second], np.r_[second, first]
