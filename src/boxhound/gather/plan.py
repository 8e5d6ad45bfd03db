"""What a crawl is asked for."""

import calendar
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import date

from boxhound.errors import BoxhoundError
from boxhound.gather.licences import KINDS, OPEN, kind_of

DEFAULT_COUNT = 500
MAX_COUNT = 1_000_000

Words = str | Iterable[str] | None
Day = str | int | date | None


@dataclass(frozen=True)
class Plan:
    count: int = DEFAULT_COUNT  # of images from the web in the project, once it is done
    sources: tuple[str, ...] = ()  # none means the default ones
    licences: tuple[str, ...] = OPEN  # none means any
    since: str = ""  # ISO days of upload, both included
    until: str = ""

    @classmethod
    def of(
        cls,
        count: int | None = None,
        sources: Words = None,
        licences: Words = None,
        since: Day = None,
        until: Day = None,
    ) -> "Plan":
        """From what a user typed."""
        count = DEFAULT_COUNT if count is None else count
        if not 1 <= count <= MAX_COUNT:
            raise BoxhoundError(f"The count must be from 1 to {MAX_COUNT:,}, not {count}.")
        first, last = _day(since, end=False), _day(until, end=True)
        if first and last and first > last:
            raise BoxhoundError(f"--since ({first}) is after --until ({last}). Swap them.")
        return cls(count, _split(sources), _licences(_split(licences)), first, last)

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        saved = json.loads(text)
        return cls(**saved | {key: tuple(saved[key]) for key in ("sources", "licences")})

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @property
    def filters(self) -> str:
        """Searches under the same filters can go on from one another."""
        return f"{','.join(self.licences)};{self.since};{self.until}"

    def allows(self, licence: str) -> bool:
        return not self.licences or kind_of(licence) in self.licences


def _split(given: Words) -> tuple[str, ...]:
    text = given if isinstance(given, str) else ",".join(given or ())
    return tuple(dict.fromkeys(word.strip().lower() for word in text.split(",") if word.strip()))


def _licences(names: tuple[str, ...]) -> tuple[str, ...]:
    if "any" in names:
        return ()
    for name in names:
        if not kind_of(name):
            raise BoxhoundError(f'There is no licence "{name}". Choose from: {", ".join(KINDS)}; or any.')
    return tuple(kind for kind in KINDS if kind in map(kind_of, names)) or OPEN


def _day(given: Day, end: bool) -> str:
    """The first or last day of a year or month."""
    if not given:
        return ""
    text = f"{given:%Y-%m-%d}" if isinstance(given, date) else str(given).strip()
    try:
        if not (parts := re.fullmatch(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?", text)):
            raise ValueError
        year, month = int(parts[1]), int(parts[2] or (12 if end else 1))
        return date(year, month, int(parts[3] or (calendar.monthrange(year, month)[1] if end else 1))).isoformat()
    except ValueError:
        raise BoxhoundError(f'"{text}" is not a date. Write it as 2010, 2010-06 or 2010-06-30.') from None
