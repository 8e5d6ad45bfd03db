"""Flickr, with the user's own key."""

import os
import time
from datetime import datetime
from typing import Any

from boxhound.credits import Credit
from boxhound.gather.failures import FetchError, PassingError
from boxhound.gather.gate import Limit
from boxhound.gather.licences import described, kind_of
from boxhound.gather.plan import Plan
from boxhound.gather.settings import Settings
from boxhound.gather.sources.base import Cursor, Page, Source, entries, number, split, text
from boxhound.outcomes import Outcome

_PAGE_SIZE = 250
_CAP = 4000  # past it, pages repeat
_ROOMY = 3000  # totals are approximate
_SHORTEST_SLICE = 300
_OPENED = "2004-01-01"
_SIZES = ("url_l", "url_c", "url_z", "url_m")
_IDS = {"by": (4, 11), "by-sa": (5, 12), "by-nd": (6, 13), "by-nc": (2, 14), "by-nc-sa": (1, 15), "by-nc-nd": (3, 16)}
_LICENCES = {
    "0": {"licence": "All rights reserved"},
    "7": {"licence": "No known copyright restrictions"},
    "8": {"licence": "Public domain (US government work)"},
    "9": described("cc0"),
    "10": described("pd"),
    **{str(i): described(kind, v) for kind, ids in _IDS.items() for i, v in zip(ids, ("2.0", "4.0"), strict=True)},
}


class Flickr(Source):
    """The cursor has the `page`, and the `spans` of upload time still to search."""

    name = "flickr"
    title = "Flickr"
    default_url = "https://api.flickr.com"
    path = "/services/rest/"
    calls = Limit(1, calls=((60, 60),))

    @property
    def key(self) -> str:
        return os.environ.get("BOXHOUND_FLICKR_KEY", "").strip()

    @property
    def by_default(self) -> bool:
        return bool(self.key)

    def obstacle(self, plan: Plan, settings: Settings) -> str | None:
        return None if self.key else "it needs your own API key in BOXHOUND_FLICKR_KEY"

    def request(self, words: str, plan: Plan, cursor: Cursor) -> dict[str, str | int]:
        first, last = _spans(plan, cursor)[0]
        ids = ",".join(i for i, each in _LICENCES.items() if kind_of(each["licence"]) in plan.licences)
        return {
            "method": "flickr.photos.search",
            "api_key": self.key,
            "format": "json",
            "nojsoncallback": 1,
            "text": words,
            "sort": "relevance",
            "media": "photos",
            "safe_search": 1,
            "content_type": 1,
            "min_upload_date": first,
            "max_upload_date": last,
            "extras": ",".join(("license", "owner_name", "date_upload", *_SIZES)),
            "per_page": _PAGE_SIZE,
            "page": cursor.get("page", 1),
            **({"license": ids} if ids else {}),
        }

    def read(self, reply: Any, plan: Plan, cursor: Cursor) -> Page:
        code, message = text(reply, "code"), text(reply, "message")
        if text(reply, "stat") == "fail" and code not in ("3", "20"):  # an empty search; a page past the cap
            reason = f"it answered error {code}: {message}"
            if code in ("10", "105", "201") or (code == "0" and "available" in message.lower()):
                raise PassingError(reason)
            raise FetchError(Outcome.FAILED, reason + ("; check BOXHOUND_FLICKR_KEY" if code == "100" else ""))

        photos, page = entries(reply, "photos", "photo"), cursor.get("page", 1)
        credits = [self._credit(photo) for photo in photos]
        (first, last), *rest = spans = _spans(plan, cursor)
        if number(reply, "photos", "total") > _ROOMY and last - first > _SHORTEST_SLICE:
            rest += split(first, last, 2)  # last in line, so that every span's best results come before any's worst
        elif photos and page < number(reply, "photos", "pages") and page * _PAGE_SIZE < _CAP:
            return Page(credits, {"spans": spans, "page": page + 1})
        return Page(credits, {"spans": rest} if rest else None)

    def _credit(self, photo: Any) -> Credit:
        owner, number = text(photo, "owner"), text(photo, "id")
        return Credit.of(
            next(filter(None, (text(photo, size) for size in _SIZES)), ""),
            self.name,
            title=text(photo, "title"),
            author=text(photo, "ownername") or owner,
            page=f"https://www.flickr.com/photos/{owner}/{number}" if owner and number else "",
            **_LICENCES.get(text(photo, "license"), {}),
        )


def _spans(plan: Plan, cursor: Cursor) -> list[list[int]]:
    def midnight(day: str) -> int:
        return int(datetime.fromisoformat(f"{day}T00:00Z").timestamp())

    last = midnight(plan.until) + 86399 if plan.until else int(time.time())
    return cursor.get("spans", [[midnight(plan.since or _OPENED), last]])
