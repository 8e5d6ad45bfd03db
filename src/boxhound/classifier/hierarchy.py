"""Decisions that know which mistakes are worse (Deng et al., 2010), in the part of a hierarchy above some classes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from boxhound.classifier.learning import Array, Ints

Node = TypeVar("Node", bound=Hashable)

_AT_ONCE = 1024  # classes


class Hierarchy(Generic[Node]):
    """A node's height is its longest way down to a class. The classes must have a root in common."""

    def __init__(self, classes: Sequence[Node], parents: Callable[[Node], Iterable[Node]]) -> None:
        @cache
        def above(node: Node) -> dict[Node, int]:
            found = {node: 0}
            for parent in parents(node):
                for each, steps in above(parent).items():
                    found[each] = max(found.get(each, 0), steps + 1)
            return found

        members, heights = defaultdict(list), defaultdict[Node, int](int)
        for number, node in enumerate(classes):
            for each, steps in above(node).items():
                members[each].append(number)
                heights[each] = max(heights[each], steps)
        self.nodes = sorted(members, key=lambda node: (len(members[node]), heights[node]))  # most specific first
        self._classes, self._members, self._heights = classes, members, heights
        self._sizes = np.array([len(members[node]) for node in self.nodes])
        below = np.concatenate([members[node] for node in self.nodes])
        self._holds = csr_array((np.ones(len(below), np.float32), below, np.r_[0, self._sizes.cumsum()]))

    @cached_property
    def costs(self) -> NDArray[np.uint8]:
        """(answer, truth): the height of their lowest common ancestor, or 0 if the answer is a kind of the truth."""
        costs = np.zeros((len(self._classes),) * 2, np.uint8)
        for node in sorted(self.nodes, key=lambda node: -self._heights[node]):
            costs[np.ix_(self._members[node], self._members[node])] = self._heights[node]
        for truth, node in enumerate(self._classes):
            costs[self._members[node], truth] = 0
        return costs

    def cheapest(self, chances: Array) -> Ints:
        """For each row, the class with the least expected cost."""
        blocks = (self.costs[at : at + _AT_ONCE].astype(np.float32) for at in range(0, len(self.costs), _AT_ONCE))
        return (np.hstack([chances @ each.T for each in blocks]) - 1e-4 * chances).argmin(axis=1)

    def surest(self, chances: Array, confidence: float) -> list[tuple[Node, float]]:
        """For each row, the node with fewest classes whose chance reaches `confidence`; and that chance."""
        totals = (self._holds @ chances.T).T.clip(0, 1)
        totals[:, self._sizes == len(self._classes)] = 1  # whatever the rounding
        best = np.where(totals >= confidence, self._sizes - totals.astype(float) / 2, np.inf).argmin(axis=1)
        return [(self.nodes[at], float(row[at])) for at, row in zip(best, totals, strict=True)]
