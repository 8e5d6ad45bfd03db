"""Routes that hand out images and take answers."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field

from boxhound.boxes import Box, Boxes, Labels
from boxhound.errors import NotFoundError
from boxhound.images import to_jpeg
from boxhound.store.answers import PICKED
from boxhound.store.images import ImageRow
from boxhound.web.shapes import DrawnBox, Json, boxes_json, class_ids, image_json
from boxhound.workflows.crawler import Crawler
from boxhound.workflows.ingest import give_windows
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.loop import Turn
from boxhound.workflows.suggestions import clickable, suggest, unlearned


class Answer(BaseModel):
    """With no classes, it is a skip."""

    project: str
    token: Annotated[str, Field(pattern=r"^[\w-]{8,64}$")]
    image: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    classes: list[int]
    crowded: list[int] = []
    boxes: list[DrawnBox] = []
    picked: bool = False  # the owner looked for this image


class Withdrawal(BaseModel):
    project: str
    token: Annotated[str, Field(pattern=r"^[\w-]{8,64}$")]


def routes(live: LiveLoop, crawler: Crawler) -> APIRouter:
    router, store = APIRouter(), live.store

    def task(turn: Turn, image: ImageRow) -> Json:
        known = store.answers.of(image)
        suggested = suggest(live.pool, turn, image, known) if live.pool.has(image) else Boxes()
        credit = store.links.credit(image.sha256)
        return image_json(image) | {
            "credit": credit and asdict(credit),
            "classes": class_ids(turn, turn.known.names),
            "unlearned": class_ids(turn, unlearned(live.pool, turn)),
            "answered": class_ids(turn, known.answered),
            "crowded": class_ids(turn, known.crowded),
            "boxes": boxes_json(turn, known.boxes) + boxes_json(turn, suggested, scored=True),
        }

    def check_project(uuid: str) -> None:
        if uuid != store.uuid:
            raise HTTPException(409, "Another project is open at this address. Reopen the first to save these answers.")

    @router.get("/tasks")
    def tasks(
        count: Annotated[int, Query(ge=1, le=50)] = 3,
        have: Annotated[list[str] | None, Query()] = None,
        skipped: bool = False,
    ) -> Json:
        """The next images, besides those that the page has. `finished` means that none is on its way either."""
        idle = not crawler.running and not live.encoding and live.is_settled()
        if (turn := live.current()) is None:
            return {"tasks": [], "finished": False}
        taken = [image.id for image in map(store.images.find, have or ()) if image]
        found = [task(turn, image) for image in live.next_images(turn, count, taken, skipped)]
        return {"tasks": found, "finished": idle and not found}

    @router.get("/images/{image}")
    def one_task(image: str) -> Json:
        give_windows(live.pool, [row := store.images.get(image)])
        return task(live.current() or live.settled(), row)

    @router.get("/images/{image}/picture")
    def picture(image: str, size: Annotated[int, Query(ge=16, le=4096)] = 4096) -> Response:
        content = to_jpeg(store.images.read(store.images.get(image)), size)
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})

    @router.get("/images/{image}/windows")
    def windows(image: str, class_id: int) -> list[Json]:
        turn, row = live.current() or live.settled(), store.images.get(image)
        name = next((each.name for each in turn.known.classes if each.id == class_id), None)
        if name is None or not live.pool.has(row):
            raise NotFoundError("There are no windows for this image and class.")
        return boxes_json(turn, clickable(live.pool, turn, row, name), scored=True)

    @router.post("/answers")
    def answer(given: Answer) -> Json:
        """The answer is on disk when this returns. Sent twice, it counts once."""
        check_project(given.project)
        with store.database.transaction():
            names = store.classes.names_by_id()  # lacks a class removed since the page showed the image
            boxes = Boxes.from_rows(
                Box(names[box.class_id], **box.model_dump(exclude={"class_id"}))
                for box in given.boxes
                if box.class_id in names
            )
            answered, crowded = (
                frozenset(names[i] for i in ids if i in names) for ids in (given.classes, given.crowded)
            )
            labels, source = Labels(boxes, answered, crowded), PICKED if given.picked else "page"
            store.answers.record(store.images.get(given.image), labels, source, given.token)
        live.wake()
        return {"saved": given.token}

    @router.post("/withdrawals")
    def withdraw(given: Withdrawal) -> Json:
        check_project(given.project)
        store.answers.withdraw(given.token)
        live.wake()
        return {"withdrawn": given.token}

    return router
