"""The routes that Label Studio calls on a model. Its webhooks carry no password, so the key is in the address."""

from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, BeforeValidator, Field

from boxhound.errors import BoxhoundError
from boxhound.web.shapes import Json
from boxhound.workflows.studio import Studio

# In some requests it is "<id>.<time of creation>".
ProjectId = Annotated[int, BeforeValidator(lambda given: str(given).partition(".")[0])]


class Task(BaseModel):
    data: Json


class Annotation(BaseModel):
    id: int
    result: list[Json] = []
    was_cancelled: bool = False


class Setup(BaseModel):
    project: ProjectId
    config: str = Field(alias="schema")
    hostname: str | None = None
    access_token: str | None = None


class Asking(BaseModel):
    tasks: list[Task]
    label_config: str


class Project(BaseModel):
    id: ProjectId
    label_config: str = ""


class Event(BaseModel):
    action: str
    project: Project | None = None
    task: Any = None
    annotation: Annotation | list[Annotation] | None = None
    annotations: list[Annotation] = []


def routes(studio: Studio) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    @router.get("/health")
    async def health() -> Json:
        return {"status": "UP"}

    @router.post("/setup")
    def set_up(given: Setup) -> Json:
        studio.set_up(given.project, given.config, given.hostname or "", given.access_token or "")
        return {"model_version": studio.version}

    @router.post("/predict")
    def predict(given: Asking) -> Json:
        return {"results": studio.predict([each.model_dump() for each in given.tasks], given.label_config)}

    @router.post("/webhook")
    def hear(event: Event, response: Response) -> Json:
        if not (project := event.project) or not event.action.startswith(("ANNOTATION", "START_TRAINING", "TASKS_DEL")):
            return {"status": "ignored"}
        if event.action in ("ANNOTATION_DELETED", "ANNOTATIONS_DELETED"):
            gone = [*event.annotations, *([event.annotation] if isinstance(event.annotation, Annotation) else [])]
            studio.forget(project.id, [each.id for each in gone])
            studio.behind()
        elif isinstance(event.annotation, Annotation):
            if not (isinstance(event.task, dict) and isinstance(event.task.get("data"), dict)):
                raise BoxhoundError('An annotation must come with its "task".')
            studio.learn(project.id, project.label_config, [(event.task, event.annotation.model_dump())])
            studio.behind()
        else:
            studio.behind(lambda: studio.catch_up(project.id, project.label_config))
        response.status_code = 201
        return {"status": "ok"}

    return router
