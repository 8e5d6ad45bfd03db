"""Tasks leased to workers, their raw answers, and the money that both stand for. Nothing here is ever rewritten."""

import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from boxhound.crowd.terms import Terms
from boxhound.store.database import Database
from boxhound.store.images import ImageRow
from boxhound.store.people import Worker

HOLD_SECONDS = 7200  # for which the budget keeps the rest of a silent worker's quota

Row = list[Any]  # a box: class id, edges as shares of the image, and any flags


class Showing(NamedTuple):
    """One image of a task."""

    image: ImageRow
    check: bool = False  # the owner has labelled it
    suggested: Sequence[Row] = ()
    planted: Row | None = None  # the suggestion that is wrong on purpose


@dataclass(frozen=True)
class Task:
    id: int
    token: str
    worker: int
    kind: str  # boxes or grid
    classes: list[int]
    price: int
    expires: float
    submitted: bool
    showings: list[Showing]


class Raw(NamedTuple):
    serial: int  # of the task, in the order of submitting
    worker: int
    person: int
    kind: str
    classes: list[int]
    seconds: float
    image: int
    check: bool
    suggested: list[Row]
    planted: Row | None
    answer: Any  # for a grid, true or false; otherwise `boxes`, and the classes `crowded`


class Spending(NamedTuple):
    answers: int
    money: int


class Tasks:
    def __init__(self, database: Database) -> None:
        self._db = database

    def terms(self) -> Terms:
        return Terms.from_json(self._db.value("SELECT terms FROM sharing"))

    def set_terms(self, terms: Terms) -> None:
        self._db.run("UPDATE sharing SET terms = ?", terms.to_json())

    def spent(self) -> Spending:
        return Spending(*self._db.run("SELECT answers, money FROM sharing")[0])

    def earned(self) -> dict[int, int]:
        """The money for each worker's answers."""
        return dict(self._db.run("SELECT worker_id, sum(price) FROM tasks WHERE serial IS NOT NULL GROUP BY worker_id"))

    def committed(self) -> Spending:
        """What is spent, leased out, or held for a quota."""
        sql = """SELECT sum(answers), sum(money) FROM (SELECT answers, money FROM sharing
            UNION ALL SELECT 1, tasks.price FROM tasks JOIN workers ON workers.id = worker_id
                WHERE serial IS NULL AND expires > ?1 AND NOT (owed > 0 AND last_seen > ?2)
            UNION ALL SELECT owed, owed * price FROM workers WHERE owed > 0 AND last_seen > ?2)"""
        return Spending(*self._db.run(sql, now := time.time(), now - HOLD_SECONDS)[0])

    def lease(
        self,
        worker: Worker,
        kind: str,
        classes: list[int],
        price: int,
        seconds: float,
        showings: list[Showing],
        synset: int = 0,
    ) -> Task:
        token, now = secrets.token_hex(16), time.time()
        with self._db.transaction():
            sql = "INSERT INTO tasks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, NULL) RETURNING id"
            number = self._db.value(sql, token, worker.id, kind, json.dumps(classes), price, now, now + seconds)
            for place, (image, check, *boxes) in enumerate(showings):
                sql = "INSERT INTO showings VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?)"
                self._db.run(sql, number, place, worker.person, image.id, check, *map(json.dumps, boxes), synset)
        return Task(number, token, worker.id, kind, classes, price, now + seconds, False, showings)

    def find(self, token: str) -> Task | None:
        return next(iter(self._read("token = ?", token)), None)

    def leased(self, collecting: bool = False) -> list[Task]:
        return self._read("serial IS NULL AND expires > ? AND (synset > 0) = ?", time.time(), collecting)

    def give_up(self, task: Task) -> None:
        self._db.run("UPDATE tasks SET expires = 0 WHERE id = ?", task.id)

    def submit(self, task: Task, answers: Sequence[Any]) -> None:
        with self._db.transaction():
            sql = "UPDATE sharing SET answers = answers + 1, money = money + ? RETURNING answers"
            serial, now = self._db.value(sql, task.price), time.time()
            self._db.run("UPDATE tasks SET serial = ?, submitted = ? WHERE id = ?", serial, now, task.id)
            for place, answer in enumerate(answers):
                sql = "UPDATE showings SET answer = ? WHERE (task_id, place) = (?, ?)"
                self._db.run(sql, json.dumps(answer), task.id, place)
            sql = "UPDATE workers SET done = done + 1, owed = max(owed - 1, 0) WHERE id = ?"
            self._db.run(sql, task.worker)

    def answered(self, after: int) -> list[Raw]:
        # As one row of JSON: SQLite lets go of the interpreter for each row, and a busy server is slow to give it back.
        sql = """SELECT json_group_array(json_array(serial, worker_id, person, kind, json(classes),
                submitted - leased, image_id, is_check, json(suggested), json(planted), json(answer)))
            FROM tasks JOIN showings ON task_id = id WHERE serial > ?"""
        return sorted((Raw(*row) for row in json.loads(self._db.value(sql, after))), key=lambda raw: raw.serial)

    def shown(self) -> list[tuple[int, int]]:
        """Every person and image that have met."""
        return self._db.run("SELECT person, image_id FROM showings WHERE synset = 0")

    def unanswered(self, worker: Worker) -> int:
        sql = """SELECT count(*) FROM tasks WHERE worker_id = ? AND serial IS NULL
            AND id NOT IN (SELECT task_id FROM comments WHERE kind = 'unpicturable' AND task_id)"""
        return self._db.value(sql, worker.id)

    def _read(self, where: str, *values: Any) -> list[Task]:
        sql = f"""SELECT tasks.id, token, worker_id, kind, classes, price, expires, serial, is_check, suggested,
                planted, images.id, sha256, name, width, height
            FROM tasks JOIN showings ON task_id = tasks.id JOIN images ON images.id = image_id
            WHERE {where} ORDER BY tasks.id, place"""
        found: dict[int, Task] = {}
        for number, token, worker, kind, classes, price, expires, serial, check, *rest in self._db.run(sql, *values):
            task = found.setdefault(
                number, Task(number, token, worker, kind, json.loads(classes), price, expires, bool(serial), [])
            )
            task.showings.append(Showing(ImageRow(*rest[2:]), check, *map(json.loads, rest[:2])))
        return list(found.values())
