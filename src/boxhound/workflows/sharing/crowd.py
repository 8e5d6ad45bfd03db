"""The owner's side of a shared project, for the commands, the page and Python alike."""

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from boxhound.credits import one_line
from boxhound.crowd.terms import UNIT
from boxhound.errors import BoxhoundError, NotFoundError
from boxhound.store import Store
from boxhound.store.people import Invitation

if TYPE_CHECKING:
    from boxhound.workflows.sharing.consensus import Consensus

MAX_PLACES = 10_000
TASKS = ("boxes", "grid", "both")

_PROLIFIC_QUERY = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
_PROLIFIC_QUOTA = 30


class Crowd:
    """Given a server's `consensus`, it reads that and leaves the merging to the server."""

    def __init__(self, store: Store, consensus: "Consensus | None" = None) -> None:
        self._store = store
        self._served = consensus is not None
        self._consensus = consensus

    def invite(
        self, label: str = "", task: str = "boxes", places: int = 1000, prolific: str = "", quota: int | None = None
    ) -> dict[str, Any]:
        """A new link. `prolific` is a study's completion code, and `quota` the answers asked of each worker."""
        if task not in TASKS:
            raise BoxhoundError(f'There is no task "{task}". Choose from: {", ".join(TASKS)}.')
        if not 1 <= places <= MAX_PLACES or not 1 <= (1 if quota is None else quota) <= MAX_PLACES:
            raise BoxhoundError(f"The places and the quota must each be from 1 to {MAX_PLACES:,}.")
        if not re.fullmatch(r"[\w-]{0,64}", code := prolific.strip(), re.ASCII):
            raise BoxhoundError(f'"{code}" is not a completion code. Give only its letters and digits, as in C1A2B3.')
        quota = quota or (_PROLIFIC_QUOTA if code else 0)
        return self._shown(self._store.people.invite(one_line(label)[:80], task, places, code, quota))

    def invitations(self) -> list[dict[str, Any]]:
        return [self._shown(each) for each in self._store.people.invitations() if each.task in TASKS]

    def revoke(self, invitation: int) -> None:
        """Shut out everyone who came by it. Their answers stay."""
        self._store.people.revoke(invitation)

    def configure(self, **terms: Any) -> None:
        """Change any of `budget`, `money`, `price`, `least`, `most`, `lease_seconds` and `instructions`."""
        tasks = self._store.tasks
        with self._store.database.transaction():
            changed, (answers, money) = tasks.terms().changed(**terms), tasks.committed()
            if not changed.covers(answers, money):
                raise BoxhoundError(
                    f"That is less than is spent or promised already: {answers:,} answers, costing {money / UNIT:g}. "
                    "The budget counts from the project's start."
                )
            tasks.set_terms(changed)

    def status(self) -> dict[str, Any]:
        spent = self._store.tasks.spent()
        terms = self._store.tasks.terms().shown()
        return {"answers": spent.answers, "cost": spent.money / UNIT, **terms}

    def workers(self) -> list[dict[str, Any]]:
        from boxhound.workflows.sharing.reports import worker_reports

        return worker_reports(self._store, self.consensus())

    def comments(self) -> list[dict[str, Any]]:
        return self._store.people.comments()

    def withdraw(self, worker: int, withdrawn: bool = True) -> None:
        """Leave a worker's answers out of the labels, or put them back. They are kept either way."""
        if not 0 < worker < 2**63 or not self._store.people.workers("id = ?", worker):
            raise NotFoundError(f"There is no worker {worker}. List them with 'boxhound crowd workers'.")
        self._store.people.update(worker, withdrawn=withdrawn, owed=0)
        self.merge()

    def merge(self) -> None:
        """Run consensus again on every raw answer. A server that shares the project does that by itself."""
        from boxhound.workflows.sharing.consensus import only_one

        with only_one(self._store) as alone:
            if alone:
                self.consensus().publish()

    def answers(self, kind: str = "boxes") -> list[dict[str, Any]]:
        """The raw answers of workers who are not withdrawn, as rows for `boxhound consensus`."""
        from boxhound.workflows.sharing.reports import answer_rows

        return answer_rows(self._store, self.consensus(), kind)

    def consensus(self) -> "Consensus":
        from boxhound.workflows.sharing.consensus import Consensus

        self._consensus = self._consensus or Consensus(self._store)
        if not self._served:
            self._consensus.weigh()
        return self._consensus

    def _shown(self, invitation: Invitation) -> dict[str, Any]:
        link = f"{self._store.people.address()}join/{quote(invitation.token)}"
        shown = {key: value for key, value in vars(invitation).items() if key != "token"}
        return shown | {"revoked": bool(invitation.revoked), "link": link + _PROLIFIC_QUERY * bool(invitation.code)}
