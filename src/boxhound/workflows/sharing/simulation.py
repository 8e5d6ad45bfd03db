"""The real loop and the real desk, with made-up workers who answer from a label file."""

from collections.abc import Iterator, Mapping
from time import perf_counter

import numpy as np

from boxhound.boxes import Labels
from boxhound.crowd.simulated import make_crowd
from boxhound.errors import BoxhoundError
from boxhound.workflows.loop import Loop, Turn
from boxhound.workflows.sharing.admission import identify, join
from boxhound.workflows.sharing.consensus import only_one
from boxhound.workflows.sharing.desk import Desk
from boxhound.workflows.sharing.evidence import to_boxes

_MAX_WORKERS = 1000


def crowd_turns(
    loop: Loop, turn: Turn, truth: Mapping[int, Labels], budget: int, size: int, careless: float
) -> Iterator[tuple[Turn, float]]:
    """Each turn that the crowd's labels bring about, with its seconds, until `budget` images are labelled."""
    if not 1 <= size <= _MAX_WORKERS or not 0 <= careless <= 1:
        raise BoxhoundError(f"There must be from 1 to {_MAX_WORKERS:,} workers, and a careless share from 0 to 1.")
    store, rng = loop.pool.store, np.random.default_rng(loop.seed)
    with only_one(store) as alone:
        if not alone:
            raise BoxhoundError("This project is being shared. Stop that server, or simulate on a copy.")
        invitation = store.people.invite("simulated", "boxes", size, "", 0)
        try:
            crowd = [
                (identify(store, join(store, invitation.token, f"simulated: {each.kind}", ("", "", ""), ""))[0], each)
                for each in make_crowd(size, careless, rng)
            ]
            desk, names = (
                Desk(store, loop.pool, loop.seed, barred=set(range(store.images.last_id() + 1)) - truth.keys()),
                store.classes.names_by_id(),
            )
            ids, idle = {each.name: each.id for each in turn.known.classes}, 0
            labelled, unlearned = turn.queue.asked, False
            while labelled < budget and idle < 2:
                idle += 1
                for at in rng.permutation(size):
                    worker, person = crowd[at]
                    may_open = labelled + len(desk.consensus.waiting) < budget
                    if isinstance(task := desk.next_task(worker, invitation, turn, may_open), str):
                        continue
                    image, _, suggested, _ = task.showings[0]
                    seen = truth[image.id].boxes.scaled(1 / image.width, 1 / image.height)
                    boxes = person.boxes(seen, to_boxes(suggested, names), list(ids), rng)
                    answer = {"boxes": [[ids[box.label], *box[1:5]] for box in boxes], "crowded": []}
                    desk.submit(worker, invitation, task.token, lambda task: [answer])  # noqa: B023 (called at once)
                    idle, start = 0, perf_counter()
                    if desk.review():
                        labelled = sum(len(given.answered) == len(ids) for given in store.answers.labels().values())
                        left = min(budget - turn.queue.asked, loop.pool.method.round(turn.queue.asked))
                        if not (unlearned := left > 1 and labelled < turn.queue.asked + left):
                            yield (turn := loop.turn()), perf_counter() - start
                if idle and (desk.review() or unlearned):
                    yield (turn := loop.turn()), 0
                    labelled, unlearned = turn.queue.asked, False
        finally:
            store.people.revoke(invitation.id)
