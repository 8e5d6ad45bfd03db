"""The Python API: everything that the commands do."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boxhound.boxes import Boxes, Labels
from boxhound.credits import Credit
from boxhound.errors import BoxhoundError, NotFoundError, UnreadableImageError
from boxhound.gather.settings import Settings
from boxhound.images import ImageSource, read_bytes
from boxhound.parallel import Progress, silent
from boxhound.store import Store
from boxhound.store.classes import Classes, check_description, check_name
from boxhound.store.images import ImageRow, digest
from boxhound.workflows.methods import DEFAULT, check_kind

# Workflows are imported where they are used: most load numba and ONNX Runtime, which `status` should not wait for.
if TYPE_CHECKING:
    from boxhound.gather.plan import Day, Words
    from boxhound.words.wordnet import Sense
    from boxhound.workflows.added import Added
    from boxhound.workflows.collecting.collection import Collection
    from boxhound.workflows.comparison import Comparison
    from boxhound.workflows.completing import Completion
    from boxhound.workflows.crawler import Crawled
    from boxhound.workflows.curve import Curve
    from boxhound.workflows.detection import Detector
    from boxhound.workflows.evaluation import Evaluation
    from boxhound.workflows.exports.request import Exported
    from boxhound.workflows.importing import Imported
    from boxhound.workflows.loop import Loop
    from boxhound.workflows.pool import Pool
    from boxhound.workflows.relinking import Relinked
    from boxhound.workflows.sharing.crowd import Crowd
    from boxhound.workflows.similar import Similar
    from boxhound.workflows.simulation import Simulated

PathLike = str | os.PathLike[str]
Names = str | Iterable[str] | Mapping[str, str]


class Project:
    """A project folder. `Project(folder)` opens one; `Project.create` starts one. For one thread at a time.

    `progress` is called as `(stage, done, total)` during long work.
    """

    def __init__(self, folder: PathLike = ".", progress: Progress = silent) -> None:
        self.store = Store(Path(folder))
        self.progress = progress
        self._loops: dict[tuple[str, int], Loop] = {}

    @classmethod
    def create(
        cls, folder: PathLike, classes: Names = (), progress: Progress = silent, *, features: str | None = None
    ) -> Project:
        """Start a project. `classes` is a name, a list of names, or a description for each name.

        `features` is "pretrained", the default; or "classic", "llc-pyramid" or "bof-pyramid".
        """
        if Store.exists(Path(folder)):
            raise BoxhoundError(f"{Path(folder).resolve()} already holds a project. Use it, or name another with -p.")
        return cls.open_or_create(folder, classes, progress, features=features)

    @classmethod
    def open_or_create(
        cls, folder: PathLike, classes: Names = (), progress: Progress = silent, *, features: str | None = None
    ) -> Project:
        """Resume the project in `folder`, or start one. Classes that it lacks are added."""
        described = classes if isinstance(classes, Mapping) else dict.fromkeys(_listed(classes), "")
        described = {check_name(name): check_description(about) for name, about in described.items()}
        kind = DEFAULT if features is None else check_kind(features)
        Store(Path(folder), create=True, features=kind).database.close()
        project = cls(folder, progress)
        if features is not None and kind != project.store.features:
            project.close()
            raise BoxhoundError(
                f"The project in {project.folder} has {project.store.features} features. For others, start a project "
                "in another folder with -p, and import this one's labels."
            )
        if described and (present := project.classes.names()) and not any(map(project.classes.find, described)):
            project.close()
            raise BoxhoundError(
                f"The project in {project.folder} is for {', '.join(present)}. Name another folder with -p, "
                "or extend this one with 'boxhound classes add'."
            )
        project.classes.ensure(described)
        return project

    def __enter__(self) -> Project:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._loops.clear()
        self.__dict__.pop("pool", None)  # lets go of the mapped file
        self.store.database.close()

    @property
    def folder(self) -> Path:
        return self.store.folder

    @property
    def classes(self) -> Classes:
        """Has `names`, `add`, `rename`, `describe`, `aim`, `merge` and `remove`."""
        return self.store.classes

    @cached_property
    def pool(self) -> Pool:
        from boxhound.workflows.pool import Pool

        return Pool(self.store)

    @cached_property
    def crowd(self) -> Crowd:
        """Invitations, the budget, and workers with their answers."""
        from boxhound.workflows.sharing.crowd import Crowd

        return Crowd(self.store)

    def status(self) -> dict[str, Any]:
        store = self.store
        with store.database.transaction(write=False):
            tally = store.answers.tally()
            return {
                "features": store.features,
                "images": store.images.count(),
                "labelled": store.answers.labelled(),
                "skipped": len(store.answers.skipped()),
                "answers": store.answers.count(),
                "classes": list(tally),
                "by_class": {c.name: {"description": c.description, **tally[c.name]} for c in store.classes.all()},
                "links": store.links.counts(),
                "validation": len(store.answers.validation()),
                "missing": [each.name for each in store.images.lost(store.answers.standing_images())],
                "exports": store.exports.all(),
            }

    def add(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        download_only: bool = False,
        contact: str | None = None,
        allow_private_hosts: bool = False,
        concurrency: int | None = None,
        encode: str | None = None,
        ray: str | None = None,
        shards: PathLike | None = None,
    ) -> Added:
        """Add and encode image files and folders, which are read in place; and URLs and lists of them.

        `encode` says which get windows: "all", or "promising", which is the default past 10,000 images.
        `ray` is a cluster's address, and `shards` a folder that its nodes share, if they cannot see the project's.
        """
        from boxhound.workflows.adding import add_paths, windows_for
        from boxhound.workflows.cluster import Cluster

        windows, cluster = (
            windows_for(encode),
            Cluster(ray, Path(shards or self.store.cache("shards"))) if ray else None,
        )
        settings = Settings.load(contact, allow_private_hosts, concurrency)
        pool = None if download_only else lambda: self.pool
        return add_paths(self.store, pool, _listed(paths), settings, self.progress, windows, cluster)

    def crawl(
        self,
        count: int | None = None,
        sources: Words = None,
        licences: Words = None,
        since: Day = None,
        until: Day = None,
        *,
        contact: str | None = None,
        allow_private_hosts: bool = False,
        concurrency: int | None = None,
        tell: Callable[[str], None] = lambda notice: None,
    ) -> Crawled:
        """Search the web for the classes, until the project has `count` images from it. `tell` hears each notice."""
        from boxhound.gather.plan import Plan
        from boxhound.workflows.crawler import crawl

        plan = Plan.of(count, sources, licences, since, until)
        settings = Settings.load(contact, allow_private_hosts, concurrency)
        return crawl(self.pool, plan, settings, tell, self.progress)

    def collect(
        self,
        word: str,
        count: int = 50,
        *,
        depth: int | None = None,
        sense: int | None = None,
        precision: float = 0.97,
        sources: Words = None,
        licences: Words = None,
        contact: str | None = None,
        allow_private_hosts: bool = False,
        tell: Callable[[str], None] = lambda notice: None,
    ) -> Collection:
        """A data set of `count` images for a word and each of its kinds. Call its `verify`, and then `write`."""
        from boxhound.gather.plan import Plan
        from boxhound.workflows.collecting.collection import Collection
        from boxhound.workflows.collecting.order import Order, Wanted

        plan, settings = Plan.of(None, sources, licences), Settings.load(contact, allow_private_hosts)
        order = Order(Wanted(word, count, depth, sense, precision), plan, settings)
        return Collection(self.pool, order, tell, self.progress)

    def senses(self, name: str, *, allow_private_hosts: bool = False) -> list[Sense]:
        """What a class's name can mean in WordNet."""
        from boxhound.workflows.vocabulary import open_wordnet, senses_of

        found = self.classes.get(name)
        return senses_of(open_wordnet(Settings.load(None, allow_private_hosts)), found)

    def pick_sense(self, name: str, choice: int | str, *, allow_private_hosts: bool = False) -> Sense | None:
        """`choice` is a place in `senses`, from 1; a sense's id; or "none"."""
        from boxhound.workflows.vocabulary import pick_sense

        return pick_sense(self.store, name, choice, Settings.load(None, allow_private_hosts))

    def links(self) -> list[dict[str, str]]:
        """Every URL found or given, with its outcome and credit."""
        return self.store.links.all()

    def credit(self, image: PathLike) -> Credit | None:
        """Where a downloaded image came from."""
        return self.store.links.credit(self._row(image).sha256)

    def similar(
        self,
        image: PathLike | bytes | None = None,
        count: int = 10,
        *,
        box: Sequence[float] | None = None,
        words: str | None = None,
        descriptor: str | None = None,
        code: str | None = None,
        bits: int | None = None,
    ) -> list[Similar]:
        """The images most like an image, what is in a `box` of it, or some `words`; nearest first."""
        from boxhound.workflows.similar import Finder

        return Finder(self.pool, self.progress).find(image, count, box, words, descriptor, code, bits)

    def duplicates(self, near: bool = False) -> list[list[Path]]:
        """Groups of files that copy each other, largest image first. With `near`, something may have changed."""
        from boxhound.workflows.duplicates import find_duplicates

        return find_duplicates(self.pool, near, self.progress)

    def complete(self, image: ImageSource, mask: ImageSource, count: int = 4) -> list[Completion]:
        """Ways to fill the hole that a mask marks, from the project's similar scenes; best first."""
        from boxhound.workflows.completing import complete

        return complete(self.pool, image, mask, count, self.progress)

    def next_images(self, count: int = 1, strategy: str = "uncertainty", seed: int = 0) -> list[Path]:
        """The images most worth labelling now."""
        images = self.store.images
        order = self.loop(strategy, seed).turn().order(barred=self.store.answers.skipped())
        return list(islice(filter(None, map(images.locate, order)), count))

    def label(
        self, image: PathLike, boxes: Boxes, classes: Sequence[str] | None = None, crowded: Sequence[str] = ()
    ) -> str:
        """Record that these are all the objects of `classes` (by default, of every class). Returns a token for `undo`.

        No boxes means confirmed empty. `crowded` names the classes with too many objects to box.
        """
        answered = frozenset(self.classes.names() if classes is None else _listed(classes))
        return self.store.answers.record(self._row(image), Labels(boxes, answered, frozenset(_listed(crowded))), "api")

    def skip(self, image: PathLike) -> str:
        """Leave an image unlabelled, and do not ask about it again."""
        return self.label(image, Boxes(), classes=())

    def undo(self, token: str) -> None:
        self.store.answers.withdraw(token)

    def labels(self, image: PathLike) -> Labels:
        return self.store.answers.of(self._row(image))

    def detector(self) -> Detector:
        """The detector, trained on every answer so far."""
        from boxhound.workflows.detection import Detector
        from boxhound.workflows.loading import Trained
        from boxhound.workflows.training import current_model, saved_model

        return Detector(Trained(saved_model(self.store) or current_model(self.loop().trainer), self.store.features))

    def simulate(
        self,
        truth: PathLike,
        budget: int,
        strategy: str = "uncertainty",
        seed: int = 0,
        batch: int | None = None,
        *,
        match: Mapping[str, str] | None = None,
        start_with: int = 0,
        workers: int | None = None,
        careless: float = 0.3,
    ) -> Simulated:
        """Run the loop, answered from a label file, until `budget` images are labelled; or by noisy `workers`.

        `match` gives the file's name for a class. `start_with` images of each class are labelled first.
        """
        from boxhound.workflows.simulation import Script, simulate

        crowd = None if workers is None else (workers, careless)
        script = Script(Path(truth), budget, batch, match or {}, start_with, crowd)
        return simulate(self.loop(strategy, seed), script, self.progress)

    def compare(
        self,
        truth: PathLike,
        budget: int,
        strategies: str | Iterable[str] = ("uncertainty", "random"),
        seeds: Iterable[int] = (0,),
        batch: int | None = None,
        *,
        match: Mapping[str, str] | None = None,
        start_with: int = 0,
        test: tuple[PathLike, PathLike] | None = None,
    ) -> Comparison:
        """Learning curves, from simulations that leave the project's answers alone.

        They are measured on `test`, a folder of images and its label file; or else on a third of the project's images.
        """
        from boxhound.workflows.comparison import compare
        from boxhound.workflows.simulation import Script

        script = Script(Path(truth), budget, batch, match or {}, start_with)
        paths = test and (Path(test[0]), Path(test[1]))
        return compare(self.pool, script, _listed(strategies), list(seeds), paths, self.progress)

    def evaluate(
        self, images: PathLike | Iterable[PathLike], truth: PathLike, *, match: Mapping[str, str] | None = None
    ) -> Evaluation:
        from boxhound.workflows.evaluation import evaluate

        return evaluate(self.pool, self.detector(), _listed(images), Path(truth), match or {}, self.progress)

    def learning_curve(self) -> Curve:
        from boxhound.workflows.curve import CurveMaker

        return CurveMaker(self.pool).curve()

    def import_labels(
        self, path: PathLike, classes: Sequence[str] | None = None, *, validation: bool | None = None
    ) -> Imported:
        """With `validation`, the images join the fixed validation set, or if it is False, leave it."""
        from boxhound.workflows.importing import import_labels

        return import_labels(self.store, Path(path), _listed(classes or ()), validation)

    def export(
        self,
        out: PathLike,
        format: str | None = None,
        classes: Sequence[str] | None = None,
        *,
        validation: float | None = None,
        split_by: str | None = None,
        with_predictions: bool = False,
        min_score: float | None = None,
    ) -> Exported:
        """A data set, or as "onnx" or "npz" the detector. `validation` is the share of the images to hold out."""
        from boxhound.workflows.exports import export
        from boxhound.workflows.exports.request import Request, format_for

        path, how = Path(out).expanduser(), (validation, split_by, with_predictions, min_score)
        request = Request(path, format_for(path, format), _listed(classes or ()), *how)
        return export(self.store, lambda: self.pool, request, self.progress)

    def relink(self, paths: PathLike | Iterable[PathLike] = (), *, changed: bool = False) -> Relinked:
        """Find the images whose files have moved or been saved again, in these folders and the project's own."""
        from boxhound.workflows.relinking import relink

        return relink(self.pool, _listed(paths), changed, self.progress)

    def loop(self, strategy: str = "uncertainty", seed: int = 0) -> Loop:
        """Kept between calls, so that retraining starts warm."""
        from boxhound.workflows.loop import Loop

        if (strategy, seed) not in self._loops:
            self._loops = {(strategy, seed): Loop(self.pool, strategy, seed, self.progress)}
        return self._loops[strategy, seed]

    def _row(self, image: PathLike) -> ImageRow:
        try:
            return self.store.images.get(digest(read_bytes(image)))
        except (NotFoundError, UnreadableImageError) as error:
            raise NotFoundError(f"{image} is not an image of this project. Check the path, or add it first.") from error


def _listed(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | os.PathLike) else list(items)
