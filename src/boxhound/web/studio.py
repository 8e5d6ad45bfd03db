"""The routes that Label Studio calls on a model. Its webhooks carry no password, so the key is in the address."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from boxhound.errors import BoxhoundError
from boxhound.web.shapes import Json
from boxhound.workflows.studio import Studio, StudioProject


class Task(BaseModel):
    data: Json


class Annotation(BaseModel):
    id: int
    result: list[Json] = []
    was_cancelled: bool = False


class Setup(BaseModel):
    project: str = Field(pattern=r"^\d+(\.\d+)?$", coerce_numbers_to_str=True)  # its id, and when it was created
    config: str = Field(alias="schema")
    hostname: str | None = None
    access_token: str | None = None


class Asking(BaseModel):
    tasks: list[Task]
    label_config: str


class Project(BaseModel):
    id: int
    created_at: datetime | None = None
    label_config: str = ""


class Event(BaseModel):
    action: str
    project: Project | None = None
    task: Any = None
    annotation: Annotation | list[Annotation] | None = None
    annotations: list[Annotation] = []


def routes(studio: Studio) -> APIRouter:
    router, met = APIRouter(), dict[int, StudioProject]()

    @router.get("/")
    @router.get("/health")
    async def health() -> Json:
        return {"status": "UP"}

    @router.post("/setup")
    def set_up(given: Setup) -> Json:
        number, _, created = given.project.partition(".")
        met[int(number)] = project = StudioProject(int(number), int(created or 0))
        studio.set_up(project, given.config, given.hostname or "", given.access_token or "")
        return {"model_version": studio.version}

    @router.post("/predict")
    def predict(given: Asking) -> Json:
        return {"results": studio.predict([each.model_dump() for each in given.tasks], given.label_config)}

    @router.post("/webhook")
    def hear(event: Event, response: Response) -> Json:
        if not (about := event.project) or not event.action.startswith(("ANNOTATION", "START_TRAINING", "TASKS_DEL")):
            return {"status": "ignored"}
        project = StudioProject(about.id, int(about.created_at.timestamp()) if about.created_at else 0)
        project = project if about.created_at else met.get(about.id, project)
        if event.action in ("ANNOTATION_DELETED", "ANNOTATIONS_DELETED"):
            gone = [*event.annotations, *([event.annotation] if isinstance(event.annotation, Annotation) else [])]
            studio.forget(project, [each.id for each in gone])
            studio.behind()
        elif isinstance(event.annotation, Annotation):
            if not (isinstance(event.task, dict) and isinstance(event.task.get("data"), dict)):
                raise BoxhoundError('An annotation must come with its "task".')
            studio.learn(project, about.label_config, [(event.task, event.annotation.model_dump())])
            studio.behind()
        else:
            studio.behind(lambda: studio.catch_up(project, about.label_config))
        response.status_code = 201
        return {"status": "ok"}

    return router
