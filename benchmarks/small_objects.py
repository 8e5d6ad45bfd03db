"""How many objects have a window, on each test split; and small real objects in 4K frames."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from common import SETS, arguments, class_names, fresh_project, labels_by_name
from PIL import Image

from boxhound import Box, Boxes, Project
from boxhound.boxes import area, iou
from boxhound.detector.metrics import Ranking, match_voc
from boxhound.parallel import parallel_map, silent
from boxhound.workflows.proving import from_folder

FRAME = 3840, 2160


def window_recall(args, name):
    folder = args.data / name
    with fresh_project(args, name) as copy, Project(copy) as project:
        project.simulate(folder / "pool.json", args.budget, batch=10)
        model = project.loop().turn().model
        with from_folder(project.store, folder / "test", folder / "test.json", {}, silent) as proof:
            proof.pool.tile(proof.labels, model.tile_side)

            def fits(image):
                truth = proof.labels[image].boxes.scaled(1 / image.width, 1 / image.height)
                truth, whole = truth[~truth.difficult], proof.pool.windows(image, 0)
                tiled = proof.pool.windows(image, model.tile_side)
                jumped = model.jumps.added_to(tiled)
                moved = dict(zip(model.classes, model.candidates(jumped)[0], strict=True))
                best = [
                    [
                        iou(np.array([box[1:5]]), each).max()
                        for each in (*(w.boxes[0] for w in (whole, tiled, jumped)), moved[box.label])
                    ]
                    for box in truth
                ]
                return np.reshape(best, (-1, 4)) >= 0.5, jumped.boxes.shape[1]

            found, counts = zip(*parallel_map(fits, proof.labels), strict=True)
    shares = 100 * np.concatenate(found).mean(axis=0)
    print(
        f"{name:10} fixed {{:.1f}}, tiles {{:.1f}}, jumps {{:.1f}}, moved {{:.1f}};".format(*shares),
        max(counts),
        "windows",
        flush=True,
    )


def mosaics(folder, out):
    """4K frames, each filled with the set's images at their own size."""
    images = iter(labels_by_name(folder.with_suffix(".json")).items())
    width, height = Image.open(min(folder.iterdir())).size
    corners = [(x * width, y * height) for x in range(FRAME[0] // width) for y in range(FRAME[1] // height)]
    for number in range(2):
        frame, boxes = Image.new("RGB", FRAME), []
        for (x, y), (image, labels) in zip(corners, islice(images, len(corners)), strict=True):
            frame.paste(Image.open(folder / image), (x, y))
            boxes += [Box(box.label, *np.add(box[1:5], (x, y, x, y)), *box[5:]) for box in labels.boxes]
        frame.save(path := out / f"{folder.name}-{number}.png", compress_level=1)
        yield path, Boxes.from_rows(boxes)


def frames(args, name):
    with TemporaryDirectory(dir=args.work) as scratch:
        with Project.create(Path(scratch, "p"), class_names(args.data / name / "pool.json")) as project:
            for path, boxes in mosaics(args.data / name / "pool", Path(scratch)):
                project.add(path)
                project.label(path, boxes)
            detector = project.detector()
        tests = list(mosaics(args.data / name / "test", Path(scratch)))
        start = perf_counter()
        results = list(detector.detect_files([path for path, _ in tests], 0))
        print(f"4K frames of {name}: {(perf_counter() - start) / len(tests):.1f} s each")
    for label in detector.classes:
        pairs = [(result.boxes.of(label), truth.of(label)) for result, (_, truth) in zip(results, tests, strict=True)]
        small = []
        for found, truth in pairs:
            sides, shown = np.sqrt(area(truth.xyxy)), found[found.scores >= detector.min_scores[label]]
            small += list(iou(truth.xyxy[(sides >= 16) & (sides <= 24)], shown.xyxy).max(axis=1, initial=0) >= 0.5)
        ap = 100 * Ranking([match_voc(*pair) for pair in pairs]).average_precision()
        print(f"{label:10} AP {ap:.1f}; found by default, of those of 16 to 24 px: {sum(small)} of {len(small)}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--frames", nargs="*", default=["thermal"], help="sets whose images share one size")
    args = parser.parse_args()
    for name in args.sets:
        window_recall(args, name)
    for name in args.frames:
        frames(args, name)
