"""Routes for looking through the project's images, and searching them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool

from boxhound.store.images import ImageRow
from boxhound.web.shapes import Json, image_json
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.similar import Finder, Similar

_PAGE = 48


def routes(live: LiveLoop) -> APIRouter:
    router, store, finder = APIRouter(), live.store, Finder(live.pool, live.report)

    def card(image: ImageRow) -> Json:
        return image_json(image) | {"labelled": bool(store.answers.of(image).answered)}

    def cards(hits: list[Similar]) -> Json:
        return {"images": [card(hit.row) | {"distance": hit.distance, "box": hit.box} for hit in hits]}

    @router.get("/explore")
    def explore(after: Annotated[int, Query(ge=0, lt=2**63)] = 0) -> Json:
        """In the order they were added, which is shuffled. `next` is the `after` of the following page."""
        images = store.images.all(after, _PAGE + 1)
        return {"images": [*map(card, images[:_PAGE])], "next": images[_PAGE - 1].id if len(images) > _PAGE else None}

    @router.get("/similar")
    def by_words(words: str, count: int = _PAGE) -> Json:
        return cards(finder.by_words(words, count))

    @router.post("/similar")
    async def by_photo(request: Request, count: int = _PAGE) -> Json:
        content = await request.body()
        return await run_in_threadpool(lambda: cards(finder.find(content, count, None, None)))

    @router.get("/images/{image}/similar")
    def by_image(image: str, box: Annotated[list[float] | None, Query()] = None, count: int = _PAGE) -> Json:
        content = store.images.read(store.images.get(image))
        return cards(finder.by_box(content, box, count) if box else finder.by_image(content, count))

    return router
