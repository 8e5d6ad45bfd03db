"""What has been worked out from files outside any project, kept in the user's cache."""

import io
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxhound.files import user_cache
from boxhound.store.images import digest

_KEPT_SECONDS = 30 * 86400


class Memo:
    """For one `kind` of result about one folder. Threads and processes may share it. It only ever saves time."""

    def __init__(self, folder: Path, kind: str) -> None:
        (home := user_cache() / "examples").mkdir(parents=True, exist_ok=True)
        (path := home / f"{digest(os.fsencode(folder.resolve()))[:16]}-{kind}").touch()
        for old in home.iterdir():
            with suppress(OSError):
                if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    old.unlink()
        self._path, self._lock = path, threading.Lock()
        self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._connection.close)
        for sql in ("PRAGMA synchronous = OFF", "CREATE TABLE IF NOT EXISTS memo (key TEXT PRIMARY KEY, stamp, value)"):
            self._run(sql)

    def get(self, key: str, files: Sequence[Path], work: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """The result of `work`, which is done again once any of `files` has changed."""
        stats = [(str(file), (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file in files]
        key, stamp = ascii(key), ascii(stats)
        for sealed, value in self._run("SELECT stamp, value FROM memo WHERE key = ?", key):
            if sealed == digest(stamp.encode() + value):
                return np.load(io.BytesIO(value))
        np.save(out := io.BytesIO(), result := work())
        self._run("REPLACE INTO memo VALUES (?, ?, ?)", key, digest(stamp.encode() + out.getvalue()), out.getvalue())
        return result

    def _run(self, sql: str, *values: Any) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(sql, values).fetchall()
            except sqlite3.OperationalError:  # the disk is full, or another process is slow
                return []
            except sqlite3.DatabaseError:  # damaged
                with suppress(OSError):
                    self._path.unlink()
                return []
