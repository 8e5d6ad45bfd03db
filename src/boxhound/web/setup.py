"""Routes for the project itself: its state, its classes, and where its images come from."""

import os
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from fastapi import APIRouter, Request
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from boxhound.errors import BoxhoundError, NotFoundError
from boxhound.formats.pictures import colour
from boxhound.images import SUFFIXES
from boxhound.web.shapes import Json
from boxhound.workflows.crawler import Crawler
from boxhound.workflows.ingest import gather, keep_upload
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.practice import write_practice

_MOST_LISTED = 500


class NamedClass(BaseModel):
    name: str
    description: str = ""


class Aim(BaseModel):
    recall: float | None = None
    precision: float | None = None


class Merge(BaseModel):
    into: int


class Folder(BaseModel):
    path: str


def routes(live: LiveLoop, crawler: Crawler) -> APIRouter:
    router, store = APIRouter(), live.store

    def name_of(class_id: int) -> str:
        if (name := store.classes.names_by_id().get(class_id)) is None:
            raise NotFoundError("That class has been removed.")
        return name

    @lru_cache(maxsize=1)
    def answer_counts(revision: int) -> Json:
        """The page asks several times a second, and these read every answer."""
        return {"labelled": store.answers.labelled(), "skipped": len(store.answers.skipped())}

    @router.get("/state")
    def state() -> Json:
        unreadable = dict(live.unreadable)
        return {
            "project": store.uuid,
            "folder": str(store.folder),
            "classes": [asdict(each) | {"colour": colour(at)} for at, each in enumerate(store.classes.all())],
            "images": store.images.count(),
            **answer_counts(store.revision),
            "encoding": live.encoding,
            "crawl": {
                "running": crawler.running,
                "notices": list(filter(None, [crawler.error, *crawler.notices])),
                "ambiguous": crawler.ambiguous,
                "contact": crawler.settings.contact,
            },
            "training": not live.is_settled(),
            "model": live.turns,
            "training_seconds": live.turn_seconds,
            "activity": live.activity,
            "errors": list(dict.fromkeys(dict(live.errors).values())),
            "unreadable_count": len(unreadable),
            "unreadable": list(unreadable.items())[:20],
        }

    @router.post("/classes")
    def add_classes(given: list[NamedClass]) -> Json:
        store.classes.ensure({each.name: each.description for each in given})
        return changed()

    @router.put("/classes/{class_id}")
    def change_class(class_id: int, given: NamedClass) -> Json:
        with store.database.transaction():
            store.classes.describe(name_of(class_id), given.description)
            store.classes.rename(name_of(class_id), given.name)
        return changed()

    @router.put("/classes/{class_id}/aim")
    def aim_class(class_id: int, given: Aim) -> Json:
        store.classes.aim(name_of(class_id), recall=given.recall, precision=given.precision)
        return changed()

    @router.post("/classes/{class_id}/merge")
    def merge_class(class_id: int, given: Merge) -> Json:
        store.classes.merge(name_of(class_id), name_of(given.into))
        return changed()

    @router.delete("/classes/{class_id}")
    def remove_class(class_id: int) -> Json:
        store.classes.remove(name_of(class_id))
        return changed()

    @router.get("/folders")
    def list_folder(path: str = "") -> Json:
        """A browser cannot tell a page where a folder is, so the server shows the way."""
        folder = _folder(path)
        with os.scandir(folder) as entries:
            shown = [(each.name, each.is_dir()) for each in entries if each.name[0] != "." and each.name.isprintable()]
        inner = sorted((name for name, is_folder in shown if is_folder), key=str.casefold)[:_MOST_LISTED]
        return {
            "path": str(folder),
            "parent": str(folder.parent) if folder.parent != folder else None,
            "folders": [{"name": name, "path": str(folder / name)} for name in inner],
            "images": sum(Path(name).suffix.lower() in SUFFIXES for name, _ in shown),
        }

    @router.post("/folders")
    def add_folder(given: Folder) -> Json:
        live.add(gather(live.pool, [_folder(given.path)]))
        return changed()

    @router.post("/uploads")
    async def upload(name: str, request: Request) -> Json:
        live.add([await run_in_threadpool(keep_upload, live.pool, name, await request.body())])
        return {}

    @router.post("/practice")
    def practise() -> Json:
        live.add(gather(live.pool, [write_practice(store)]))
        return changed()

    def changed() -> Json:
        live.wake()
        return state()

    return router


def _folder(path: str) -> Path:
    # File managers copy a path with quotes around it.
    folder = Path(os.path.expanduser(path.strip().strip("\"'")))  # noqa: PTH111 (pathlib raises on an unknown user)
    if not os.path.isdir(folder):  # noqa: PTH112 (pathlib raises on an overlong name)
        raise BoxhoundError(f"There is no folder at {folder}. Check the path.")
    return folder.resolve()
