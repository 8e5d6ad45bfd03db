"""The project's SQLite file: opening, migrating and transactions."""

import json
import sqlite3
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from boxhound.errors import BoxhoundError, StorageError
from boxhound.store.migrations import MIGRATIONS

AMONG = "IN (SELECT value FROM json_each(?))"  # takes `listed` ids, however many

_APPLICATION_ID = 0x424F5848  # "BOXH"


def listed(ids: Iterable[int]) -> str:
    return json.dumps(list(map(int, ids)))


class Database:
    """One connection, shared between threads. Other processes may use the file at the same time."""

    def __init__(self, path: Path, features: str) -> None:
        self._path = path
        self._lock = threading.RLock()
        with self._guarded():
            self._connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        try:
            self._prepare(features)
        except BaseException:
            self.close()
            raise

    def run(self, sql: str, *values: Any) -> list[Any]:
        with self._guarded():
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing, and on disk when the outermost block ends. Reads inside it see one moment."""
        with self._guarded():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield

    @contextmanager
    def revising(self) -> Iterator[None]:
        """A transaction on classes or answers. It raises the revision if it changes anything."""
        with self.transaction():
            before = self._connection.total_changes
            yield
            if self._connection.total_changes != before:
                self.run("UPDATE project SET revision = revision + 1")

    def copy_to(self, path: Path) -> None:
        with self._guarded(), closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _prepare(self, features: str) -> None:
        self._version()  # before anything is written to a file that may not be ours
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "foreign_keys = ON"):
            self.run(f"PRAGMA {pragma}")
        if self._version() == len(MIGRATIONS):
            return
        with self.transaction():
            version = self._version()
            for step in MIGRATIONS[version:]:
                for statement in step:
                    self.run(statement)
            if version == 0:
                self.run(f"PRAGMA application_id = {_APPLICATION_ID}")
                self.run("INSERT INTO project (uuid, features) VALUES (?, ?)", uuid.uuid4().hex, features)
            self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        with self.transaction(write=False):
            version: int = self.value("PRAGMA user_version")
            if self.value("PRAGMA application_id") != _APPLICATION_ID and self.value("SELECT 1 FROM sqlite_master"):
                raise BoxhoundError(f"{self._path} is not a Boxhound project. Name another folder with -p.")
        if version > len(MIGRATIONS):
            raise BoxhoundError(
                f"{self._path.parent} was saved by a newer Boxhound (format {version}; this one reads up to "
                f"{len(MIGRATIONS)}). Upgrade Boxhound to open it."
            )
        return version

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
                raise  # our own mistakes
            except sqlite3.DatabaseError as error:
                raise StorageError(
                    f"Could not use {self._path} ({error}). Check the disk's space and permissions, "
                    "or restore the file from a copy."
                ) from error
