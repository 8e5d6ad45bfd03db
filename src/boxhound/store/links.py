"""Every link to an image that was found or given, and what became of it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from boxhound.credits import FIELDS, Credit
from boxhound.outcomes import KEPT, PENDING, Outcome
from boxhound.store.database import AMONG, Database
from boxhound.store.images import digest

COLUMNS = ("url", "outcome", "detail", *FIELDS[1:])

_CREDIT = ", ".join(FIELDS)
_PENDING, _KEPT = (f"outcome IN {tuple(map(str, each))}" for each in (PENDING, KEPT))
_LOGIN = re.compile(r"(?<=//)[^/?#]*@")
_SIGNED = re.compile(r"(?i)\?(?=(?:[^#]*[&;])?[^=&]*(?:token|sig|key|auth|credential|secret|passw)[^=&]*=).*")


@dataclass(frozen=True)
class Link:
    id: int
    credit: Credit


class Links:
    def __init__(self, database: Database, folder: Path) -> None:
        self._db = database
        self._folder = folder

    def add(self, credit: Credit, search: int | None = None, allowed: bool = True) -> Link | None:
        """Note a link. Returns it if it is to be fetched, and not if that is settled."""
        # A password or a signature is used for the download, and never written down.
        public = replace(credit, url=without_secrets(credit.url), page=without_secrets(credit.page))
        sql = f"""INSERT INTO links (key, search_id, outcome, {_CREDIT}) VALUES (?, ?, ?{", ?" * len(FIELDS)})
            ON CONFLICT (key) DO UPDATE SET search_id = excluded.search_id, outcome = excluded.outcome
            WHERE excluded.outcome = '{Outcome.WAITING}' AND ({_PENDING} OR outcome = '{Outcome.LICENCE}')
            RETURNING id"""
        outcome = Outcome.WAITING if allowed else Outcome.LICENCE
        found = self._db.value(sql, _key(credit.url), search, outcome, *(getattr(public, name) for name in FIELDS))
        return Link(found, credit) if found and allowed else None

    def note_finds(self, search: int, credits: Iterable[Credit]) -> None:
        sql = f"INSERT OR IGNORE INTO finds SELECT ?, id FROM links WHERE key {AMONG}"
        self._db.run(sql, search, json.dumps([_key(each.url) for each in credits]))

    def pending(self, search: int) -> list[Link]:
        sql = f"SELECT id, {_CREDIT} FROM links WHERE search_id = ? AND {_PENDING} ORDER BY outcome DESC, id"
        return [Link(number, Credit(*rest)) for number, *rest in self._db.run(sql, search)]

    def settle(
        self, link: Link, outcome: Outcome, detail: str = "", sha256: str = "", path: Path | None = None
    ) -> None:
        stored = path and path.relative_to(self._folder).as_posix()
        sql = f"UPDATE links SET outcome = ?, detail = ?, sha256 = ?, path = ? WHERE id = ? AND {_PENDING}"
        self._db.run(sql, outcome, detail, sha256 or None, stored, link.id)

    def conclude(self, path: Path, outcome: Outcome, detail: str = "") -> None:
        """Say what became of a downloaded file."""
        sql = f"UPDATE links SET outcome = ?, detail = ? WHERE sha256 >= ? AND sha256 < ? AND {_KEPT}"
        start = path.parent.name  # a download's folder is named by the start of its hash
        self._db.run(sql, outcome, detail, start, f"{start}~")

    def outcome(self, link: Link) -> Outcome:
        return Outcome(self._db.value("SELECT outcome FROM links WHERE id = ?", link.id))

    def results(self, urls: Iterable[str]) -> list[tuple[str, Outcome, str]]:
        """Each one's address as it is stored, its outcome, and the reason."""
        sql = "SELECT url, outcome, detail FROM links WHERE key = ?"
        with self._db.transaction(write=False):
            return [(a, Outcome(b), c) for url in urls for a, b, c in self._db.run(sql, _key(url))]

    def has_content(self, sha256: str) -> bool:
        return bool(self._db.value(f"SELECT 1 FROM links WHERE sha256 = ? AND {_KEPT}", sha256))

    def credit(self, sha256: str) -> Credit | None:
        rows = self._db.run(f"SELECT {_CREDIT} FROM links WHERE sha256 = ? AND {_KEPT}", sha256)
        return Credit(*rows[0]) if rows else None

    def unencoded(self) -> list[Path]:
        sql = "SELECT path FROM links WHERE outcome = ? ORDER BY id"
        return [self._folder / path for (path,) in self._db.run(sql, Outcome.DOWNLOADED)]

    def crawled(self) -> int:
        """How many images searches have brought, encoded yet or not."""
        return self._db.value(f"SELECT count(*) FROM links WHERE {_KEPT} AND search_id IS NOT NULL")

    def counts(self) -> dict[str, int]:
        found = dict(self._db.run("SELECT outcome, count(*) FROM links GROUP BY outcome"))
        return {each.value: found[each] for each in Outcome if each in found}

    def all(self) -> list[dict[str, str]]:
        sql = f"SELECT {', '.join(COLUMNS)} FROM links ORDER BY id"
        return [dict(zip(COLUMNS, row, strict=True)) for row in self._db.run(sql)]


def without_secrets(url: str) -> str:
    return _SIGNED.sub("", _LOGIN.sub("", url, count=1))


def _key(url: str) -> str:
    return digest(url.encode())[:32]
