"""Which answers each export was made from."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any

from boxhound.store.answers import Answers
from boxhound.store.database import Database


class Exports:
    def __init__(self, database: Database, answers: Answers) -> None:
        self._db, self._answers = database, answers

    def record(self, images: Iterable[int] | None) -> dict[str, Any]:
        """Of the answers that stand for these images now; or for those that are trained on. Ids are given as ranges."""
        with self._db.transaction(write=False):
            ids, ((project, revision),) = (
                self._answers.standing(images),
                self._db.run("SELECT uuid, revision FROM project"),
            )
        runs = ([each for _, each in run] for _, run in groupby(enumerate(ids), lambda pair: pair[1] - pair[0]))
        return {
            "boxhound": version("boxhound"),
            "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "project": project,
            "revision": revision,
            "answers": ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs),
        }

    def note(self, format: str, path: Path, record: dict[str, Any]) -> None:
        about = {"format": format, "path": str(path.absolute())} | record
        self._db.run("INSERT INTO exports (record) VALUES (?)", json.dumps(about))

    def all(self) -> list[dict[str, Any]]:
        return [json.loads(text) for (text,) in self._db.run("SELECT record FROM exports ORDER BY id")]
