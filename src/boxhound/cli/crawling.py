"""`crawl` and `links`, and the options of every command that reaches the web."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boxhound.cli import options
from boxhound.cli.options import JsonOption, ModelsOption, OutOption, ProjectOption, counted, opened, say
from boxhound.errors import BoxhoundError

if TYPE_CHECKING:
    from boxhound.project import Project
    from boxhound.words.wordnet import Sense


def _set_wordnet(folder: Path | None) -> None:
    if folder is not None:
        if not folder.expanduser().is_dir():
            raise BoxhoundError(f"There is no folder at {folder}. Check the path.")
        os.environ["BOXHOUND_WORDNET"] = str(folder)


def _remember(contact: str | None) -> str | None:
    from boxhound.gather.settings import remember_contact

    if contact:
        remember_contact(contact)
    return contact


CountOption = Annotated[
    int | None, typer.Option(metavar="N", help="Stop once the project has this many from the web.  [default: 500]")
]
SourcesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--source",
        metavar="NAME",
        help="commons, openverse, flickr or inaturalist. May repeat.  [default: the first two, and flickr with a key]",
    ),
]
LicencesOption = Annotated[
    str | None,
    typer.Option(
        "--licences", "--licenses", metavar="LIST", help="Those to accept, or any.  [default: cc0,pd,by,by-sa]"
    ),
]
SinceOption = Annotated[str | None, typer.Option(metavar="DATE", help="Uploaded in or after this year, month or day.")]
UntilOption = Annotated[str | None, typer.Option(metavar="DATE", help="Uploaded in or before this year, month or day.")]
SenseOption = Annotated[
    list[str] | None, typer.Option("--sense", metavar="NAME=N", help="What a name means: see 'classes sense'.")
]
WordNetOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", callback=_set_wordnet, help="A folder of WordNet 3.0, to use instead of downloading."),
]
ContactOption = Annotated[
    str | None,
    typer.Option(
        metavar="TEXT", callback=_remember, help="Your email address or web page, for sites. It is remembered."
    ),
]
PrivateOption = Annotated[
    bool, typer.Option("--allow-private-hosts", help="Also fetch from this machine and private networks.")
]
ConcurrencyOption = Annotated[
    int | None, typer.Option(metavar="N", help="Downloads at once.  [default: 32, and 6 from any one host]")
]


def crawl(
    count: CountOption = None,
    sources: SourcesOption = None,
    licences: LicencesOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    senses: SenseOption = None,
    wordnet: WordNetOption = None,
    contact: ContactOption = None,
    allow_private_hosts: PrivateOption = False,
    concurrency: ConcurrencyOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Add images from the web, by the class names. Run it again to resume."""
    from boxhound.gather.plan import Plan

    Plan.of(count, sources, licences, since, until)  # a mistake is refused before any question is asked
    with opened(project) as found:
        pick_senses(found, senses, allow_private_hosts)
        if sys.stdin.isatty() and sys.stderr.isatty():
            _ask_for_senses(found, allow_private_hosts)
        report = found.crawl(
            count,
            sources,
            licences,
            since,
            until,
            contact=contact,
            allow_private_hosts=allow_private_hosts,
            concurrency=concurrency,
            tell=say,
        )
    for name in report.ambiguous:
        say(f'"{name}" has several senses, so only the name was searched. Pick one: boxhound classes sense "{name}"')
    if as_json:
        options.print_json(asdict(report))
        return
    print(f"Added {counted(report.added, 'image')}; the project has {report.images:,} from the web.")
    print(summary(report.links))
    if not report.added and not report.notices:
        say("To fetch more, raise --count.")


def links(out: OutOption = None, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """List every URL found or given, with its outcome and credit, as CSV."""
    from boxhound.store.links import COLUMNS

    with opened(project) as found:
        options.write_rows(COLUMNS, found.links(), out, as_json)


def summary(outcomes: Mapping[str, int]) -> str:
    parts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
    return f"{counted(sum(outcomes.values()), 'link')}{': ' if parts else ''}{parts}."


def pick_senses(project: Project, given: Sequence[str] | None, allow_private_hosts: bool) -> None:
    for name, choice in options.by_name(project.classes.names(), given, "--sense", "N").items():
        project.pick_sense(name, choice, allow_private_hosts=allow_private_hosts)


def sense_lines(senses: Sequence[Sense]) -> list[str]:
    return [
        f"{number}. {', '.join(each.words)}: {each.definition} ({each.id})" for number, each in enumerate(senses, 1)
    ]


def _ask_for_senses(project: Project, allow_private_hosts: bool) -> None:
    for each in project.classes.all():
        try:
            senses = [] if each.sense else project.senses(each.name, allow_private_hosts=allow_private_hosts)
        except BoxhoundError:
            return  # the crawl says what is wrong with WordNet, or with the network
        if len(senses) > 1:
            for line in (f'Which "{each.name}" do you mean?', *sense_lines(senses), "0. none of these"):
                say(line)
            while not 0 <= (number := typer.prompt("Number", type=int, err=True)) <= len(senses):
                say(f"Choose from 0 to {len(senses)}.")
            project.pick_sense(each.name, number or "none", allow_private_hosts=allow_private_hosts)
