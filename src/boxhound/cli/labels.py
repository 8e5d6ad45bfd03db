"""`import`, `export` and `simulate`: the commands that work with label files."""

from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from boxhound.cli import options
from boxhound.cli.options import ClassesOption, JsonOption, ModelsOption, ProjectOption, StrategyOption, counted, opened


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


def simulate(
    truth: Annotated[Path, typer.Option(metavar="FILE", help="The labels to answer from.")],
    budget: Annotated[int, typer.Option(metavar="N", help="Stop when this many images are labelled.")],
    strategy: StrategyOption = "uncertainty",
    seed: Annotated[int, typer.Option(help="For the random choices.")] = 0,
    batch: Annotated[int, typer.Option(help="Answers between one training and the next.")] = 1,
    crowd: Annotated[
        bool, typer.Option("--crowd", help="Let made-up, noisy workers answer, and merge their boxes.")
    ] = False,
    workers: Annotated[int, typer.Option(help="With --crowd: how many.")] = 10,
    careless: Annotated[float, typer.Option(help="With --crowd: the share that is careless or random.")] = 0.3,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Run the real loop, answered from a label file."""
    with opened(project) as found:
        report = found.simulate(
            truth, budget, strategy, seed, batch, workers=workers if crowd else None, careless=careless
        )
    options.report_problems(report.problems)
    if report.labelled < budget:
        why = "the workers can settle" if crowd else f"{truth} has labels for"
        options.say(f"Stopped short of {budget:,}: {why} no more of the project's images.")
    if as_json:
        options.print_json(asdict(report))
        return
    pace = f" Retraining took {median(report.seconds):.2f} s at the median." if report.seconds else ""
    print(f"Answered {counted(len(report.asked), 'image')}; {report.labelled:,} labelled in all.{pace}")
    if crowd:
        print(f"The workers gave {counted(report.crowd_answers, 'answer')}. See them with: boxhound crowd workers")
