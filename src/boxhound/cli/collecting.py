"""`collect`: a data set for a WordNet subtree, verified in the browser."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boxhound.cli import crawling, crowds, options, serving
from boxhound.cli.options import JsonOption, ModelsOption, ProjectOption, counted, say
from boxhound.errors import BoxhoundError

if TYPE_CHECKING:
    from socket import socket

    from boxhound.project import Project
    from boxhound.workflows.collecting.collection import Collection
    from boxhound.workflows.collecting.writing import SynsetReport


def collect(
    word: Annotated[str, typer.Argument(help="A noun, or a WordNet id such as n02084071.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A folder or .zip.  [default: the word's id, in the project]")
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", help="Images for each synset.")] = 50,
    depth: Annotated[int | None, typer.Option(metavar="N", help="Levels below the word.  [default: all]")] = None,
    sense: Annotated[int | None, typer.Option(metavar="N", help="Which of the word's senses.  [default: 1]")] = None,
    precision: Annotated[float, typer.Option(help="How sure the votes must be of an image.")] = 0.97,
    as_is: Annotated[bool, typer.Option("--as-is", help="Ask nobody, and write what is verified so far.")] = False,
    share: serving.ShareOption = False,
    public_url: serving.PublicUrlOption = None,
    host: serving.HostOption = None,
    budget: crowds.BudgetOption = None,
    money: crowds.MoneyOption = None,
    price: crowds.PriceOption = None,
    sources: crawling.SourcesOption = None,
    licences: crawling.LicencesOption = None,
    wordnet: crawling.WordNetOption = None,
    contact: crawling.ContactOption = None,
    allow_private_hosts: crawling.PrivateOption = False,
    port: serving.PortOption = serving.PORT,
    browser: serving.BrowserOption = True,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Build a data set for a word and all its kinds, verified by you or a crowd. Run it again to resume."""
    from boxhound.cli.progress import progress_bars
    from boxhound.formats.bundles import check_place
    from boxhound.gather.plan import Plan
    from boxhound.gather.settings import Settings
    from boxhound.project import Project
    from boxhound.workflows.collecting.collection import Collection
    from boxhound.workflows.collecting.order import Order, Wanted

    terms = crowds.given(budget=budget, money=money, price=price)
    public, listen = serving.reach(share, public_url, host, bool(terms))
    plan, settings = Plan.of(None, sources, licences), Settings.load(contact, allow_private_hosts)
    order = Order(Wanted(word, count, depth, sense, precision), plan, settings)
    check_place(out := out or (project or Path()) / f"{order.root.id}-data-set")
    if order.senses[1:] and sense is None:
        say(f'"{word}" has several senses. The first is taken; --sense picks another.')
        for line in crawling.sense_lines(order.senses):
            say(line)
    say(f"Collecting for {counted(len(order.branches), 'synset')}, from {order.root.words[0]} ({order.root.id}).")

    with progress_bars() as bars, (Project if as_is else Project.open_or_create)(project or ".", progress=bars) as made:
        collection = Collection(made.pool, order, say, bars)
        if not as_is:
            made.crowd.configure(**terms)
            with listen(port) as listener, collection.gathering():
                if not collection.polls.is_done():
                    show = say if as_json else options.print_now
                    _serve(made, collection, listener, public, share, browser, out, show)
        _show(collection.write(out), out, as_json)


def _serve(
    project: Project,
    collection: Collection,
    listener: socket,
    public: str | None,
    share: bool,
    browser: bool,
    out: Path,
    show: Callable[[str], None],
) -> None:
    from boxhound.web.app import create_polling_app
    from boxhound.web.server import address, run

    @cache
    def write_early() -> None:
        with suppress(BoxhoundError, OSError):  # it is written again at the end, which says what is wrong
            collection.write(out)
            say(f"The work is done, and written to {out}. Waiting for the last workers to hear that.")

    def is_over() -> bool:
        collection.show_progress()
        if (done := polls.is_done()) and polls.attended and share:
            write_early()
        return (done and not polls.attended) or (polls.owner_finished and not share)

    (polls := collection.polls).address = public or address(listener, for_others=True)
    page = f"{public or address(listener)}join/{collection.invitation().token}"
    show(f"Boxhound is at {page} (Ctrl-C stops it)")
    if share:
        project.store.people.set_address(polls.address)
        serving.show_invitations(project, polls.address, show)
    run(create_polling_app(polls, share), listener, page if browser else None, is_over)


def _show(reports: list[SynsetReport], out: Path, as_json: bool) -> None:
    if as_json:
        options.print_json([*map(asdict, reports)])
    else:
        rows = [
            [f"{each.id} {each.name}", each.images]
            + ["-" if value is None else f"{value:.3f}" for value in (each.precision, each.diversity)]
            + [each.candidates, each.votes]
            for each in reports
            if not each.unpicturable
        ]
        options.print_table(("synset", "images", "precision", "diversity", "candidates", "votes"), rows)
        if lost := [f"{each.id} {each.name}" for each in reports if each.unpicturable]:
            print(f"\nCalled unpicturable: {', '.join(lost)}.")
    say(f"Wrote {counted(sum(each.images for each in reports), 'image')} to {out}.")
