"""What a crawl needs in order to go on: its plan, how far each search has come, and which hosts said to wait."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from boxhound.outcomes import KEPT, Outcome
from boxhound.store.database import AMONG, Database


class Crawls:
    def __init__(self, database: Database) -> None:
        self._db = database

    def plan(self) -> str | None:
        return self._db.value("SELECT plan FROM project")

    def save_plan(self, plan: str) -> None:
        self._db.run("UPDATE project SET plan = ?", plan)

    def search(self, source: str, words: str, filters: str) -> tuple[int, dict[str, Any] | None]:
        """A search's id and cursor. The cursor starts empty, and is None after the last page."""
        with self._db.transaction():
            self._db.run("INSERT OR IGNORE INTO searches VALUES (NULL, ?, ?, ?, '{}')", source, words, filters)
            sql = "SELECT id, cursor FROM searches WHERE (source, words, filters) = (?, ?, ?)"
            ((number, cursor),) = self._db.run(sql, source, words, filters)
        return number, json.loads(cursor)

    def advance(self, search: int, cursor: Mapping[str, Any] | None) -> None:
        self._db.run("UPDATE searches SET cursor = ? WHERE id = ?", json.dumps(cursor), search)

    def latest(self, words: str, count: int) -> list[int | None]:
        """The images that these words brought last, with None for a copy of one that the project had."""
        sql = """SELECT images.id FROM searches JOIN links ON search_id = searches.id
            LEFT JOIN images ON images.sha256 = links.sha256 AND outcome = ?1
            WHERE words = ?2 AND outcome IN (?1, ?3) ORDER BY links.id DESC LIMIT ?4"""
        return [image for (image,) in self._db.run(sql, Outcome.ADDED, words, Outcome.COPY, count)]

    def found(self, words: Sequence[str], filters: str) -> list[int]:
        """The images that any of these searches found, even if another brought them first."""
        sql = f"""SELECT DISTINCT images.id FROM searches JOIN finds ON finds.search_id = searches.id
            JOIN links ON links.id = link_id JOIN images USING (sha256) WHERE words {AMONG} AND filters = ?"""
        return [image for (image,) in self._db.run(sql, json.dumps(words), filters)]

    def images_by_words(self) -> dict[str, int]:
        sql = """SELECT words, count(*) FROM searches JOIN links ON search_id = searches.id
            WHERE outcome IN (?, ?) GROUP BY words ORDER BY 2 DESC"""
        return dict(self._db.run(sql, *KEPT))

    def pauses(self) -> dict[str, float]:
        return dict(self._db.run("SELECT host, until FROM pauses"))

    def save_pauses(self, pauses: Mapping[str, float]) -> None:
        for host, until in pauses.items():
            self._db.run("INSERT OR REPLACE INTO pauses VALUES (?, ?)", host, until)
