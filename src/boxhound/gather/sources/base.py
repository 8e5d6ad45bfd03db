"""What a source is, and what the sources share. A source only words requests and reads replies."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from boxhound.credits import Credit
from boxhound.gather.gate import Limit
from boxhound.gather.plan import Plan
from boxhound.gather.settings import Settings

# Where a search has got to, as JSON. It starts empty.
Cursor = dict[str, Any]


@dataclass(frozen=True)
class Page:
    credits: list[Credit]
    cursor: Cursor | None  # None after the last


class Source(ABC):
    name: str
    title: str
    default_url: str
    path: str  # of the search, under the base URL
    calls: Limit
    media: Limit | None = None  # for its image hosts, if it states any
    media_hosts: tuple[str, ...] = ()
    terms = ""
    by_name_only = False  # it knows names of things, and finds nothing for other words
    end_status = 0  # an HTTP status that means only "no deeper"

    @property
    def url(self) -> str:
        """The base URL may be given with or without the search's path."""
        base = (os.environ.get(f"BOXHOUND_{self.name.upper()}_URL") or self.default_url).rstrip("/")
        parts = self.path.rstrip("/").split("/")
        shared = next((head for n in range(len(parts), 1, -1) if base.endswith(head := "/".join(parts[:n]))), "")
        return base.removesuffix(shared) + self.path

    @property
    def key(self) -> str:
        return ""

    @property
    def by_default(self) -> bool:
        return True

    def obstacle(self, plan: Plan, settings: Settings) -> str | None:
        """Why it cannot serve this crawl."""
        return None

    def pause(self, headers: Mapping[str, str]) -> float:
        """The seconds to wait before the next call, if a reply's headers tell."""
        return 0

    @abstractmethod
    def request(self, words: str, plan: Plan, cursor: Cursor) -> dict[str, str | int]:
        """The query string."""

    @abstractmethod
    def read(self, reply: Any, plan: Plan, cursor: Cursor) -> Page:
        """Raises `FetchError` for an error sent as a success."""


def at(value: Any, *path: str) -> Any:
    """Any part of a reply may be missing, or of another type."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: Any, *path: str) -> str:
    return str(found) if isinstance(found := at(value, *path), str | int | float) else ""


def number(value: Any, *path: str) -> int:
    return int(digits) if (digits := text(value, *path)).isdecimal() and len(digits) < 19 else 0


def entries(value: Any, *path: str) -> list[Any]:
    found = at(value, *path)
    return list(found.values()) if isinstance(found, dict) else found if isinstance(found, list) else []


def split(first: int, last: int, parts: int) -> list[list[int]]:
    """Ranges that cover `first` to `last` with no overlap, both ends included, latest first."""
    edges = sorted({first + (last + 1 - first) * part // parts for part in range(parts + 1)})
    return [[edges[i - 1], edges[i] - 1] for i in range(len(edges) - 1, 0, -1)]
