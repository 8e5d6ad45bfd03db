"""`classify` and `parse`: the commands that learn from a folder of examples, and need no project."""

from pathlib import Path
from typing import Annotated

import typer

from boxhound.cli import options
from boxhound.cli.crawling import WordNetOption
from boxhound.cli.options import ImagesArgument, JsonOption, ModelsOption, OutOption, ProjectOption, counted, say

_MOST_DRAWN = 200
_MOST_EXPLAINED = 20


def classify(
    paths: ImagesArgument,
    examples: Annotated[Path, typer.Option(metavar="DIR", help="Has a folder of images for each class.")],
    out: OutOption = None,
    descriptor: Annotated[str, typer.Option(metavar="NAME", help="dinov2, gist, tiny, bag or pyramid.")] = "dinov2",
    method: Annotated[str, typer.Option(help="linear or nearest.")] = "linear",
    hierarchy: Annotated[
        bool, typer.Option("--hierarchy", help="Answer the class whose mistakes cost least in WordNet.")
    ] = False,
    confidence: Annotated[
        float | None, typer.Option(metavar="P", help="When less sure than this, answer an ancestor in WordNet.")
    ] = None,
    draw: Annotated[Path | None, typer.Option(metavar="FILE", help="Also save a sheet of the first images.")] = None,
    wordnet: WordNetOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Name the class of whole images, from examples. It needs no project."""
    from boxhound.cli.progress import progress_bars
    from boxhound.formats.pictures import draw_sheet
    from boxhound.formats.sheets import inert_path
    from boxhound.images import find_images
    from boxhound.workflows.examples.classifying import Classifier

    files = find_images(paths)
    with progress_bars() as bars:
        made = Classifier(examples, descriptor, method, hierarchy=hierarchy, confidence=confidence, progress=bars)
        options.report_unreadable(made.unreadable)
        for name in made.ambiguous[:_MOST_EXPLAINED]:
            say(f'"{name}" is taken to be {made.senses[name].id}: {made.senses[name].definition}.')
        if made.ambiguous:
            say(f"{counted(len(made.ambiguous), 'name has', 'names have')} other senses. An id in front picks one.")
        found = list(options.readable(made.classify_files(files)))
    rows = [{"image": inert_path(each.path), "label": each.label, "score": round(each.score, 4)} for each in found]
    options.write_rows(list(rows[0]), rows, out, as_json)
    if draw:
        words = {name: sense.words[0] for name, sense in made.senses.items() if name == sense.id}
        tiles = [(str(each.path), f"{each.score:.2f} {words.get(each.label, each.label)}") for each in found]
        draw_sheet(tiles[:_MOST_DRAWN], draw)
    say(f"Classified {counted(len(rows), 'image')} among {len(made.classes):,} classes.")


def parse(
    paths: ImagesArgument,
    examples: Annotated[Path, typer.Option(metavar="DIR", help="Has images/, labels/, and perhaps classes.txt.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Where the label images and overlays go.")],
    method: Annotated[str, typer.Option(help="flow, or the baseline: vote.")] = "flow",
    features: Annotated[str, typer.Option(metavar="KIND", help="dinov2, or with no download, sift.")] = "dinov2",
    ignore: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help='A label that means "unknown". May repeat.  [default: as classes.txt says]'),
    ] = None,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Label every pixel, by transfer from labelled scenes. It needs no project."""
    from boxhound.cli.progress import progress_bars
    from boxhound.images import find_images
    from boxhound.workflows.examples.parsing import SceneParser

    files = find_images(paths)
    with progress_bars() as bars:
        parser = SceneParser(examples, method, features, ignore=ignore or None, progress=bars)
        done = list(options.readable(parser.parse_files(files, out)))
    print(f"Wrote labels and overlays for {counted(len(done), 'image')} to {out}.")
