"""The order of asking: the most useful images, varied, with a random check at a steady rate."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from boxhound.selection.variety import likeness

_SHORTLIST = 256


@dataclass(frozen=True)
class Queue:
    """The images still to be asked about, as parallel arrays."""

    ids: NDArray[np.intp]
    worth: NDArray[np.floating]
    looks: (
        NDArray[np.float32] | None
    )  # if batches are to be varied: for the first images, which are all that were scored
    check_order: NDArray[np.floating]  # the held-out images go in this random order; the others have NaN
    check_every: int
    asked: int  # images answered so far, and how many of those were checks
    checked: int

    def order(self, taken: Collection[int] = (), barred: Collection[int] = ()) -> Iterator[int]:
        """Ids to ask about. `taken` are out already or just answered; `barred` must merely not come up."""
        is_out = np.isin(self.ids, list(taken))
        free, out = ~is_out & ~np.isin(self.ids, list(barred)), np.flatnonzero(is_out).tolist()
        asked, checked = self.asked + len(out), self.checked + int((~np.isnan(self.check_order[out])).sum())
        checks, others = (map(int, rows[free[rows]]) for rows in self._sorted)
        best: list[int] = []
        while True:
            best += islice(others, _SHORTLIST - len(best))
            due = checked < (asked + 1) // self.check_every or not best
            if due and (row := next(checks, None)) is not None:
                checked += 1
            elif best:
                row = best.pop(self._most_novel(best, out))
            else:
                return
            out.append(row)
            asked += 1
            yield int(self.ids[row])

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows of the checks, and of the others, each best first."""
        checks, others = np.flatnonzero(~np.isnan(self.check_order)), np.flatnonzero(np.isnan(self.check_order))
        return checks[self.check_order[checks].argsort()], others[np.argsort(-self.worth[others], kind="stable")]

    def _most_novel(self, best: list[int], out: list[int]) -> int:
        if self.looks is None:
            return 0
        rows, others = ([row for row in each if row < len(self.looks)] for each in (best, out))
        if not (rows and others):
            return 0
        # An image like one whose answer is still to come would mostly teach the same thing again.
        repeat = likeness(self.looks[rows], self.looks[others]).max(axis=1)
        return best.index(rows[(self.worth[rows] * (1 - repeat)).argmax()])
