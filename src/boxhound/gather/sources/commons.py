"""Wikimedia Commons."""

import re
from datetime import date
from html import unescape
from typing import Any

from boxhound.credits import Credit
from boxhound.gather.failures import FetchError, PassingError
from boxhound.gather.gate import Limit
from boxhound.gather.plan import Plan
from boxhound.gather.settings import Settings
from boxhound.gather.sources.base import Cursor, Page, Source, at, entries, number, split, text
from boxhound.outcomes import Outcome

_CAP = 10_000
_SLICES = 32
_OPENED = "2004-09-01"
_BUSY = ("maxlag", "ratelimited", "cirrussearch-too-busy-error", "cirrussearch-backend-error", "readonly")


class Commons(Source):
    """The cursor has the API's `continue`, and past the cap, the `days` still to search."""

    name = "commons"
    title = "Wikimedia Commons"
    default_url = "https://commons.wikimedia.org"
    path = "/w/api.php"
    calls = Limit(3, calls=((200, 60),))
    media = Limit(2, traffic=((25e6 / 8 / 4, 1 / 4),))
    media_hosts = (".wikimedia.org",)

    def obstacle(self, plan: Plan, settings: Settings) -> str | None:
        return (
            None
            if settings.contact
            else "it requires a contact; give an email or URL with --contact, or on the Project page"
        )

    def request(self, words: str, plan: Plan, cursor: Cursor) -> dict[str, str | int]:
        since, until = map(date.fromordinal, cursor["days"][0]) if "days" in cursor else (plan.since, plan.until)
        dates = "".join(f" creationdate:{sign}{day}" for sign, day in ((">=", since), ("<=", until)) if day)
        return {
            "action": "query",
            "format": "json",
            "formatversion": 2,
            "maxlag": 5,
            "generator": "search",
            "gsrnamespace": 6,
            "gsrlimit": 50,
            "gsrsearch": f"{words} filetype:bitmap{dates}",
            "prop": "imageinfo",
            "iiprop": "url|size|mime|extmetadata",
            "iiurlwidth": 1280,  # one of the few widths served
            "iiextmetadatafilter": "Artist|License|LicenseShortName|LicenseUrl",
            **cursor.get("continue", {}),
        }

    def read(self, reply: Any, plan: Plan, cursor: Cursor) -> Page:
        code = text(reply, "error", "code")
        if code in _BUSY or code.startswith("internal_api_error"):
            raise PassingError(f"it is busy ({code})", throttled=True)
        if code and code != "cirrussearch-offset-too-large":
            raise FetchError(Outcome.FAILED, f"it answered {code}: {text(reply, 'error', 'info')}")

        pages = sorted(entries(reply, "query", "pages"), key=lambda page: number(page, "index"))
        credits = [self._credit(page, info) for page in pages for info in entries(page, "imageinfo")[:1]]
        more, capped = at(reply, "continue"), bool(code) or number(reply, "continue", "gsroffset") >= _CAP
        if isinstance(more, dict) and not capped:
            return Page(credits, cursor | {"continue": {key: text(more, key) for key in more}})

        whole = [
            date.fromisoformat(day).toordinal() for day in (plan.since or _OPENED, plan.until or f"{date.today()}")
        ]
        (first, last), *days = cursor.get("days", [whole])
        # The API may also stop at the cap without a word.
        if (capped or number(cursor, "continue", "gsroffset") + len(pages) >= _CAP) and first < last:
            days += split(first, last, _SLICES)
        return Page(credits, {"days": days} if days else None)

    def _credit(self, page: Any, info: Any) -> Credit:
        def meta(key: str) -> str:
            return unescape(re.sub(r"<[^<>]*>", "", text(info, "extmetadata", key, "value")))

        return Credit.of(
            text(info, "thumburl") or text(info, "url"),
            self.name,
            title=text(page, "title").removeprefix("File:"),
            author=meta("Artist"),
            licence=meta("LicenseShortName") or meta("License"),
            licence_url=meta("LicenseUrl"),
            page=text(info, "descriptionurl"),
        )
