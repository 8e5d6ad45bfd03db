"""Routes for images from the web: starting and stopping a crawl, and picking what a name means."""

from dataclasses import asdict, replace
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from boxhound.errors import NotFoundError
from boxhound.gather.plan import DEFAULT_COUNT, MAX_COUNT, Plan
from boxhound.gather.settings import remember_contact
from boxhound.store.classes import Class
from boxhound.web.shapes import Json
from boxhound.workflows.crawler import Crawler, saved_plan
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.vocabulary import open_wordnet, pick_sense, senses_of


class More(BaseModel):
    count: Annotated[int, Field(ge=1, le=MAX_COUNT)] = DEFAULT_COUNT
    contact: str = ""


class Pick(BaseModel):
    sense: str


def routes(live: LiveLoop, crawler: Crawler) -> APIRouter:
    router, store = APIRouter(), live.store

    def class_of(class_id: int) -> Class:
        if found := next((each for each in store.classes.all() if each.id == class_id), None):
            return found
        raise NotFoundError("That class has been removed.")

    @router.get("/crawl")
    def totals() -> Json:
        queries = list(store.crawls.images_by_words().items())
        return {"links": store.links.counts(), "queries": queries}

    @router.post("/crawl")
    def fetch_more(given: More) -> Json:
        if given.contact.strip():
            remember_contact(given.contact)
            crawler.settings = replace(crawler.settings, contact=given.contact.strip())
        plan = saved_plan(store) or Plan()
        crawler.start(replace(plan, count=min(MAX_COUNT, store.links.crawled() + given.count)))
        crawler.wait_for_a_source()
        return {}

    @router.delete("/crawl")
    def stop() -> Json:
        crawler.stop()
        if plan := saved_plan(store):  # or the next `learn` would go on with it
            store.crawls.save_plan(replace(plan, count=min(plan.count, store.links.crawled())).to_json())
        return {}

    @router.get("/classes/{class_id}/senses")
    def senses(class_id: int) -> list[Json]:
        return [asdict(each) for each in senses_of(open_wordnet(crawler.settings), class_of(class_id))]

    @router.put("/classes/{class_id}/sense")
    def pick(class_id: int, given: Pick) -> Json:
        pick_sense(store, class_of(class_id).name, given.sense, crawler.settings)
        live.wake()
        return {}

    return router
