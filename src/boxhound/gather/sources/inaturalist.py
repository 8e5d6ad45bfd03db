"""iNaturalist, for living things, and only when asked for."""

from typing import Any

from boxhound.credits import Credit
from boxhound.gather.gate import Limit
from boxhound.gather.licences import described, kind_of
from boxhound.gather.plan import Plan
from boxhound.gather.sources.base import Cursor, Page, Source, entries, number, text


class INaturalist(Source):
    """The cursor has the last observation's id, which has no cap."""

    name = "inaturalist"
    title = "iNaturalist"
    default_url = "https://api.inaturalist.org"
    path = "/v1/observations"
    calls = Limit(1, calls=((60, 60), (10_000, 86400)))
    media = Limit(4, traffic=((4.8e9 / 60, 60), (23e9, 86400)))
    media_hosts = (".inaturalist.org", ".inaturalist-open-data.s3.amazonaws.com")
    terms = "iNaturalist's terms forbid training models on its data for commercial purposes, whatever the licence."
    by_name_only = True

    @property
    def by_default(self) -> bool:
        return False

    def request(self, words: str, plan: Plan, cursor: Cursor) -> dict[str, str | int]:
        licences = ",".join(kind if kind == "cc0" else f"cc-{kind}" for kind in plan.licences if kind != "pd")
        optional = {"photo_license": licences, "created_d1": plan.since, "created_d2": plan.until}
        return {
            "taxon_name": words,
            "photos": "true",
            "quality_grade": "research",
            "order_by": "id",
            "order": "asc",
            "id_above": cursor.get("id", 0),
            "per_page": 200,
            **{key: value for key, value in optional.items() if value},
        }

    def read(self, reply: Any, plan: Plan, cursor: Cursor) -> Page:
        results, credits = entries(reply, "results"), []
        for result in results:
            # Hidden photos have a placeholder's address. An observation's photos are much alike, so one is enough.
            shown = [each for each in entries(result, "photos") if f"/{text(each, 'id')}/square." in text(each, "url")]
            photos = [self._credit(result, photo) for photo in shown]
            credits += sorted(photos, key=lambda credit: not plan.allows(credit.licence))[:1]
        last = max((number(result, "id") for result in results), default=0)
        return Page(credits, {"id": last} if last > cursor.get("id", 0) else None)

    def _credit(self, result: Any, photo: Any) -> Credit:
        kind = kind_of(text(photo, "license_code"))
        return Credit.of(
            text(photo, "url").replace("/square.", "/large."),
            self.name,
            title=text(result, "species_guess"),
            author=text(photo, "attribution") or text(result, "user", "login"),
            page=text(result, "uri"),
            terms=self.terms,
            **(described(kind) if kind else {"licence": "All rights reserved"}),
        )
