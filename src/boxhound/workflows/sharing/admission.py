"""Let people in by an invitation, and keep what is promised to them within the budget."""

import re
import time

from boxhound.credits import one_line
from boxhound.errors import BoxhoundError, NameNeededError, NotAllowedError
from boxhound.store import Store
from boxhound.store.people import OWN, Invitation, Worker
from boxhound.store.tasks import HOLD_SECONDS

_PROLIFIC_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_CLOSED = "This link is not valid, or has been revoked. Ask for a new one."


def join(store: Store, token: str, name: str, ids: tuple[str, str, str], old_key: str) -> str:
    """The worker's key. `ids` are Prolific's: participant, study and session. `old_key` tells who is coming back."""
    people = store.people
    with store.database.transaction():
        if not (invitation := people.invited_by(token)):
            raise NotAllowedError(_CLOSED)
        if not invitation.code:
            ids = ("", "", "")
            same = people.workers("person = ?", known.person) if (known := people.with_key(old_key)) else []
        elif all(map(_PROLIFIC_ID.fullmatch, ids)):
            same, name = people.workers("participant = ?", ids[0]), ids[0]
        else:
            raise BoxhoundError("This link lacks your Prolific ids. Open the study from Prolific.")

        if worker := next((each for each in same if each.invitation_id == invitation.id), None):
            if worker.submission != ids[2]:  # a participant's id alone is no secret
                raise NotAllowedError("You have taken part in this study already, under another submission.")
            return old_key if people.with_key(old_key) == worker else people.new_key(worker)
        if len(people.workers("invitation_id = ?", invitation.id)) >= invitation.places:
            raise NotAllowedError("Every place under this link is taken.")
        if not (name := one_line(name)[:80] or (same[0].name if same else "Owner" * (invitation.task == OWN))):
            raise NameNeededError("Type your name, so that the owner can tell who did what.")
        worker = people.enrol(invitation, same[0].person if same else None, name, ids)
        if invitation.quota and reserve(store, worker, invitation) is None:
            raise NotAllowedError("This study is full. Please return your submission.")
        return people.new_key(worker)


def identify(store: Store, key: str) -> tuple[Worker, Invitation]:
    if (
        not (worker := store.people.with_key(key))
        or (invitation := store.people.invitation(worker.invitation_id)).revoked
    ):
        raise NotAllowedError(_CLOSED)
    return worker, invitation


def holds_a_place(worker: Worker) -> bool:
    """Whether the budget has the rest of their quota set aside."""
    return worker.owed > 0 and worker.last_seen > time.time() - HOLD_SECONDS


def reserve(store: Store, worker: Worker, invitation: Invitation) -> int | None:
    """The price of this worker's next answer, if the budget can pay it. Call it in the transaction that promises it.

    A whole quota is set aside at once, so that nobody is turned away half done.
    """
    now = time.time()
    if holds_a_place(worker):
        store.people.update(worker.id, last_seen=now)
        return worker.price
    terms, committed = store.tasks.terms(), store.tasks.committed()
    owed = max(invitation.quota - worker.done, 0)
    if not terms.covers(committed.answers + (owed or 1), committed.money + (owed or 1) * terms.price):
        return None
    store.people.update(worker.id, last_seen=now, owed=owed, price=terms.price)
    return terms.price
