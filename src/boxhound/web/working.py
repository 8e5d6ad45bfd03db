"""Everything that a worker may ask for. No reply names an image, another worker, or anything on the owner's machine."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel, Field

from boxhound.errors import BoxhoundError, NotFoundError, UnreadableImageError
from boxhound.images import to_jpeg
from boxhound.store.images import ImageRow
from boxhound.store.people import Invitation, Worker
from boxhound.store.tasks import Row, Showing, Task
from boxhound.web.keys import hand_over, key_in
from boxhound.web.shapes import DrawnBox, Json, boxes_json
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.sharing.admission import identify, join
from boxhound.workflows.sharing.hosting import Hosting
from boxhound.workflows.sharing.venue import Venue
from boxhound.workflows.suggestions import clickable

_MAX_BOXES = 1000
_MOST_WINDOWS = 200
_SIDES = {"boxes": 2048, "grid": 480}
_COMPLETION = "https://app.prolific.com/submissions/complete?cc="

Short = Annotated[str, Field(max_length=200)]


class Joining(BaseModel):
    invitation: Short
    name: Short = ""
    participant: Short = ""
    study: Short = ""
    session: Short = ""


class Work(BaseModel):
    """Boxes for a box task. For a grid, `yes` has the places of the images that show the thing."""

    boxes: Annotated[list[DrawnBox], Field(max_length=_MAX_BOXES)] | None = None
    crowded: list[int] = []
    yes: list[int] | None = None


class Comment(BaseModel):
    kind: Literal["comment", "expert", "nonsense", "unpicturable"] = "comment"
    text: Annotated[str, Field(max_length=2000)] = ""
    task: Short = ""


def links(host: Venue) -> APIRouter:
    router = APIRouter()

    @router.get("/join/{token}")
    def invitation_link(token: str, request: Request) -> Response:
        """Opening it enrols nobody, since chat programs open links too."""
        ids = urlencode({name: value for name, value in request.query_params.items() if name.isupper()})
        return RedirectResponse(f"../work.html?{ids}#{token}", 303)

    return router


def _caller(host: Venue, request: Request) -> tuple[Worker, Invitation]:
    return identify(host.reader, key_in(request, host, "worker"))


def _showing(host: Venue, request: Request, token: str, place: int) -> tuple[Task, Showing]:
    if not 0 <= place < len((task := host.desk.in_hand(_caller(host, request)[0], token)).showings):
        raise NotFoundError("The task has no such image.")
    return task, task.showings[place]


def box_routes(live: LiveLoop, host: Hosting) -> APIRouter:
    router = APIRouter(prefix="/work")

    @lru_cache(256)
    def windows_of(image: ImageRow, class_id: int) -> bytes:
        turn = live.current(host.reader)
        name = turn and next((each.name for each in turn.known.classes if each.id == class_id), None)
        if not turn or not name or image.id not in turn.images:
            raise NotFoundError("There are no windows for this image and class.")
        return bytes(
            JSONResponse(boxes_json(turn, clickable(live.pool, turn, image, name)[:_MOST_WINDOWS], scored=True)).body
        )

    @router.get("/examples/{class_id}/{number}")
    def example(class_id: int, number: int, request: Request) -> Response:
        _caller(host, request)
        try:
            return Response(host.briefing.example(class_id, number), media_type="image/jpeg")
        except UnreadableImageError:
            raise NotFoundError("This example cannot be shown.") from None

    @router.get("/tasks/{token}/{place}/windows")
    def windows(token: str, place: int, class_id: int, request: Request) -> Response:
        return Response(
            windows_of(_showing(host, request, token, place)[1].image, class_id), media_type="application/json"
        )

    return router


def routes(host: Venue) -> APIRouter:
    router, store, desk = APIRouter(prefix="/work"), host.store, host.desk
    caller = partial(_caller, host)

    # Each image goes to several workers within moments.
    @lru_cache(128)
    def picture_of(image: ImageRow, side: int) -> bytes:
        try:
            return to_jpeg(host.reader.images.read(image), side)
        except UnreadableImageError:
            raise NotFoundError("This image cannot be shown. Skip it.") from None

    @router.post("/join")
    def enter(given: Joining, request: Request, response: Response) -> Json:
        ids = given.participant, given.study, given.session
        key = join(store, given.invitation, given.name, ids, key_in(request, host, "worker"))
        hand_over(response, host, "worker", key)
        return {"key": key}

    @router.get("/me")
    def briefing_for(request: Request) -> Json:
        worker, invitation = caller(request)
        about = {"worker": worker.id, "name": worker.name, "done": worker.done, "quota": invitation.quota}
        return about | {"instructions": store.tasks.terms().instructions} | host.brief(worker, invitation)

    @router.post("/quiz")
    def quiz(chosen: dict[int, str], request: Request) -> Json:
        """It may be tried until it is right: it is there to have the definition read."""
        return {"wrong": host.mark_quiz(caller(request)[0], chosen)}

    @router.post("/next")
    def next_task(request: Request) -> Response:
        worker, invitation = caller(request)
        about = {"done": worker.done, "quota": invitation.quota}
        if not isinstance(task := host.next_task(worker, invitation), str):
            return JSONResponse(about | {"state": "task", "task": task_json(task)})
        code = invitation.code if task == "finished" else ""
        return JSONResponse(about | {"state": task, "code": code, "completion": code and _COMPLETION + code})

    def task_json(task: Task) -> Json:
        def image_json(image: ImageRow, suggested: Sequence[Row]) -> Json:
            scale, credit = (image.width, image.height) * 2, image.downloaded and store.links.credit(image.sha256)
            boxes = [
                {"class_id": row[0]}
                | {
                    key: round(v * side, 2)
                    for key, v, side in zip(("x1", "y1", "x2", "y2"), row[1:], scale, strict=True)
                }
                for row in suggested
            ]
            licence = (
                {"credit": {"author": credit.author, "licence": credit.licence, "licence_url": credit.licence_url}}
                if credit
                else {}
            )
            return {"width": image.width, "height": image.height, "boxes": boxes} | licence

        images = [image_json(each.image, each.suggested) for each in task.showings]
        return {"token": task.token, "kind": task.kind, "classes": host.asked(task), "images": images}

    @router.get("/tasks/{token}/{place}/picture")
    def picture(token: str, place: int, request: Request) -> Response:
        task, shown = _showing(host, request, token, place)
        content = picture_of(shown.image, _SIDES[task.kind])
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": "no-store"})

    @router.post("/tasks/{token}")
    def submit(token: str, given: Work, request: Request) -> Response:
        worker, invitation = caller(request)
        desk.submit(worker, invitation, token, lambda task: _answers(task, given))
        return JSONResponse({"saved": token})

    @router.post("/tasks/{token}/skip")
    def skip(token: str, request: Request) -> Json:
        desk.skip(caller(request)[0], token)
        return {}

    @router.post("/comments")
    def comment(given: Comment, request: Request) -> Json:
        worker = caller(request)[0]
        desk.comment(worker, desk.own(worker, given.task) if given.task else None, given.kind, given.text)
        return {}

    return router


def _answers(task: Task, given: Work) -> list[Any]:
    if task.kind == "grid":
        if given.yes is None or not set(given.yes) <= set(range(len(task.showings))):
            raise BoxhoundError(f'A grid needs "yes": a list of places from 0 to {len(task.showings) - 1}.')
        return [place in given.yes for place in range(len(task.showings))]
    if given.boxes is None or not {*given.crowded, *(box.class_id for box in given.boxes)} <= set(task.classes):
        raise BoxhoundError('A box task needs "boxes", of its own classes only.')
    image, rows = task.showings[0].image, []
    for box in given.boxes:
        shares = box.x1 / image.width, box.y1 / image.height, box.x2 / image.width, box.y2 / image.height
        x1, y1, x2, y2 = (round(min(max(share, 0), 1), 6) for share in shares)
        if x1 >= x2 or y1 >= y2:
            raise BoxhoundError("A box has no area inside the image. Check its edges.")
        rows.append([box.class_id, x1, y1, x2, y2, box.truncated, box.unusual])
    return [{"boxes": rows, "crowded": sorted(set(given.crowded))}]
