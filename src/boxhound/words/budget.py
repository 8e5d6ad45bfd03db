"""Which search the next image should come from."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from boxhound.words.queries import Query, Role

LOOK_ALIKE_SHARE = 0.10
UNRELATED_SHARE = 0.05

_PRIOR = {Role.NAME: (3, 1), Role.VARIANT: (1, 1)}


class Yield(NamedTuple):
    """How many of a query's recent images showed the object, and how many did not. Either may be a fraction."""

    hits: float = 0
    misses: float = 0


class Budget:
    """Classes get equal shares. In a class, Thompson sampling favours the queries that yield, and still tries all."""

    def __init__(self, seed: int = 0) -> None:
        self.yields: dict[tuple[int, str], Yield] = {}  # by class id and words
        self.spent: Counter[str] = Counter()  # images, by words
        self.barren: Counter[str] = Counter()  # pages of results with no usable link, by words
        self._rng = np.random.default_rng(seed)

    def choose(self, queries: Mapping[int, Sequence[Query]], usable: Sequence[tuple[int, Query]]) -> Query | None:
        """One of the `usable` queries, each given with its class. None once none of them is for an object."""
        wanted = defaultdict(list)
        for owner, query in usable:
            if query.role in _PRIOR:
                wanted[owner].append(query)
        if not wanted:
            return None

        roles = {query.words: query.role for each in queries.values() for query in each}
        has_look_alikes = any(query.role == Role.LOOK_ALIKE for _, query in usable)
        shares = {Role.LOOK_ALIKE: LOOK_ALIKE_SHARE, Role.UNRELATED: UNRELATED_SHARE * (1 if has_look_alikes else 2)}
        total = 1 + sum(self.spent[words] for words in roles)
        for role, share in shares.items():
            behind = sum(self.spent[words] for words in roles if roles[words] == role) + 1 <= share * total
            if behind and (others := [query for _, query in usable if query.role == role]):
                return min(others, key=lambda query: self.spent[query.words] + self.barren[query.words])

        owner = min(wanted, key=lambda each: sum(self.spent[q.words] for q in queries[each] if q.role in _PRIOR))
        return max(wanted[owner], key=lambda query: self._draw(owner, query))

    def _draw(self, owner: int, query: Query) -> float:
        hits, misses = np.add(_PRIOR[query.role], self.yields.get((owner, query.words), Yield()))
        return float(self._rng.beta(hits, misses + self.barren[query.words]))
