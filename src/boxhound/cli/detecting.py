"""`detect` and `evaluate`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from boxhound.cli import options
from boxhound.cli.options import JsonOption, ModelsOption, ProjectOption, counted, opened
from boxhound.errors import BoxhoundError
from boxhound.files import replacing


def detect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, videos, or folders to search.")],
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An exported detector, in place of a project.")
    ] = None,
    out: options.OutOption = None,
    min_score: Annotated[
        float | None,
        typer.Option(help="Drop boxes that score less. Use 0 to measure AP.  [default: 0.3, or as 'classes aim' says]"),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(help="csv, counts (a row for each image), json or coco.  [default: csv, or json for a .json]"),
    ] = None,
    as_json: JsonOption = False,
    draw: Annotated[Path | None, typer.Option(metavar="DIR", help="Also save the images with their boxes.")] = None,
    every: Annotated[
        float, typer.Option(metavar="SECONDS", help="Between the frames taken from a video.  [default: all]")
    ] = 0,
    ray: options.RayOption = None,
    shards: options.ShardsOption = None,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Find the objects in images and videos."""
    from boxhound.cli.progress import progress_bars
    from boxhound.formats.detections import WRITERS, Detection
    from boxhound.workflows.detection import Detector

    format = (format or ("json" if as_json or (out and out.suffix.lower() == ".json") else "csv")).lower()
    if format not in WRITERS:
        raise BoxhoundError(f'There is no format "{format}". Choose from: {", ".join(WRITERS)}.')
    counts, file = [], sys.stdout

    with ExitStack() as stack:
        if model:
            detector, progress = Detector.load(model), stack.enter_context(progress_bars())
        else:
            found = stack.enter_context(opened(project, ray))
            detector, progress, shards = found.detector(), found.progress, shards or found.store.cache("shards")
        results = detector.detect_files(paths, min_score, draw, progress, every=every, ray=ray, shards=shards or ".")

        def readable() -> Iterator[Detection]:
            for result in options.readable(results):
                counts.append(len(result.boxes))
                yield result

        if out:
            scratch = stack.enter_context(replacing(out))
            file = stack.enter_context(scratch.open("w", encoding="utf-8", errors="backslashreplace", newline=""))
        WRITERS[format](detector.classes, readable(), file)
    options.say(f"Found {counted(sum(counts), 'box', 'boxes')} in {counted(len(counts), 'image')}.")


def evaluate(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGES...", help="Image files, or folders to search.")],
    truth: Annotated[Path, typer.Option(metavar="FILE", help="Their labels.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="Where the plots go.  [default: the project's cache]"),
    ] = None,
    match: options.MatchOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Measure AP for each class on labelled images, with plots."""
    with opened(project) as found:
        report = found.evaluate(images, truth, match=options.by_name(found.classes.names(), match, "--match", "THEIRS"))
        plot = out / "evaluation.png" if out else found.store.cache("evaluation.png")
    options.report_problems(report.problems)
    if as_json:
        options.print_json({key: value for key, value in vars(report).items() if key != "curves"})
    else:
        total = {"objects": sum(each["objects"] for each in report.classes.values()), **report.mean}
        rows = [[name, *("-" if v is None else v for v in each.values())] for name, each in report.classes.items()]
        header = ("class", "objects", "VOC 2007 AP", "COCO AP", "COCO AP50", "COCO AP75")
        options.print_table(header, [*rows, ["mean", *total.values()]])
        if report.seen:
            rest = (
                "No other holds an object"
                if report.unseen_voc_ap is None
                else f"Without them, mean VOC 2007 AP is {report.unseen_voc_ap:.1f}"
            )
            print(
                f"\nNear-identical to images that were trained on: {len(report.seen):,} of {report.images:,}. {rest}."
            )
    report.plot(plot)
    options.say(f"Scored {counted(report.images, 'image')}. Plots: {plot}")
