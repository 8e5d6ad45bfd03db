"""Be the model behind a Label Studio project: suggest boxes, learn from each annotation, and say what is in doubt."""

import json
import math
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from boxhound.boxes import Boxes, Labels
from boxhound.detector.model import Model
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.draft import Entry
from boxhound.formats.labels.label_set import PREDICTED
from boxhound.formats.labels.label_studio import Config, Json, file_name_in, read_annotations
from boxhound.gather.studio import StudioClient
from boxhound.images import naming
from boxhound.parallel import parallel_map
from boxhound.store.images import ImageRow, digest
from boxhound.workflows.ingest import add_files, give_windows, keep_upload
from boxhound.workflows.pool import Pool
from boxhound.workflows.training import Knowledge, Trainer

_FEW_IMAGES = 3
_SHARE_OF_BEST, _LEAST_OFFERED = 0.6, 0.05
_LEAST_DOUBTED = 0.02  # score


class StudioProject(NamedTuple):
    id: int
    created: int  # another installation may have a project of the same id

    @property
    def key(self) -> str:
        """What the tokens of its answers start with."""
        return f"studio:{self.id}.{self.created}:"


class Studio:
    """Threads may share it. `tell` hears of whatever Label Studio would not show."""

    def __init__(self, pool: Pool, client: StudioClient, tell: Callable[[str], None]) -> None:
        self._pool, self._store, self._client, self._tell = pool, pool.store, client, tell
        self._trainer, self._training = Trainer(pool), threading.Lock()
        self._trained: tuple[Knowledge, Model] | None = None
        self._met: set[StudioProject] = set()
        self._heard: dict[str, float] = {}  # when a webhook last spoke of each annotation

    @property
    def version(self) -> str:
        """Label Studio asks about a task again only when this has changed."""
        return f"boxhound-{self._store.revision}"

    def set_up(self, project: StudioProject, config: str, url: str, token: str) -> None:
        """The first time, it catches up with whatever was annotated while it was away."""
        self._client.meet(url, token)
        self._configured(config)
        if project not in self._met:
            self._met.add(project)
            self.behind(lambda: self.catch_up(project, config))

    def predict(self, tasks: Sequence[Json], config: str) -> list[dict[str, Any]]:
        """The lower a task's score, the more its annotation would teach."""
        version, (names, labels) = self.version, self._configured(config)
        images = self._images(tasks, names)
        known, model = self.train()
        self._pool.tile(filter(None, images), model.tile_side)

        def prediction(image: ImageRow | None) -> dict[str, Any]:
            if not image:
                return {"result": [], "score": 1, "model_version": version}
            found = model.detect(self._pool.windows(image, model.tile_side), _LEAST_DOUBTED)
            found, least = found[np.isin(found.labels, list(labels))].scaled(image.width, image.height), {}
            for name, own in zip(model.classes, model.calibration.least.tolist(), strict=True):
                # Scores from a name alone can all be low.
                best = _SHARE_OF_BEST * found.of(name).scores.max(initial=0)
                least[name] = own if len(known.labels) >= _FEW_IMAGES else min(own, max(best, _LEAST_OFFERED))
            shown = [
                (box._replace(label=labels[box.label]), [PREDICTED]) for box in found if box.score >= least[box.label]
            ]
            result = names.result(shown, image.width, image.height)
            doubt = float(np.sqrt(found.scores @ (1 - found.scores)))
            return {"result": result, "score": round(1 / (1 + doubt), 4), "model_version": version}

        return list(parallel_map(prediction, images))

    def learn(
        self, project: StudioProject, config: str, annotated: Sequence[tuple[Json, Json]], as_of: float = math.inf
    ) -> None:
        """From (task, annotation) pairs. They are on disk when this returns, and each replaces its earlier self."""
        (names, labels), answers = self._configured(config), self._store.answers
        ours = {theirs: name for name, theirs in labels.items()}
        for image, (_, annotation) in zip(self._images([task for task, _ in annotated], names), annotated, strict=True):
            own = [each for each in annotation["result"] if each.get("from_name", names.from_name) == names.from_name]
            answered = read_annotations([{**annotation, "result": own}], entry := Entry(image.name if image else ""))
            start = f"{project.key}{annotation['id']}:"
            said = digest(json.dumps([answered, entry.boxes, sorted(entry.crowded), sorted(ours)]).encode())[:16]
            with self._store.database.transaction():
                if not image or not self._is_news(start, as_of):
                    continue
                if any(token.startswith(start + said) for token in answers.tokens(start)):
                    continue
                self.forget(project, [annotation["id"]], as_of)
                boxes = Boxes.from_rows(box._replace(label=ours[box.label]) for box in entry.boxes if box.label in ours)
                boxes = boxes.scaled(image.width, image.height).clipped(image.width, image.height)
                given = Labels(boxes, frozenset(labels), frozenset(ours[name] for name in entry.crowded & ours.keys()))
                if answered:
                    answers.record(image, given, "label-studio", f"{start}{said}:{uuid.uuid4().hex}")

    def forget(self, project: StudioProject, annotations: Sequence[int], as_of: float = math.inf) -> None:
        with self._store.database.transaction():
            for start in (f"{project.key}{number}:" for number in annotations):
                for token in self._store.answers.tokens(start) if self._is_news(start, as_of) else ():
                    self._store.answers.withdraw(token)

    def catch_up(self, project: StudioProject, config: str) -> None:
        as_of, known = time.monotonic(), {int(each.split(":")[2]) for each in self._store.answers.tokens(project.key)}
        annotated = [(task, each) for task in self._client.tasks(project.id) for each in task["annotations"]]
        self.learn(project, config, annotated, as_of)
        self.forget(project, sorted(known - {each["id"] for _, each in annotated}), as_of)

    def train(self) -> tuple[Knowledge, Model]:
        with self._training:
            known = self._trainer.refresh()
            if not self._trained or self._trained[0].stamp != known.stamp:
                self._trained = known, self._trainer.finish(known, self._trainer.train(known))
            return self._trained

    def behind(self, work: Callable[[], object] = lambda: None) -> None:
        """Do some work and then train, while Label Studio goes on."""

        def run() -> None:
            for step in (work, self.train):
                try:
                    step()
                except (BoxhoundError, OSError, ValueError) as error:
                    self._tell(str(error))

        threading.Thread(target=run, daemon=True).start()

    def _is_news(self, annotation: str, as_of: float) -> bool:
        """Catching up is slow, and must not undo what a webhook has said since."""
        if as_of == math.inf:
            self._heard[annotation] = time.monotonic()
        return self._heard.get(annotation, -math.inf) < as_of

    def _configured(self, text: str) -> tuple[Config, Mapping[str, str]]:
        """With Label Studio's label for each of our classes. Those that the project lacks are added."""
        config, classes = Config.read(text), self._store.classes
        if not config.labels:
            raise BoxhoundError("The labelling configuration lists no <Label>. Add one for each class.")
        with self._store.database.transaction():
            return config, {(classes.find(label) or classes.add(label)).name: label for label in config.labels}

    def _images(self, tasks: Sequence[Json], config: Config) -> list[ImageRow | None]:
        """Each is fetched once, and kept in the project unless that has the same file."""
        images, addresses = self._store.images, [str(task["data"].get(config.field, "")) for task in tasks]

        def fetch(address: str) -> tuple[str, Any]:
            try:
                content, name = self._client.image(address), PurePosixPath(file_name_in(address)).name
                with naming(name):
                    known = (row := images.find(sha256 := digest(content))) and images.locate(row)
                    return sha256, None if known else keep_upload(self._pool, name, content)
            except BoxhoundError as error:
                if len(tasks) == 1:
                    raise
                self._tell(str(error))
                return "", None

        new = [address for address in dict.fromkeys(addresses) if not images.at_address(address)]
        fetched = list(parallel_map(fetch, new))
        add_files(self._pool, [path for _, path in fetched if path], windows=True)
        for address, (sha256, _) in zip(new, fetched, strict=True):
            if row := images.find(sha256):
                images.note_address(row, address)
        rows = [*map(images.at_address, addresses)]
        lost = give_windows(self._pool, filter(None, rows))
        return [None if row in lost else row for row in rows]
