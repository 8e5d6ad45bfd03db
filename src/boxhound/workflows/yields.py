"""How well each query has yielded its object: by the answers where there are any, and else by the detector."""

from collections.abc import Mapping, Sequence

import numpy as np

from boxhound.store import Store
from boxhound.words.budget import Yield
from boxhound.words.queries import Query
from boxhound.workflows.loop import Turn

_LATEST = 50  # images; a search gets worse as it goes deeper
_ANSWER_WEIGHT = 3
_SHARE_OF_BEST = 0.5  # of the pool's scores, that counts as a sure hit
_SURE = (0.1, 0.5)  # the range that it is kept to


def measure_yields(store: Store, turn: Turn, queries: Mapping[int, Sequence[Query]]) -> dict[tuple[int, str], Yield]:
    yields = {}
    rows = {image: row for row, image in enumerate(turn.queue.ids.tolist())}
    for column, each in enumerate(turn.known.classes):
        scores = turn.top_scores[:, column]
        # Scores from a name alone can all be low, so they are taken against the pool's best.
        sure = float(np.clip(_SHARE_OF_BEST * turn.best_scores[column], *_SURE))

        for query in queries.get(each.id, ()):
            hits = total = 0.0
            for image in store.crawls.latest(query.words, _LATEST):
                if image is None:  # a copy adds nothing
                    total += 1
                elif (given := turn.known.labels.get(image)) and each.name in given.answered:
                    hits += _ANSWER_WEIGHT * (len(given.boxes.of(each.name)) > 0 or each.name in given.crowded)
                    total += _ANSWER_WEIGHT
                elif image in rows and not np.isnan(scores[rows[image]]):
                    hits += min(1, float(scores[rows[image]]) / sure)
                    total += 1
            yields[each.id, query.words] = Yield(hits, total - hits)
    return yields
