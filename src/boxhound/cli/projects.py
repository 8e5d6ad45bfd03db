"""`init`, `add` and `status`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from boxhound.cli import options
from boxhound.cli.options import DescribeOption, JsonOption, ModelsOption, ProjectOption, counted, opened
from boxhound.errors import BoxhoundError


def init(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="What to detect.")],
    describe: DescribeOption = None,
    project: ProjectOption = None,
) -> None:
    """Start an empty project."""
    from boxhound.project import Project

    with Project.create(project or ".", options.described(names, describe)) as made:
        print(f"Started a project for {', '.join(made.classes.names())} in {made.folder}. Next: boxhound add FOLDER")


def add(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Image files, or folders to search.")],
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Add and encode images. Run it again to resume."""
    with opened(project) as found:
        report = found.add(paths)
    options.report_unreadable(report.unreadable)
    if not (report.added or report.known or report.duplicates):
        raise BoxhoundError("None of the files could be read as an image. Check them, or name another folder.")
    if as_json:
        options.print_json(asdict(report))
    else:
        skipped = {"already there": report.known, "identical to another": report.duplicates}
        parts = [f"; {n:,} {why}" for why, n in (skipped | {"unreadable": len(report.unreadable)}).items() if n]
        print(f"Added {counted(report.added, 'image')}{''.join(parts)}.")


def status(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Count the images, answers and boxes."""
    with opened(project) as found:
        report = found.status()
    if as_json:
        options.print_json(report)
        return
    print(f"{counted(report['images'], 'image')}, {report['labelled']:,} labelled, {report['skipped']:,} skipped\n")
    columns = ("labelled", "empty", "boxes")
    rows = [
        [f"{name} ({each['description']})" if each["description"] else name, *(each[key] for key in columns)]
        for name, each in report["by_class"].items()
    ]
    options.print_table(("class", *columns), rows)
