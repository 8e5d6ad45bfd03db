"""Time each command, Python call, route and page, on a small project and on one ten times the usual size.

DATA holds detect/, classify/, scenes/ and crowd/. Needs Chromium and WordNet (BOXHOUND_WORDNET). It prints a table.
"""

import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
from common import BOXHOUND, arguments
from every_route import collect, quoted, studio, web
from grown import grown, real_pool
from loopback import photos_online
from PIL import Image, ImageDraw

from boxhound import Boxes, Detector, Project
from boxhound.formats.labels.coco import Coco
from boxhound.formats.labels.label_set import LabelledImage, LabelSet
from boxhound.formats.labels.table import FORMATS

SIZES = {"small": (50, 10, 10), "large": (5000, 1000, 500)}  # images in the project, labelled ones, and new ones
NAMES = ["dog", "car", "person"]


parser = arguments(__doc__)
parser.add_argument("--only", nargs="*", help="managing needs the worker that web enrols")
parser.add_argument("--sizes", nargs="*", default=list(SIZES))
args = parser.parse_args()
top, args.data = args.data.resolve(), args.data.resolve() / "detect"
table = defaultdict(dict)


def timed(size, title, work):
    start = time.perf_counter()
    result = work()
    table[title][size] = time.perf_counter() - start
    print(f"{size:6} {table[title][size]:7.2f}  {title}", flush=True)
    return result


def command(size, folder, title, *words):
    words = [*BOXHOUND, "-p", folder, *map(str, words or title.split())]
    done = timed(size, quoted(title), lambda: subprocess.run(words, capture_output=True, text=True))
    assert not done.returncode, done.stderr


def labels(run, time_it, folder, scratch, **_):
    for title in ("--help", "status", "classes", "links", "crowd", "crowd workers", "relink", "duplicates"):
        run(title)
    for format in FORMATS:
        run(f"export --format {format}", "export", "--format", format, "-o", scratch / format)
        run(f"import, of that {format}", "import", scratch / format)


def models(run, photo, scratch, truth, labelled, **_):
    run("detect, one image, first training", "detect", photo)
    run("detect, one image", "detect", photo)
    run("export --format onnx", "export", "-o", scratch / "detector.onnx")
    run("detect --model, one image", "detect", photo, "--model", scratch / "detector.onnx")
    run("export --with-predictions", "export", "--with-predictions", "-o", scratch / "more.json")
    run("similar", "similar", photo)
    run("similar --box", "similar", photo, "--box", "20,20,200,200")
    run("similar --words", "similar", "--words", "a red car")
    run("simulate, 5 more answers", "simulate", "--truth", truth, "--budget", labelled + 5)


def python(time_it, folder, photo, **_):
    with time_it("`Project(folder)`", lambda: Project(folder)) as project:
        time_it("`status()`", project.status)
        time_it("`next_images()`, the first", project.next_images)
        image = next((folder / "photos").iterdir())
        project.add(image)
        token = time_it("`label()`", lambda: project.label(image, Boxes()))
        time_it("`labels()`", lambda: project.labels(image))
        time_it("`next_images()`, after an answer", project.next_images)
        time_it("`undo()`", lambda: project.undo(token))
        detector = time_it("`detector()`", project.detector)
        time_it("`Detector.detect()`", lambda: detector.detect(photo))
        time_it("`similar()`", lambda: project.similar(photo))
        time_it("`learning_curve()`", project.learning_curve)
        project.export(model := folder / "detector.onnx")
        time_it("`Detector.load()`", lambda: Detector.load(model))


def managing(run, **_):
    for words in ("add lynx", "rename lynx kitten", "describe kitten small", "aim kitten --recall 0.9", "sense kitten"):
        run(f"classes {words.split()[0]}", "classes", *words.split())
    run("classes merge", "classes", "merge", "kitten", "dog")
    run("classes add", "classes", "add", "yak")
    run("classes remove", "classes", "remove", "yak")
    for words in ("invite", "set --most 5", "answers", "withdraw 1", "restore 1", "merge", "revoke 1"):
        run(f"crowd {words.split()[0]}", "crowd", *words.split())


def images(size, run, scratch, new, **_):
    files, fresh = sorted((args.data / "voc/test").iterdir())[:new], partial(command, size, scratch / "fresh")
    fresh("init", "init", *NAMES)
    fresh("add, new images", "add", *files)
    fresh("add, the same again", "add", *files)
    run("evaluate, new images", "evaluate", *files, "--truth", args.data / "voc/test.json")
    video = cv2.VideoWriter(str(scratch / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 25, (640, 480))
    for file in files:
        for frame in [cv2.resize(cv2.imread(str(file)), (640, 480))] * 25:
            video.write(frame)
    video.release()
    run("detect --every 1, as many seconds of video", "detect", scratch / "clip.mp4", "--every", 1)
    names = [file.name for file in files[: max(new // 5, 10)]]
    with photos_online(args.data / "voc/test", lambda source, words: names, 0):
        command(size, scratch / "web", "init", "init", "dog")
        command(size, scratch / "web", "crawl, 10 or 100 images", "crawl", "--count", len(names), "--source", "commons")


def examples(size, run, scratch, **_):
    large = size == "large"
    for part, source in (
        ("classes", top / "classify/pool"),
        *((f"scenes/{p}", top / "scenes/pool" / p) for p in ("images", "labels")),
    ):
        (scratch / part).mkdir(parents=True)
        for each in sorted(source.iterdir())[: None if large else 10]:
            (scratch / part / each.name).symlink_to(each)
    scene = Image.open(min((top / "scenes/test/images").iterdir())).resize((4000, 3000) if large else (320, 240))
    scene.save(image := scratch / "scene.jpg")
    ImageDraw.Draw(mask := Image.new("L", scene.size)).ellipse(
        [side // 3 * n for n in (1, 2) for side in scene.size], 255
    )
    mask.save(scratch / "mask.png")
    for again in ("first", "again"):
        run(f"classify, {again}", "classify", "--examples", scratch / "classes", image)
        run(f"parse, {again}", "parse", "--examples", scratch / "scenes", image, "-o", scratch / "parsed")
    run("complete, four results", "complete", image, "--mask", scratch / "mask.png", "-o", scratch / "completed")
    answers = (top / "crowd/pedestrians.answers.csv").read_text().splitlines()
    rows = [f"{n}{row}" for n in range(10) for row in answers[1:]] if large else answers[1:200]
    (scratch / "answers.csv").write_text("\n".join([answers[0], *rows]))
    run("consensus", "consensus", scratch / "answers.csv")


PARTS = {each.__name__: each for each in (labels, models, python, images, examples, collect, studio, web, managing)}
real, answers = real_pool(args, "voc")
for size in args.sizes:
    count, labelled, new = SIZES[size]
    with grown(args, real, count, count) as source, tempfile.TemporaryDirectory(dir=args.work) as scratch:
        folder, truth = (
            shutil.copytree(source.folder, Path(scratch, "project"), symlinks=True),
            Path(scratch, "truth.json"),
        )
        (folder / "photos").symlink_to(args.data / "pothole/test")
        with Project(folder) as project:
            for name in set(project.classes.names()) - set(NAMES):
                project.classes.remove(name)
            rows = project.store.images.all()
            entries = [
                LabelledImage(row.name, answers[(row.id - 1) % len(answers) + 1].only(NAMES), row.width, row.height)
                for row in rows
            ]
        for path, some in ((truth, entries), (Path(scratch, "some.json"), entries[:labelled])):
            path.write_bytes(Coco().dump(LabelSet(dict.fromkeys(NAMES, ""), some)))
        run = partial(command, size, folder)
        run("import, new labels", "import", Path(scratch, "some.json"))
        given = {"size": size, "run": run, "time_it": partial(timed, size), "folder": folder, "scratch": Path(scratch)}
        given |= {"truth": truth, "labelled": labelled, "new": new, "photo": max((args.data / "voc/test").iterdir())}
        for part in args.only or PARTS:
            PARTS[part](**given, photos=args.data / "voc/test")

print("\n| Seconds |", *(f"{size.title()} |" for size in args.sizes), "\n|---" * 1 + "|---" * len(args.sizes) + "|")
for title, row in table.items():
    print(
        f"| {title} |",
        *(f"{row[size]:.{1 if row[size] > 1 else 2}f} |" for size in args.sizes),
    )
