"""Routes for the owner's view of the crowd: invitations, the budget, workers, and images in dispute."""

import threading
from secrets import compare_digest
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from boxhound.errors import NotAllowedError
from boxhound.formats.sheets import to_csv
from boxhound.web.keys import hand_over
from boxhound.web.shapes import Json, boxes_json, class_ids, image_json
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.sharing.crowd import Crowd
from boxhound.workflows.sharing.hosting import Hosting
from boxhound.workflows.sharing.reports import COLUMNS, disputes

_PAGE = 24


class Inviting(BaseModel):
    label: str = ""
    task: str = "boxes"
    places: int = 1000
    prolific: str = ""
    quota: int | None = None


class Standing(BaseModel):
    withdrawn: bool


def links(host: Hosting) -> APIRouter:
    router = APIRouter()

    @router.get("/owner/{key}")
    def owners_link(key: str) -> Response:
        if not compare_digest(key.encode(), host.owner_key.encode()):
            raise NotAllowedError("This is not the owner's link. The terminal that runs Boxhound shows it.")
        hand_over(response := RedirectResponse("../", 303), host, "owner", key)
        return response

    return router


def routes(live: LiveLoop, host: Hosting | None) -> APIRouter:
    router, store, one_at_a_time = APIRouter(prefix="/crowd"), live.store, threading.Lock()
    crowd = Crowd(store, host.desk.consensus if host else None)

    @router.get("")
    def overview() -> Json:
        with one_at_a_time:
            workers = crowd.workers()
        return {
            "shared": bool(host),
            "problem": host.briefing.problem if host else "",
            "ambiguous": host.briefing.ambiguous() if host else [],
            "terms": crowd.status(),
            "invitations": crowd.invitations(),
            "workers": workers,
            "comments": crowd.comments()[::-1][:200],
        }

    @router.put("/terms")
    def configure(terms: dict[str, Any]) -> Json:
        crowd.configure(**terms)
        return crowd.status()

    @router.post("/invitations")
    def invite(given: Inviting) -> Json:
        return crowd.invite(**given.model_dump())

    @router.delete("/invitations/{number}")
    def revoke(number: int) -> Json:
        crowd.revoke(number)
        return {}

    @router.put("/workers/{number}")
    def withdraw(number: int, given: Standing) -> Json:
        with one_at_a_time:
            crowd.withdraw(number, given.withdrawn)
        return {}

    @router.get("/workers.csv")
    def report() -> Response:
        with one_at_a_time:
            content = to_csv(COLUMNS, (row.values() for row in crowd.workers()))
        return Response(content, media_type="text/csv", headers={"Content-Disposition": "attachment"})

    @router.get("/disputes")
    def in_dispute(limit: Annotated[int, Query(ge=1, le=1000)] = _PAGE) -> Json:
        turn = live.current() or live.settled()
        with one_at_a_time:
            consensus = crowd.consensus()
        responses = consensus.evidence.responses  # before the workers, so that none of theirs is unknown
        names, people = frozenset(turn.known.names), {each.id: each for each in store.people.workers()}
        found = disputes(consensus, names)
        cards: dict[int, Json] = {}
        for number, verdict in found[:limit]:
            image = consensus.images[number]
            merged = boxes_json(turn, verdict.boxes.scaled(image.width, image.height))
            cards[number] = image_json(image) | {
                "classes": class_ids(turn, names),
                "doubt": verdict.doubt,
                "merged": merged,
                "answers": [],
            }
        for each in responses:
            if (
                (card := cards.get(each.raw.image))
                and each.raw.kind == "boxes"
                and not people[each.raw.worker].withdrawn
            ):
                boxes = boxes_json(turn, each.boxes.scaled(card["width"], card["height"]))
                card["answers"].append(
                    {"worker": each.raw.worker, "name": people[each.raw.worker].name, "boxes": boxes}
                )
        return {"total": len(found), "images": list(cards.values())}

    return router
