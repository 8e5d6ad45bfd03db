"""Fill a project with practice scenes, and let it teach itself from them."""

import io
from collections.abc import Callable
from pathlib import Path

from boxhound.boxes import Labels
from boxhound.detector.metrics import Ranking, match_voc
from boxhound.detector.tiling import WHOLE
from boxhound.errors import BoxhoundError
from boxhound.files import write_file
from boxhound.formats.labels.coco import Coco
from boxhound.formats.labels.label_set import LabelledImage, LabelSet
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.scenes.practice import CLASS, HEIGHT, WIDTH, make_scene
from boxhound.store import Store
from boxhound.workflows.ingest import add_files, gather
from boxhound.workflows.loop import Loop, Turn
from boxhound.workflows.simulation import Script, simulate

SCENES = 60
_UNSEEN_SCENES = 24


def write_practice(store: Store, count: int = SCENES) -> Path:
    """Add the practice class, and write scenes and their true labels into the project. Returns their folder."""
    folder = store.own_images / "practice"
    if not folder.exists() and store.images.count():
        raise BoxhoundError(f"{store.folder} already has images of its own. Name a new folder for practice with -p.")

    def write(seed: int) -> LabelledImage:
        scene, boxes = make_scene(seed)
        scene.save(content := io.BytesIO(), "JPEG", quality=90)
        if not (path := folder / f"scene-{seed + 1:03}.jpg").exists():
            write_file(path, content.getvalue())
        return LabelledImage(path.name, Labels(boxes, frozenset([CLASS])), WIDTH, HEIGHT)

    write_file(folder / Coco.file_name, Coco().dump(LabelSet({CLASS: ""}, list(parallel_map(write, range(count))))))
    if not store.classes.find(CLASS):
        store.classes.add(CLASS)
    return folder


def teach_itself(loop: Loop, budget: int, show: Callable[[int, float], None], progress: Progress = silent) -> None:
    """Answer from the true labels. `show` gets (images labelled, AP on scenes outside the pool) along the way."""
    store = loop.pool.store
    folder = write_practice(store)
    add_files(loop.pool, gather(loop.pool, [folder]), progress)
    scenes = [make_scene(10**6 + seed) for seed in range(_UNSEEN_SCENES)]
    unseen = []
    for view in parallel_map(lambda scene: loop.pool.method.fresh(scene[0], WHOLE), scenes):
        unseen.append(view)
        progress("Encoding scenes to test on", len(unseen), len(scenes))

    def watch(turn: Turn, _: object) -> None:
        count = turn.queue.asked
        if count in (0, 1, 2, budget) or count % 5 == 0 or loop.pool.method.round(count) > 1:
            found = parallel_map(lambda view: turn.model.detect(view, 0).of(CLASS).scaled(WIDTH, HEIGHT), unseen)
            ranking = Ranking([match_voc(boxes, truth) for boxes, (_, truth) in zip(found, scenes, strict=True)])
            show(count, 100 * ranking.average_precision())

    simulate(loop, Script(folder / Coco.file_name, budget), watch=watch)
