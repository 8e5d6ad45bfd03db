"""The paper's experiments on voc, beside its figures. Results are kept in the work folder, so a stopped run goes on."""

import json
import shutil
import tempfile
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
from common import arguments, boxhound
from matplotlib.figure import Figure

from boxhound import Project
from boxhound.boxes import iou
from boxhound.files import write_file
from boxhound.parallel import silent
from boxhound.workflows.loop import Loop
from boxhound.workflows.methods import get_method
from boxhound.workflows.pool import Pool
from boxhound.workflows.proving import from_folder
from boxhound.workflows.simulation import Script, simulate
from boxhound.workflows.training import Trainer

CLASSES = ["airplane", "cat", "dog", "car"]
TABLE_1 = {
    "classic": [48.4, 30.7, 21.8, 49.0],
    "llc-pyramid": [35.9, 26.7, 18.2, 49.8],
    "bof-pyramid": [30.4, 17.7, 18.0, 45.0],
}
STRATEGIES = {"margin": "active", "random": "passive"}
START, ROUND = 20, 100

DIFFERENCES = """Differences from the paper's set-up:
- The pool has 2,000 images against 5,011, and the test 1,000 against 4,952. Both come from VOC's train and val splits.
- Negatives come from at most 600 images without the class. Positives are mirrored too.
- Parts are learned from the boxes, as one set. The paper borrows two sets from another detector.
- Votes for nearly the same jumping window are joined, and the windows on an object vote on its final box.
- The active curve scans up to 1,000 images exactly, where the paper hashes all. Every fifth image is a random check.
- The paper's curves are a figure of six classes, with no numbers to print here."""


def kept(args, title, measure):
    path = args.work / "paper" / f"{title}.json"
    if not path.exists():
        start = time.perf_counter()
        write_file(path, json.dumps(measure()).encode())
        print(f"{title}: {path.read_text()} in {time.perf_counter() - start:.0f} s", flush=True)
    return json.loads(path.read_text())


@contextmanager
def one_class(project, name, kind="classic"):
    """A draft. The three kinds have the same codes, so they share the project's."""
    with project.store.draft() as store:
        for other in set(CLASSES) - {name}:
            store.classes.remove(other)
        pool = Pool(store)
        pool.method = get_method(kind)
        yield pool


def fully_labelled(project, truth, proof, name, kind):
    with one_class(project, name, kind) as pool:
        answers = Script(truth, 0).answers(pool.store)[0]
        with pool.store.database.transaction():
            for image in pool.store.images.all():
                pool.store.answers.record(image, answers[image.id], "simulation")
        trainer = Trainer(pool)
        model = trainer.train(trainer.refresh())
    best = []
    for image, given in proof.labels.items():
        boxes = given.boxes.of(name).scaled(1 / image.width, 1 / image.height)
        if not boxes.difficult.all():
            windows = model.candidates(proof.pool.view(image.id))[0][0]
            best += iou(boxes.xyxy[~boxes.difficult], windows).max(axis=1).tolist()
    return {"ap": proof.score(model).ap, "recall": 100 * np.mean(np.array(best) >= 0.5)}


def curve(project, truth, proof, name, strategy, rounds):
    points = []

    def watch(turn, _):
        if turn.queue.asked:
            points.append([turn.queue.asked, proof.score(turn.model).ap, turn.known.holding[name]])

    with one_class(project, name) as pool:
        simulate(Loop(pool, strategy), Script(truth, START + ROUND * rounds, ROUND, start_with=START), watch=watch)
    return points


def detection_seconds(args, folder):
    """For each image: the whole `detect` process on 100 files, and Python on one image at a time."""
    files = sorted((folder / "test").iterdir())[:100]
    with tempfile.TemporaryDirectory(dir=args.work) as scratch:
        with Project(shutil.copytree(args.work / "voc-classic", scratch, dirs_exist_ok=True)) as project:
            for other in CLASSES[:-1]:
                project.classes.remove(other)
            project.import_labels(folder / "pool.json", CLASSES[-1:])
            detector = project.detector()
        start = time.perf_counter()
        boxhound(scratch, "detect", *files)
        middle = time.perf_counter()
        for file in files:
            detector.detect(file)
        return (np.diff([start, middle, time.perf_counter()]) / len(files)).tolist()


def show(title, values):
    print(f"{title:28}", *(f"{value:9.1f}" for value in [*values, np.mean(values)]))


def plot(curves, full, path):
    figure = Figure(figsize=(11.5, 2.7), layout="constrained")
    for at, axes in enumerate(figure.subplots(1, len(CLASSES) + 1)):
        some = slice(at, at + 1) if at < len(CLASSES) else slice(None)
        for strategy, label in STRATEGIES.items():
            axes.plot(*curves[strategy][some].mean(axis=0).T[:2], ".-", label=label)
        axes.axhline(np.mean(full[some]), color="grey", linestyle=":", label="all 2,000")
        axes.set(title=[*CLASSES, "mean"][at], xlabel="images labelled", ylabel="" if at else "AP", ylim=(0, None))
        axes.grid(alpha=0.3)
    figure.axes[-1].legend(loc="lower right")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=4, help=f"of {ROUND} images, after the first {START}")
    args = parser.parse_args()
    folder = args.data / "voc"
    with Project.open_or_create(args.work / "voc-classic", CLASSES, features="classic") as project:
        project.add(folder / "pool")
        with from_folder(project.store, folder / "test", folder / "test.json", {}, silent) as proof:

            def each_class(title, measure, *words):
                work = partial(measure, project, folder / "pool.json", proof)
                return [kept(args, f"{name} {title}", partial(work, name, *words)) for name in CLASSES]

            table = {kind: each_class(kind, fully_labelled, kind) for kind in TABLE_1}
            curves = {s: np.array(each_class(f"{s} {args.rounds}", curve, s, args.rounds)) for s in STRATEGIES}
    seconds = kept(args, "detection", partial(detection_seconds, args, folder))

    print(f"\n{'':28}", *(f"{name:>9}" for name in [*CLASSES, "mean"]))
    show("recall at 3,000 (paper: 95)", [each["recall"] for each in table["classic"]])
    for kind, theirs in TABLE_1.items():
        show(f"AP, {kind}", [each["ap"] for each in table[kind]])
        show("  in the paper", theirs)
    for strategy, label in STRATEGIES.items():
        for point in curves[strategy].swapaxes(0, 1):
            show(f"AP, {label}, {point[0, 0]:.0f} images", point[:, 1])
    print("Seconds an image (paper: 150): {:.3f} by `detect`, and {:.3f} one at a time.\n".format(*seconds))
    print(DIFFERENCES)
    plot(curves, [each["ap"] for each in table["classic"]], args.work / "paper.png")
