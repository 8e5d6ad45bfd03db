"""Openverse, without an account."""

from collections.abc import Mapping
from typing import Any

from boxhound.credits import Credit
from boxhound.gather.gate import Limit
from boxhound.gather.licences import KINDS, described, kind_of
from boxhound.gather.plan import Plan
from boxhound.gather.settings import Settings
from boxhound.gather.sources.base import Cursor, Page, Source, at, entries, number, text

_PAGE_SIZE = 20
_LAST_PAGE = 12


class Openverse(Source):
    """The cursor has the `page`, and past the cap, the `licences` still to search one by one."""

    name = "openverse"
    title = "Openverse"
    default_url = "https://api.openverse.org"
    path = "/v1/images/"
    calls = Limit(1, calls=((20, 60), (200, 86400)))
    end_status = 401

    def obstacle(self, plan: Plan, settings: Settings) -> str | None:
        return "it cannot search by date" if plan.since or plan.until else None

    def pause(self, headers: Mapping[str, str]) -> float:
        # The day's allowance comes back a call at a time, so it is worth asking again in an hour.
        waits = {"anon_burst": 60, "anon_sustained": 3600}
        return max(wait * (headers.get(f"x-ratelimit-available-{scope}") == "0") for scope, wait in waits.items())

    def request(self, words: str, plan: Plan, cursor: Cursor) -> dict[str, str | int]:
        kinds = cursor.get("licences", [])[:1] or plan.licences or KINDS
        return {
            "q": words[:200],
            "license": ",".join("pdm" if kind == "pd" else kind for kind in kinds),
            "excluded_source": "wikimedia",  # searched directly, with the contact that it requires
            "page_size": _PAGE_SIZE,
            "page": cursor.get("page", 1),
        }

    def read(self, reply: Any, plan: Plan, cursor: Cursor) -> Page:
        results, page = entries(reply, "results"), cursor.get("page", 1)
        credits = [self._credit(each) for each in results if at(each, "mature") is not True]
        if results and page < min(number(reply, "page_count") or _LAST_PAGE, _LAST_PAGE):
            return Page(credits, cursor | {"page": page + 1})
        kinds = list(plan.licences or KINDS)
        capped = number(reply, "result_count") >= _PAGE_SIZE * _LAST_PAGE
        left = cursor["licences"][1:] if "licences" in cursor else kinds if capped and kinds[1:] else []
        return Page(credits, {"licences": left} if left else None)

    def _credit(self, result: Any) -> Credit:
        kind = kind_of(text(result, "license"))
        licence = described(kind, text(result, "license_version")) if kind else {"licence": text(result, "license")}
        return Credit.of(
            text(result, "url"),
            self.name,
            title=text(result, "title"),
            author=text(result, "creator"),
            licence=licence["licence"],
            licence_url=text(result, "license_url") or licence.get("licence_url", ""),
            page=text(result, "foreign_landing_url"),
        )
