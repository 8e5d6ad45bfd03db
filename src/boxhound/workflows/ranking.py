"""From the scores of a pool's images to the order of asking."""

from collections.abc import Mapping, Sequence

import numpy as np

from boxhound.boxes import Floats
from boxhound.detector.windows import Array
from boxhound.selection.strategies import Strategy, Survey
from boxhound.selection.variety import distinguish, spread, uncovered
from boxhound.workflows.scanning import Scan
from boxhound.workflows.training import Knowledge


class Ranking:
    """What images are worth, given one state of knowledge. `answered` has the whole vectors of the latest answered.

    `centre` is the pool's mean whole vector, when not all of it is scored.
    """

    def __init__(
        self, strategy: Strategy, known: Knowledge, answered: Sequence[Array], centre: Array | None, seed: list[int]
    ) -> None:
        self._strategy, self._known, self._answered, self._centre, self._seed = strategy, known, answered, centre, seed
        self.holding = np.array([known.holding[name] for name in known.names])

    def alone(self, scans: Mapping[int, Scan]) -> Floats:
        """What each is worth, without what it would teach about the others."""
        found = _stacked(scans)
        gains = self._gains(list(scans), found)
        return gains * uncovered(*self._looks(found)) if self._strategy.varied else gains

    def together(self, scans: Mapping[int, Scan]) -> tuple[Floats, Array | None, Array]:
        """What each is worth; its look, if batches are to be varied; and its highest score for each class."""
        found = _stacked(scans)
        gains, top = self._gains(list(scans), found), found.scores[:, :, 0]
        if not self._strategy.varied:
            return gains, None, top
        own, answered = self._looks(found)
        return spread(gains, own, answered), own, top

    def _gains(self, ids: list[int], found: Scan) -> Floats:
        survey, known = Survey(found.scores, found.margins, found.windows, self.holding), self._known
        by_class = self._strategy.worth(survey, np.random.default_rng(self._seed)).copy()
        for row in np.flatnonzero(np.isin(ids, list(known.labels))):
            by_class[row] *= [name not in known.labels[ids[row]].answered for name in known.names]
        return by_class.sum(axis=1)

    def _looks(self, found: Scan) -> tuple[Array, Array]:
        looks = distinguish(np.vstack([found.whole, *self._answered]), self._centre)
        return looks[: len(found.whole)], looks[len(found.whole) :]


def _stacked(scans: Mapping[int, Scan]) -> Scan:
    return Scan(*map(np.array, zip(*scans.values(), strict=True)))
