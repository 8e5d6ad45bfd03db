"""The order of asking: the most useful images, varied, with a random check at a steady rate."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boxhound.selection.variety import likeness

_SHORTLIST = 256


@dataclass(frozen=True)
class Queue:
    """The images still to be asked about, as parallel arrays."""

    ids: NDArray[np.intp]
    worth: NDArray[np.floating]
    looks: NDArray[np.float32] | None  # a vector for each image, if batches are to be varied
    check_order: NDArray[np.floating]  # the held-out images go in this random order; the others have NaN
    check_every: int
    asked: int  # images answered so far, and how many of those were checks
    checked: int

    def order(self, taken: Collection[int] = (), barred: Collection[int] = ()) -> Iterator[int]:
        """Ids to ask about. `taken` are out already or just answered; `barred` must merely not come up."""
        is_check, out = ~np.isnan(self.check_order), np.isin(self.ids, list(taken))
        free = ~out & ~np.isin(self.ids, list(barred))
        asked, checked = self.asked + int(out.sum()), self.checked + int((out & is_check).sum())
        while free.any():
            checks, others = np.flatnonzero(free & is_check), np.flatnonzero(free & ~is_check)
            if len(checks) and (checked < (asked + 1) // self.check_every or not len(others)):
                row, checked = checks[self.check_order[checks].argmin()], checked + 1
            else:
                row = self._best(others, np.flatnonzero(out))
            free[row], out[row], asked = False, True, asked + 1
            yield int(self.ids[row])

    def _best(self, rows: NDArray[np.intp], out: NDArray[np.intp]) -> np.intp:
        if self.looks is None or not len(out):
            return rows[self.worth[rows].argmax()]
        rows = rows[np.argsort(-self.worth[rows], kind="stable")[:_SHORTLIST]]
        # An image like one whose answer is still to come would mostly teach the same thing again.
        repeat = likeness(self.looks[rows], self.looks[out]).max(axis=1)
        return rows[(self.worth[rows] * (1 - repeat)).argmax()]
