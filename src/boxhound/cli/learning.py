"""`learn`, `demo` and `serve`: the commands that open the web app."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from boxhound.cli import crawling, crowds, options, serving
from boxhound.cli.options import DescribeOption, ModelsOption, ProjectOption, StrategyOption, counted, opened
from boxhound.cli.serving import PORT, BrowserOption, PortOption, Sharing, serve_project

if TYPE_CHECKING:
    from boxhound.gather.plan import Plan
    from boxhound.project import Project


def learn(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="What to detect.")] = None,
    images: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="A folder of images. May repeat.")] = None,
    web: Annotated[
        bool | None,
        typer.Option("--web/--no-web", help="Fetch images from the web.  [default: unless you have given your own]"),
    ] = None,
    describe: DescribeOption = None,
    features: options.FeaturesOption = None,
    strategy: StrategyOption = "uncertainty",
    count: crawling.CountOption = None,
    sources: crawling.SourcesOption = None,
    licences: crawling.LicencesOption = None,
    since: crawling.SinceOption = None,
    until: crawling.UntilOption = None,
    senses: crawling.SenseOption = None,
    wordnet: crawling.WordNetOption = None,
    contact: crawling.ContactOption = None,
    allow_private_hosts: crawling.PrivateOption = False,
    concurrency: crawling.ConcurrencyOption = None,
    port: PortOption = PORT,
    browser: BrowserOption = True,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Create or resume a project, gather images, and label them in the browser."""
    from boxhound.cli.progress import progress_bars
    from boxhound.gather.plan import Plan
    from boxhound.gather.settings import Settings
    from boxhound.images import walk_images
    from boxhound.project import Project
    from boxhound.selection.strategies import get_strategy
    from boxhound.web.server import listen
    from boxhound.workflows.crawler import usable_sources

    # Whatever can be refused is, before a project is left behind.
    classes = options.described(names or [], describe)
    get_strategy(strategy)
    if images:
        walk_images(images)
    settings, asked = Settings.load(contact, allow_private_hosts, concurrency), None
    if count is not None or sources or licences or since or until:
        usable_sources(asked := Plan.of(count, sources, licences, since, until), settings)
    with (
        listen(port) as listener,
        progress_bars() as bars,
        Project.open_or_create(project or ".", classes, bars, features=features) as made,
    ):
        crawling.pick_senses(made, senses, allow_private_hosts)
        plan = _plan(made, asked, web, bool(images))
        serve_project(made, images or [], strategy, listener, browser, settings, plan)


def _plan(project: Project, asked: Plan | None, web: bool | None, own: bool) -> Plan | None:
    """A class name is sent to outside services only if the user has given no images, or has asked for that."""
    from boxhound.gather.plan import Plan
    from boxhound.workflows.crawler import saved_plan

    store = project.store
    if web is False or not (store.classes.all() or web or asked):
        return None
    if asked or web:
        return asked or saved_plan(store) or Plan()
    empty = not (store.images.count() or store.images.folders() or store.links.counts())
    return None if own else saved_plan(store) or (Plan() if empty else None)


def serve(
    share: serving.ShareOption = False,
    public_url: serving.PublicUrlOption = None,
    host: serving.HostOption = None,
    new_owner_link: Annotated[bool, typer.Option("--new-owner-link", help="With --share: end the old one.")] = False,
    budget: crowds.BudgetOption = None,
    money: crowds.MoneyOption = None,
    price: crowds.PriceOption = None,
    strategy: StrategyOption = "uncertainty",
    wordnet: crawling.WordNetOption = None,
    port: PortOption = PORT,
    browser: BrowserOption = True,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Open the web app on a project, for you or for many."""
    terms = crowds.given(budget=budget, money=money, price=price)
    public, listen = serving.reach(share, public_url, host, bool(terms or new_owner_link))
    sharing = Sharing(public, new_owner_link) if share else None
    with opened(project) as found, listen(port) as listener:
        if share:
            found.classes.required()
            found.crowd.configure(**terms)
        serve_project(found, [], strategy, listener, browser, sharing=sharing)


def demo(
    auto: Annotated[bool, typer.Option("--auto", help="Answer by itself, print the learning curve and exit.")] = False,
    budget: Annotated[int, typer.Option(min=0, help="With --auto: how many images to answer.")] = 20,
    features: options.FeaturesOption = None,
    port: PortOption = PORT,
    browser: BrowserOption = True,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Practise on generated scenes. Without -p, nothing is kept."""
    from boxhound.cli.progress import progress_bars
    from boxhound.project import Project
    from boxhound.scenes.practice import CLASS
    from boxhound.web.server import listen
    from boxhound.workflows.practice import teach_itself, write_practice

    def show(labelled: int, precision: float) -> None:
        print(
            f"{counted(labelled, 'image'):>10} labelled  AP {precision:5.1f}  {'#' * round(precision / 2.5)}",
            flush=True,
        )

    with (
        tempfile.TemporaryDirectory(prefix="boxhound-demo-", ignore_cleanup_errors=True) as scratch,
        progress_bars() as bars,
        Project.open_or_create(project or scratch, progress=bars, features=features) as made,
    ):
        if auto:
            print(f'Learning "{CLASS}". AP is at IoU 0.5, on scenes outside the pool.', flush=True)
            teach_itself(made.loop(), budget, show, bars)
        else:
            with listen(port) as listener:
                serve_project(
                    made, [write_practice(made.store)], "uncertainty", listener, browser, kept=project is not None
                )
