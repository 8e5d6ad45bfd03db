"""`import` and `export`: the commands that work with label files."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from boxhound.cli import options
from boxhound.cli.options import ClassesOption, JsonOption, ModelsOption, ProjectOption, counted, opened


def import_labels(
    labels: Annotated[
        Path, typer.Argument(help="A file, folder or zip of COCO, VOC, YOLO, CVAT, Label Studio or CSV.")
    ],
    classes: ClassesOption = None,
    validation: Annotated[
        bool | None,
        typer.Option(
            "--validation/--training", help="Make these images the fixed validation set, or take them out of it."
        ),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Read labels for images that the project has."""
    with opened(project) as found:
        report = found.import_labels(labels, classes, validation=validation)
    options.report_problems(report.problems)
    if as_json:
        options.print_json(asdict(report))
        return
    same = f"; {report.unchanged:,} had these labels already" if report.unchanged else ""
    print(f"Imported {counted(report.boxes, 'box', 'boxes')} on {counted(report.images, 'image')}{same}.")
    if report.new_classes:
        print(f"New classes: {', '.join(report.new_classes)}.")
    if validation:
        print("They are kept for validation, and never trained on.")


def export(
    out: Annotated[
        Path,
        typer.Option("--out", "-o", help="A folder or .zip, with the images; a label file, without; or a detector."),
    ],
    format: Annotated[
        str | None,
        typer.Option(
            help="A data set: coco, voc, yolo, cvat, label-studio or csv. The detector: onnx or npz."
            "  [default: by the suffix, or else coco]"
        ),
    ] = None,
    classes: ClassesOption = None,
    validation: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Of the images, to hold out.  [default: 0.2 for yolo, else 0]")
    ] = None,
    split_by: Annotated[
        str | None, typer.Option(metavar="UNIT", help="image, or folder to keep each camera or site on one side.")
    ] = None,
    with_predictions: Annotated[
        bool, typer.Option("--with-predictions", help="Add the model's confident boxes on unlabelled images.")
    ] = False,
    min_score: Annotated[
        float | None, typer.Option(help="For predictions, or for the detector to report.  [default: 0.5; its own]")
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Write the labelled images as a data set, or the detector as one file."""
    with opened(project) as found:
        how = {"validation": validation, "split_by": split_by, "min_score": min_score}
        report = found.export(out, format, classes, with_predictions=with_predictions, **how)  # type: ignore[arg-type]
    if report.incomplete:
        options.say(f"Left out {counted(report.incomplete, 'image')} labelled for only some classes; see --class.")
    options.report_unreadable(dict.fromkeys(report.missing, "it has been moved or changed; see 'boxhound relink'"))
    for notice in report.notices:
        options.say(notice)
    if as_json:
        options.print_json(asdict(report))
        return
    what = f"{counted(report.boxes, 'box', 'boxes')} on {counted(report.images, 'image')}"
    held = f", {report.validation:,} for validation," if report.validation else ""
    more = f" and the model's boxes on {report.predicted:,} more" if with_predictions else ""
    print(f"Exported {f'a detector from {what}' if report.is_detector else what}{held}{more} to {out}.")
