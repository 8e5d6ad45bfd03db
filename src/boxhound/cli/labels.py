"""`import` and `export`: the commands that work with label files."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from boxhound.cli import options
from boxhound.cli.options import ClassesOption, JsonOption, ProjectOption, counted, opened


def import_labels(
    labels: Annotated[Path, typer.Argument(help="A COCO file, or a folder or zip that holds one.")],
    classes: ClassesOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Read labels for images that the project has."""
    with opened(project) as found:
        report = found.import_labels(labels, classes)
    options.report_problems(report.problems)
    if as_json:
        options.print_json(asdict(report))
        return
    same = f"; {report.unchanged:,} had these labels already" if report.unchanged else ""
    print(f"Imported {counted(report.boxes, 'box', 'boxes')} on {counted(report.images, 'image')}{same}.")
    if report.new_classes:
        print(f"New classes: {', '.join(report.new_classes)}.")


def export(
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder or .zip, with the images; or a .json, without.")],
    format: Annotated[str, typer.Option(help="The label format: coco.")] = "coco",
    classes: ClassesOption = None,
    project: ProjectOption = None,
) -> None:
    """Write the labelled images as a data set."""
    with opened(project) as found:
        report = found.export(out, format, classes)
    if report.incomplete:
        options.say(f"Left out {counted(report.incomplete, 'image')} labelled for only some classes; see --class.")
    options.report_unreadable(dict.fromkeys(report.missing, "it has been moved or changed; add the folder where it is"))
    print(f"Exported {counted(report.boxes, 'box', 'boxes')} on {counted(report.images, 'image')} to {out}.")
