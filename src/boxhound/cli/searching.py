"""`similar`, `duplicates` and `complete`: the commands that search a project's images."""

import re
from pathlib import Path
from typing import Annotated

import typer

from boxhound.cli import options
from boxhound.cli.options import JsonOption, ModelsOption, ProjectOption, counted, one_line, opened
from boxhound.errors import BoxhoundError


def similar(
    image: Annotated[Path | None, typer.Argument(metavar="[IMAGE]", help="An image, in the project or not.")] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X1,Y1,X2,Y2", help="Look for what is in this box of IMAGE, in pixels.")
    ] = None,
    words: Annotated[str | None, typer.Option(metavar="TEXT", help="Look for this, in place of an IMAGE.")] = None,
    count: Annotated[int, typer.Option("--count", "-n", help="How many images to list.")] = 10,
    descriptor: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For a whole image: dinov2, gist or tiny.  [default: the project's own]"),
    ] = None,
    code: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For a whole image: itq, rbm, boostssc or lsh.  [default: itq, if needed]"),
    ] = None,
    bits: Annotated[int | None, typer.Option(help="The code's length, from 32 to 256.  [default: 256]")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """List the project's images that are most like an image, a box in one, or some words."""
    try:
        edges = None if box is None else [float(each) for each in re.split(r"[\s,;]+", box.strip("[]() "))]
    except ValueError:
        raise BoxhoundError(f'--box "{box}" is not four numbers. Write it as X1,Y1,X2,Y2.') from None
    with opened(project) as found:
        hits = found.similar(image, count, box=edges, words=words, descriptor=descriptor, code=code, bits=bits)
    if as_json:
        listed = [{"image": hit.image.as_posix(), "distance": hit.distance, "box": hit.box} for hit in hits]
        options.print_json([{key: value for key, value in each.items() if value is not None} for each in listed])
        return
    for hit in hits:
        where = f"  {','.join(f'{edge:.0f}' for edge in hit.box)}" if hit.box else ""
        print(f"{hit.distance:.3f}  {one_line(str(hit.image))}{where}")


def duplicates(
    near: Annotated[bool, typer.Option("--near", help="Also the same view with something changed.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """List the groups of files that are identical, or resized, recompressed or lightly cropped copies."""
    with opened(project) as found:
        groups = found.duplicates(near)
    if as_json:
        options.print_json([[path.as_posix() for path in group] for group in groups])
    elif groups:
        print("\n\n".join("\n".join(one_line(str(path)) for path in group) for group in groups))
    options.say(f"Found {counted(len(groups), 'group')}, with {counted(sum(map(len, groups)), 'file')}.")


def complete(
    image: Annotated[Path, typer.Argument(help="The image with a part to replace.")],
    mask: Annotated[Path, typer.Option(metavar="FILE", help="Of the image's size, and white in the hole.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Where the results and their credits go.")],
    count: Annotated[int, typer.Option("--count", "-n", help="How many results to make.")] = 4,
    draw: Annotated[Path | None, typer.Option(metavar="FILE", help="Also save a sheet with the sources.")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Fill a hole in an image from the project's similar scenes."""
    from boxhound.formats.pictures import draw_sheet
    from boxhound.workflows.completing import save_completions

    with opened(project) as found:
        results = found.complete(image.expanduser(), mask.expanduser(), count)
    rows = save_completions(results, out, image, mask)
    if draw:
        filled = [(each.pixels, f"result {number}") for number, each in enumerate(results, 1)]
        sources = [(each.source, each.source.name) for each in results]
        draw_sheet([(image, image.name), *filled, (mask, mask.name), *sources], draw, len(results) + 1, 320)
    if as_json:
        options.print_json(rows)
        return
    for row in rows:
        by = ", ".join(filter(None, (row["author"], row["licence"])))
        print(one_line(f"{out / row['image']}  from {row['from']}{f' ({by})' if by else ''}"))
