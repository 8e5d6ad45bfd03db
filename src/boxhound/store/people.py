"""Who may work on a shared project: its owner's key, invitations, workers, and what they have had to say."""

import secrets
import time
from dataclasses import dataclass, fields
from typing import Any

from boxhound.errors import NotFoundError
from boxhound.store.database import Database
from boxhound.store.images import digest

OWN = "own"  # the task of the invitation by which the owner votes in `collect`


@dataclass(frozen=True)
class Invitation:
    id: int
    token: str
    label: str
    task: str  # boxes, grid or both
    places: int
    code: str  # Prolific's completion code; empty for any other invitation
    quota: int  # answers asked of each worker; 0 for no end
    revoked: bool


@dataclass(frozen=True)
class Worker:
    id: int
    invitation_id: int
    person: int  # the id of their first row, if they came by several invitations
    name: str
    participant: str  # Prolific's ids, as are the next two
    study: str
    submission: str
    done: int
    owed: int  # answers of their quota that the budget holds for them
    price: int  # of those
    quiz_failures: int
    quiz_passed: bool
    finished: bool
    withdrawn: bool
    last_seen: float


_INVITATION, _WORKER = (", ".join(each.name for each in fields(kind)) for kind in (Invitation, Worker))


class People:
    def __init__(self, database: Database) -> None:
        self._db = database

    def owner_key(self, renew: bool = False) -> str:
        self._db.run("UPDATE sharing SET owner_key = ? WHERE owner_key IS NULL OR ?", _secret(), renew)
        return self._db.value("SELECT owner_key FROM sharing")

    def address(self) -> str:
        """Where the project was last shared."""
        return self._db.value("SELECT address FROM sharing")

    def set_address(self, address: str) -> None:
        self._db.run("UPDATE sharing SET address = ?", address)

    def invite(self, label: str, task: str, places: int, code: str, quota: int) -> Invitation:
        sql = f"INSERT INTO invitations VALUES (NULL, ?, ?, ?, ?, ?, ?, 0) RETURNING {_INVITATION}"
        return Invitation(*self._db.run(sql, _secret(), label, task, places, code, quota)[0])

    def invitations(self) -> list[Invitation]:
        return [Invitation(*row) for row in self._db.run(f"SELECT {_INVITATION} FROM invitations ORDER BY id")]

    def invitation(self, number: int) -> Invitation:
        return Invitation(*self._db.run(f"SELECT {_INVITATION} FROM invitations WHERE id = ?", number)[0])

    def invited_by(self, token: str) -> Invitation | None:
        rows = self._db.run(f"SELECT {_INVITATION} FROM invitations WHERE token = ? AND NOT revoked", token)
        return Invitation(*rows[0]) if rows else None

    def revoke(self, number: int) -> None:
        with self._db.transaction():
            if not 0 < number < 2**63 or not self._db.run(
                "UPDATE invitations SET revoked = 1 WHERE id = ? RETURNING id", number
            ):
                raise NotFoundError(f"There is no invitation {number}. List them with 'boxhound crowd'.")
            self._db.run("UPDATE workers SET owed = 0 WHERE invitation_id = ?", number)

    def enrol(self, invitation: Invitation, person: int | None, name: str, ids: tuple[str, str, str]) -> Worker:
        sql = """INSERT INTO workers (invitation_id, name, participant, study, submission, last_seen)
            VALUES (?, ?, ?, ?, ?, ?) RETURNING id"""
        with self._db.transaction():
            number = self._db.value(sql, invitation.id, name, *ids, time.time())
            self.update(number, person=person or number)
            return self.workers("id = ?", number)[0]

    def new_key(self, worker: Worker) -> str:
        """Only its hash is kept."""
        self.update(worker.id, key=digest((key := _secret()).encode()))
        return key

    def with_key(self, key: str) -> Worker | None:
        return next(iter(self.workers("key = ?", digest(key.encode(errors="replace")))), None)

    def workers(self, where: str = "1", *values: Any) -> list[Worker]:
        return [
            Worker(*row) for row in self._db.run(f"SELECT {_WORKER} FROM workers WHERE {where} ORDER BY id", *values)
        ]

    def update(self, worker: int, **values: Any) -> None:
        columns = ", ".join(f"{name} = ?" for name in values)
        self._db.run(f"UPDATE workers SET {columns} WHERE id = ?", *values.values(), worker)

    def at_work(self, since: float) -> list[tuple[int, str]]:
        """Each person who may yet ask for a task, with the kind that their invitation gives."""
        sql = """SELECT person, task FROM workers JOIN invitations ON invitations.id = invitation_id
            WHERE last_seen > ? AND NOT (finished OR withdrawn OR revoked)"""
        return self._db.run(sql, since)

    def comment(self, worker: Worker, image: int | None, kind: str, text: str, task: int | None = None) -> None:
        self._db.run("INSERT INTO comments VALUES (NULL, ?, ?, ?, ?, ?)", worker.id, image, kind, text, task)

    def comment_count(self, worker: Worker) -> int:
        return self._db.value("SELECT count(*) FROM comments WHERE worker_id = ?", worker.id)

    def comments(self) -> list[dict[str, Any]]:
        sql = """SELECT worker_id, sha256, kind, text FROM comments LEFT JOIN images ON images.id = image_id
            ORDER BY comments.id"""
        return [dict(zip(("worker", "image", "kind", "text"), row, strict=True)) for row in self._db.run(sql)]


def _secret() -> str:
    return secrets.token_hex(16)
