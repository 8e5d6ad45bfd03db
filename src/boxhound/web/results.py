"""Routes for what has come of the answers: review, progress, trying a photo, and export."""

import base64
import shutil
import tempfile
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool

from boxhound.boxes import Boxes
from boxhound.detector.model import DEFAULT_MIN_SCORE
from boxhound.errors import BoxhoundError
from boxhound.formats.detections import box_fields
from boxhound.formats.labels.table import FORMATS
from boxhound.images import load_image, to_jpeg
from boxhound.web.shapes import Json, boxes_json, class_ids, image_json
from boxhound.workflows import exports
from boxhound.workflows.curve import CurveMaker
from boxhound.workflows.detection import Detector
from boxhound.workflows.exports.request import MODELS, format_for
from boxhound.workflows.exports.request import Request as Wanted
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.loading import Trained
from boxhound.workflows.review import Doubt, doubts

_LEAST_TRIED_SCORE = 0.02  # the page has a slider


def routes(live: LiveLoop) -> APIRouter:
    router, store = APIRouter(), live.store
    curves, one_at_a_time = CurveMaker(live.pool, live=True), threading.Lock()
    judged: dict[str, dict[int, Doubt]] = {}

    @router.get("/review")
    def review(
        order: Literal["doubt", "newest"] = "doubt",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=200)] = 48,
    ) -> Json:
        nonlocal judged
        turn = live.settled()
        labels = turn.known.labels
        doubt = judged.get(turn.known.stamp) or doubts(live.pool, turn.model, labels)
        judged = {turn.known.stamp: doubt}
        ids = sorted(labels, key=lambda image: -doubt[image].amount) if order == "doubt" else list(labels)[::-1]

        def card(number: int) -> Json:
            image, given, (amount, reason, where) = turn.images[number], labels[number], doubt[number]
            marked = Boxes.from_rows([where] if where else []).scaled(image.width, image.height)
            return image_json(image) | {
                "boxes": boxes_json(turn, given.boxes.scaled(image.width, image.height)),
                "answered": class_ids(turn, given.answered),
                "crowded": class_ids(turn, given.crowded),
                "doubt": {"amount": amount, "reason": reason, "boxes": boxes_json(turn, marked)},
            }

        return {"total": len(ids), "images": [card(image) for image in ids[offset : offset + limit]]}

    @router.get("/progress")
    def progress() -> Json:
        with one_at_a_time:
            return asdict(curves.curve()) | {"counts": store.answers.tally()}

    @router.post("/detect")
    async def detect(request: Request, min_score: float | None = None) -> Json:
        """For programs. The page's own routes may change, and this one does not."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise BoxhoundError("Send the image's bytes as the whole body, and not as a form.")
        return await run_in_threadpool(find_objects, await request.body(), min_score)

    def find_objects(content: bytes, min_score: float | None) -> Json:
        boxes = Detector(Trained(live.calibrated().model, store.features)).detect(content, min_score)
        size = load_image(content, least_side=1)
        return {"width": size.width, "height": size.height, "boxes": [*map(box_fields, boxes)]}

    @router.post("/try")
    async def try_it(request: Request) -> Json:
        return await run_in_threadpool(try_photo, await request.body())

    def try_photo(content: bytes) -> Json:
        turn = live.settled()
        detector = Detector(Trained(turn.model, store.features))
        least = detector.min_scores
        boxes = detector.detect(content, min(_LEAST_TRIED_SCORE, *least.values()))
        size = load_image(content, least_side=1)
        return {
            "width": size.width,
            "height": size.height,
            "picture": "data:image/jpeg;base64," + base64.b64encode(to_jpeg(content, 1600)).decode(),
            "boxes": boxes_json(turn, boxes, scored=True),
            "min_score": DEFAULT_MIN_SCORE,
            "aimed": {each.id: least[each.name] for each in turn.known.classes if each.measure},
        }

    @router.get("/export")
    def export(format: str = "coco", images: bool = True) -> FileResponse:
        format = format_for(Path(), format)
        own = f".{format}" if format in MODELS else "" if images else Path(FORMATS[format].file_name).suffix
        scratch = Path(tempfile.mkdtemp(prefix="boxhound-"))
        out = scratch / f"boxhound-{'detector' if format in MODELS else format}{own or '.zip'}"
        try:
            report = exports.export(store, lambda: live.pool, Wanted(out, format))
        except BaseException:
            shutil.rmtree(scratch)
            raise
        headers = {"X-Images": str(report.images), "X-Left-Out": str(report.incomplete + len(report.missing))}
        return FileResponse(out, filename=out.name, headers=headers, background=BackgroundTask(shutil.rmtree, scratch))

    return router
