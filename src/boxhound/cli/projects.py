"""`init`, `add`, `status` and `relink`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from boxhound.cli import options
from boxhound.cli.crawling import ConcurrencyOption, ContactOption, PrivateOption, summary
from boxhound.cli.options import DescribeOption, JsonOption, ModelsOption, ProjectOption, counted, opened
from boxhound.errors import BoxhoundError


def init(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="What to detect.")],
    describe: DescribeOption = None,
    features: options.FeaturesOption = None,
    project: ProjectOption = None,
) -> None:
    """Start an empty project."""
    from boxhound.project import Project

    with Project.create(project or ".", options.described(names, describe), features=features) as made:
        print(f"Started a project for {', '.join(made.classes.names())} in {made.folder}.")
    print("Next: boxhound add FOLDER, or boxhound crawl")


def add(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Image files, folders to search, URLs, or lists of URLs.")
    ],
    download_only: Annotated[
        bool, typer.Option("--download-only", help="Leave the encoding to a later add, learn or serve.")
    ] = False,
    encode: Annotated[
        str | None,
        typer.Option(
            metavar="WHICH",
            help="Give windows to all, or later to the promising.  [default: all; promising past 10,000 images]",
        ),
    ] = None,
    ray: options.RayOption = None,
    shards: options.ShardsOption = None,
    contact: ContactOption = None,
    allow_private_hosts: PrivateOption = False,
    concurrency: ConcurrencyOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Add and encode images. Run it again to resume."""
    with opened(project, ray) as found:
        report = found.add(
            paths,
            download_only=download_only,
            contact=contact,
            allow_private_hosts=allow_private_hosts,
            concurrency=concurrency,
            encode=encode,
            ray=ray,
            shards=shards,
        )
    options.report_unreadable(report.unreadable)
    if not (report.added or report.known or report.duplicates or report.links):
        raise BoxhoundError("None of the files could be read as an image. Check them, or name another folder.")
    if as_json:
        options.print_json(asdict(report))
        return
    if not download_only:
        skipped = {"already there": report.known, "identical to another": report.duplicates}
        parts = [f"; {n:,} {why}" for why, n in (skipped | {"unreadable": len(report.unreadable)}).items() if n]
        print(f"Added {counted(report.added, 'image')}{''.join(parts)}.")
    if report.glanced:
        print("They have had a glance, and get windows if they prove promising. To encode them now, use --encode all.")
    if report.links:
        print(summary(report.links))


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
    if report["validation"]:
        print(f"\n{counted(report['validation'], 'image')} kept for validation.")
    if report["links"]:
        print(f"\n{summary(report['links'])}")
    if missing := report["missing"]:
        lost = f"{counted(len(missing), 'labelled image')} moved, changed or deleted, such as {missing[0]}"
        print(f"\n{options.one_line(lost)}. The labels are kept. Next: boxhound relink FOLDER")


def relink(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Where to look, besides the folders added before.")
    ] = None,
    changed: Annotated[
        bool, typer.Option("--changed", help="Trust an edited file of the same name and shape to keep its labels.")
    ] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Find images that have been moved, renamed or saved again. They keep their labels."""
    with opened(project) as found:
        report = found.relink(paths or (), changed=changed)
    if as_json:
        options.print_json(asdict(report))
        return
    for path in report.missing:
        options.say(f"Missing: {path}")
    for path in report.unsure:
        options.say(f"{path} may be an edited version. If its objects have not moved, add --changed.")
    print(f"Relinked {report.moved:,} moved and {report.changed:,} changed images; {len(report.missing):,} missing.")
