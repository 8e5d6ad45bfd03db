"""Where each synset stands: its candidates, what the votes add up to, and what is most worth asking next."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

import numpy as np

from boxhound.crowd.terms import Terms
from boxhound.crowd.verifying import Ballots, weigh
from boxhound.store.images import Ids
from boxhound.words.queries import Query
from boxhound.workflows.collecting.order import Branch, Order, queries_for
from boxhound.workflows.pool import Pool
from boxhound.workflows.sharing.composing import GRID_IMAGES

_WORTH_A_VOTE = 0.25  # chance; or half the mean of the candidates', if that is less
_LEAST_GRID = 4
_FIRST_CHECKS = 2  # unlikely images in someone's first grid; later ones have one


class Case:
    """`taken` says which synset has each accepted image, and is shared by all. The caller holds a lock."""

    def __init__(self, pool: Pool, order: Order, branch: Branch, taken: dict[int, int]) -> None:
        self.branch, self.sense, self.number = branch, branch.sense, branch.sense.number
        self.wanted = order.wanted.each
        self.exhausted = False  # its searches have no more to give
        self.accepted: Ids = np.zeros(0, np.intp)  # places in `ids`, surest first
        self.ids: Ids = np.zeros(0, np.intp)
        self._pool, self._order, self._taken = pool, order, taken

    @cached_property
    def queries(self) -> list[Query]:
        return queries_for(self._order.wordnet, self.sense)

    @property
    def missing(self) -> int:
        return 0 if self.unpicturable else self.wanted - len(self.accepted)

    def refresh(self, terms: Terms) -> None:
        store, taken = self._pool.store, self._taken
        for image in self.ids[self.accepted].tolist():
            del taken[image]
        votes = np.array(store.synsets.votes(self.number), np.intp).reshape(-1, 4)
        found = store.crawls.found([each.words for each in self.queries], self._order.plan.filters)
        self.ids, looks = self._pool.looks.held(sorted({*found, *votes[:, 0].tolist()}))
        image, person, yes, own = votes[np.isin(votes[:, 0], self.ids)].T
        ballots = Ballots(at := np.searchsorted(self.ids, image), person, yes > 0, own > 0)
        self.belief, self.votes = weigh(looks, ballots), np.bincount(at, minlength=len(self.ids))
        chances, decided = self.belief.chances, np.bincount(at, own, len(self.ids)) > 0

        self.doubters = doubters = store.synsets.doubters(self.number)
        others = set(person[yes > 0].tolist()) - doubters.keys()
        self.unpicturable = any(doubters.values()) or (len(doubters) >= terms.least and len(doubters) > len(others))

        free = np.array([each not in taken for each in self.ids.tolist()], bool)
        agreed = (chances >= self._order.wanted.precision) & (
            decided | (np.bincount(at, yes, len(self.ids)) >= terms.least)
        )
        order = np.argsort(-chances, kind="stable")
        self.accepted = order[(agreed & free)[order]][: 0 if self.unpicturable else self.wanted]
        taken |= dict.fromkeys(self.ids[self.accepted].tolist(), self.number)
        floor = min(_WORTH_A_VOTE, self.belief.priors.sum() / (2 * len(self.ids) + 1))
        self._open = order[(~agreed & ~decided & (chances >= floor) & (self.votes < terms.most))[order]]

    def hopefuls(self, gone: Collection[int]) -> list[int]:
        """The images that are worth another vote, likeliest first."""
        return [each for each in self.ids[self._open].tolist() if each not in self._taken and each not in gone]

    def grid(self, person: int, out: Counter[int], gone: Collection[int], rng: np.random.Generator) -> list[int]:
        """`out` has the images that others have in hand."""
        if not self.missing or person in self.doubters or not (hopefuls := self.hopefuls(gone)):
            return []
        seen, reach = set(self._pool.store.synsets.shown(self.number, person)), 2 * self.missing + GRID_IMAGES
        checks = 1 if seen else _FIRST_CHECKS
        room = min(self.missing - len(out.keys() & hopefuls), GRID_IMAGES - checks)
        # Someone who is far ahead of the others waits for them.
        if room <= 0 or not (likely := [each for each in hopefuls[:reach] if each not in seen and each not in out]):
            return []
        likely = likely[: max(room, _LEAST_GRID)]
        # Unlikely ones tell a careful yes from a yes to everything, and show the classifier what to avoid.
        unlikely = self.ids[(self.votes == 0) & (self.belief.priors <= np.median(self.belief.priors))].tolist()
        others = [each for each in unlikely if not (each in seen or each in out or each in gone or each in likely)]
        return rng.permutation([*likely, *rng.permutation(others)[: min(checks, 1 + len(likely) // 5)]]).tolist()
