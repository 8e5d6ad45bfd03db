"""Everything that a worker may ask for. No reply names an image, another worker, or anything on the owner's machine."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel, Field

from boxhound.credits import one_line
from boxhound.errors import BoxhoundError, NotAllowedError, NotFoundError, UnreadableImageError
from boxhound.formats.pictures import colour
from boxhound.images import to_jpeg
from boxhound.store.images import ImageRow
from boxhound.store.people import Invitation, Worker
from boxhound.store.tasks import Row, Showing, Task
from boxhound.web.keys import hand_over, key_in
from boxhound.web.shapes import DrawnBox, Json, boxes_json
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.sharing.admission import identify, join
from boxhound.workflows.sharing.hosting import Hosting
from boxhound.workflows.suggestions import clickable

_MAX_BOXES = 1000
_MAX_COMMENTS = 100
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
    kind: Literal["comment", "expert", "nonsense"] = "comment"
    text: Annotated[str, Field(max_length=2000)] = ""
    task: Short = ""


def links(host: Hosting) -> APIRouter:
    router = APIRouter()

    @router.get("/join/{token}")
    def invitation_link(token: str, request: Request) -> Response:
        """Opening it enrols nobody, since chat programs open links too."""
        ids = urlencode({name: value for name, value in request.query_params.items() if name.isupper()})
        return RedirectResponse(f"../work.html?{ids}#{token}", 303)

    return router


def routes(live: LiveLoop, host: Hosting) -> APIRouter:
    router, store, desk, briefing = APIRouter(prefix="/work"), host.store, host.desk, host.briefing

    def caller(request: Request) -> tuple[Worker, Invitation]:
        return identify(host.reader, key_in(request, host, "worker"))

    def showing(request: Request, token: str, place: int) -> tuple[Task, Showing]:
        if not 0 <= place < len((task := desk.in_hand(caller(request)[0], token)).showings):
            raise NotFoundError("The task has no such image.")
        return task, task.showings[place]

    # Each image goes to several workers within moments.
    @lru_cache(128)
    def picture_of(image: ImageRow, side: int) -> bytes:
        try:
            return to_jpeg(host.reader.images.read(image), side)
        except UnreadableImageError:
            raise NotFoundError("This image cannot be shown. Skip it.") from None

    @lru_cache(256)
    def windows_of(image: ImageRow, class_id: int) -> bytes:
        turn = live.current(host.reader)
        name = turn and next((each.name for each in turn.known.classes if each.id == class_id), None)
        if not turn or not name or image.id not in turn.images:
            raise NotFoundError("There are no windows for this image and class.")
        return bytes(
            JSONResponse(boxes_json(turn, clickable(live.pool, turn, image, name)[:_MOST_WINDOWS], scored=True)).body
        )

    @router.post("/join")
    def enter(given: Joining, request: Request, response: Response) -> Json:
        ids = given.participant, given.study, given.session
        key = join(store, given.invitation, given.name, ids, key_in(request, host, "worker"))
        hand_over(response, host, "worker", key)
        return {"key": key}

    @router.get("/me")
    def briefing_for(request: Request) -> Json:
        worker, invitation = caller(request)
        return {
            "worker": worker.id,
            "name": worker.name,
            "task": invitation.task,
            "classes": [
                {"id": each.id, "name": each.name, "description": each.description, "colour": colour(at)}
                | briefing.about(each)
                for at, each in enumerate(store.classes.all())
            ],
            "instructions": store.tasks.terms().instructions,
            "quiz": [] if worker.quiz_passed else briefing.quiz(worker.id),
            "done": worker.done,
            "quota": invitation.quota,
        }

    @router.get("/examples/{class_id}/{number}")
    def example(class_id: int, number: int, request: Request) -> Response:
        caller(request)
        try:
            return Response(briefing.example(class_id, number), media_type="image/jpeg")
        except UnreadableImageError:
            raise NotFoundError("This example cannot be shown.") from None

    @router.post("/quiz")
    def quiz(chosen: dict[int, str], request: Request) -> Json:
        """It may be tried until it is right: it is there to have the definition read."""
        worker = caller(request)[0]
        wrong = briefing.mistakes(worker.id, chosen)
        if not worker.quiz_passed:
            store.people.update(worker.id, quiz_passed=not wrong, quiz_failures=worker.quiz_failures + bool(wrong))
        return {"wrong": wrong}

    @router.post("/next")
    def next_task(request: Request) -> Response:
        worker, invitation = caller(request)
        about = {"done": worker.done, "quota": invitation.quota}
        if not (worker.quiz_passed or worker.done) and briefing.quiz(worker.id):
            return JSONResponse(about | {"state": "quiz"})
        if not isinstance(task := desk.next_task(worker, invitation, live.current(host.reader)), str):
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

        classes = [each.id for each in store.classes.all() if each.id in task.classes]
        images = [image_json(each.image, each.suggested) for each in task.showings]
        return {"token": task.token, "kind": task.kind, "classes": classes, "images": images}

    @router.get("/tasks/{token}/{place}/picture")
    def picture(token: str, place: int, request: Request) -> Response:
        task, shown = showing(request, token, place)
        content = picture_of(shown.image, _SIDES[task.kind])
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": "no-store"})

    @router.get("/tasks/{token}/{place}/windows")
    def windows(token: str, place: int, class_id: int, request: Request) -> Response:
        return Response(windows_of(showing(request, token, place)[1].image, class_id), media_type="application/json")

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
        if store.people.comment_count(worker) >= _MAX_COMMENTS:
            raise NotAllowedError(f"You have sent {_MAX_COMMENTS} comments, which is the limit.")
        shown = desk.own(worker, given.task).showings if given.task else []
        store.people.comment(worker, shown[0].image.id if len(shown) == 1 else None, given.kind, one_line(given.text))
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
