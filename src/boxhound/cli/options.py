"""Options and output that the commands share."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from boxhound.errors import BoxhoundError

if TYPE_CHECKING:
    from boxhound.formats.detections import Detection
    from boxhound.project import Project
    from boxhound.workflows.examples.classifying import Prediction
    from boxhound.workflows.examples.parsing import Parsed

Result = TypeVar("Result", bound="Detection | Prediction | Parsed")

_MOST_LINKS_NAMED = 20


def _share_project(context: typer.Context, folder: Path | None) -> Path | None:
    """-p may stand before or after the command's name."""
    if folder is not None:
        context.meta["project"] = folder
    return context.meta.get("project")


def _set_models(folder: Path | None) -> None:
    if folder is not None:
        os.environ["BOXHOUND_MODELS"] = str(folder)


ProjectOption = Annotated[
    Path | None,
    typer.Option(
        "--project",
        "-p",
        metavar="DIR",
        callback=_share_project,
        help="The project folder.  [default: the current one]",
    ),
]
ModelsOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", callback=_set_models, help="A folder of model weights, to use instead of downloading."),
]
ImagesArgument = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Image files, or folders to search.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
OutOption = Annotated[Path | None, typer.Option("--out", "-o", help="The file to write.  [default: stdout]")]
StrategyOption = Annotated[
    str, typer.Option(help="How to choose images: uncertainty, margin, hashing, random or random-windows.")
]
FeaturesOption = Annotated[
    str | None,
    typer.Option(
        metavar="KIND",
        help="For a new project: pretrained; or with no download, classic, llc-pyramid or bof-pyramid."
        "  [default: pretrained]",
    ),
]
DescribeOption = Annotated[
    list[str] | None,
    typer.Option("--describe", "-d", metavar="NAME=TEXT", help='What a class looks like: "NG3=a scratch on metal".'),
]
MatchOption = Annotated[
    list[str] | None,
    typer.Option(
        "--match", metavar="NAME=THEIRS", help='The label file\'s name for a class: "part 7=dog". May repeat.'
    ),
]
RayOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Encode on this Ray cluster: HOST:PORT of its head, or auto.")
]
ShardsOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="With --ray: a folder that all nodes share.  [default: the project's cache]"),
]
ClassesOption = Annotated[
    list[str] | None, typer.Option("--class", metavar="NAME", help="Only this class. May repeat.")
]


@contextmanager
def opened(folder: Path | None, ray: str | None = None) -> Iterator[Project]:
    from boxhound.cli.progress import progress_bars
    from boxhound.project import Project

    # Ray prints its notices to stdout, among our results.
    with (
        redirect_stdout(sys.stderr) if ray else nullcontext(),
        progress_bars() as progress,
        Project(folder or ".", progress) as project,
    ):
        yield project


def described(names: Sequence[str], descriptions: Sequence[str] | None) -> dict[str, str]:
    return dict.fromkeys(names, "") | by_name(names, descriptions, "--describe", "TEXT")


def by_name(names: Sequence[str], given: Sequence[str] | None, option: str, value: str) -> dict[str, str]:
    """The values of an option written as NAME=VALUE. With one class, the "NAME=" may be left out."""
    values = {}
    for text in given or ():
        name = next((name for name in names if text.casefold().startswith(f"{name.casefold()}=")), None)
        if name is None and len(names) != 1:
            raise BoxhoundError(f'{option} "{text}" names none of the classes. Write it as NAME={value}.')
        values[name or names[0]] = text[len(name) + 1 :] if name else text
    return values


def one_line(text: str) -> str:
    """File names may hold line breaks or a terminal's escape codes."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def say(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)


def print_now(text: str) -> None:
    print(text, flush=True)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def report_unreadable(reasons: Mapping[str, str]) -> None:
    from boxhound.credits import is_web_address

    links = [path for path in reasons if is_web_address(path)]
    unsaid = set(links[_MOST_LINKS_NAMED:])
    for path, reason in sorted(reasons.items()):
        if path not in unsaid:
            say(f"Skipped {path}: {reason}.")
    if unsaid:
        say(f"Skipped {counted(len(unsaid), 'more link')}. To list them all: boxhound links")


def readable(results: Iterable[Result]) -> Iterator[Result]:
    """Those with no error. The others are named, and if there are only such, that is an error."""
    count = 0
    for each in results:
        if each.error:
            report_unreadable({str(each.path): each.error})
        else:
            count += 1
            yield each
    if not count:
        raise BoxhoundError("None of the files could be read as an image. Check them, or name others.")


def report_problems(problems: dict[str, list[str]]) -> None:
    from boxhound.workflows.truth import describe

    for line in describe(problems):
        say(f"In the label file, {line}")


def print_json(report: Any) -> None:
    print(json.dumps(report, indent=2))


def write_rows(columns: Sequence[str], rows: Sequence[Mapping[str, Any]], out: Path | None, as_json: bool) -> None:
    from boxhound.files import write_file
    from boxhound.formats.sheets import to_csv

    as_json = as_json or bool(out and out.suffix.lower() == ".json")
    text = json.dumps(rows, indent=2) + "\n" if as_json else to_csv(columns, (row.values() for row in rows))
    if out:
        write_file(out, text.encode(errors="backslashreplace"))
    else:
        print(text, end="")


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """The first column goes to the left, and numbers to the right."""
    lines = [[f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row] for row in (header, *rows)]
    first, *rest = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print(name.ljust(first), *map(str.rjust, cells, rest), sep="  ")
