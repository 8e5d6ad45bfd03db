"""Run the web app on a project, with its crawl and its crowd, until Ctrl-C."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from boxhound.cli import crawling, crowds, options
from boxhound.cli.options import say
from boxhound.errors import BoxhoundError

if TYPE_CHECKING:
    from socket import socket

    from boxhound.gather.plan import Plan
    from boxhound.gather.settings import Settings
    from boxhound.project import Project

PORT = 8765

PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any free one.")]
BrowserOption = Annotated[bool, typer.Option("--browser/--no-browser", help="Open the page in a browser.")]
ShareOption = Annotated[bool, typer.Option("--share", help="Let others help, by invitation links.")]
PublicUrlOption = Annotated[str | None, typer.Option(metavar="URL", help="With --share: your reverse proxy's address.")]
HostOption = Annotated[
    str | None,
    typer.Option(
        metavar="IP", help="With --share: where to listen.  [default: everywhere; 127.0.0.1 with --public-url]"
    ),
]


def reach(
    share: bool, public_url: str | None, host: str | None, more: bool
) -> tuple[str | None, Callable[[int], socket]]:
    """The public address if there is one, and a way to listen. `more` says that other options of sharing were given."""
    from boxhound.web.server import EVERYWHERE, LOCAL, listen, public_address

    if not share and (public_url or host or more):
        raise BoxhoundError("Those options are for a shared project. Add --share.")
    where = host or (EVERYWHERE if share and not public_url else LOCAL)
    return public_url and public_address(public_url), lambda port: listen(port, where)


class Sharing(NamedTuple):
    public_url: str | None
    new_owner_link: bool


def serve_project(
    project: Project,
    paths: Sequence[Path],
    strategy: str,
    listener: socket,
    browser: bool,
    settings: Settings | None = None,
    plan: Plan | None = None,
    sharing: Sharing | None = None,
    kept: bool = True,
) -> None:
    from boxhound.gather.settings import Settings
    from boxhound.web.app import create_app
    from boxhound.web.server import address, run
    from boxhound.workflows.crawler import Crawler
    from boxhound.workflows.ingest import gather, unfinished
    from boxhound.workflows.live import LiveLoop
    from boxhound.workflows.sharing.hosting import hosting

    live = LiveLoop(project.pool, strategy, project.progress)
    if has_images := bool(paths or project.store.images.count() or next(unfinished(project.pool), None)):
        live.add(unfinished(project.pool, besides=paths))
    if paths:
        live.add(gather(project.pool, paths))
    with Crawler(live, settings or Settings.load(), say) as crawler:
        if plan:
            try:
                crawler.start(plan)  # first, so that images are on their way while the models load
            except BoxhoundError as error:
                if not has_images:
                    raise
                say(str(error))
        if project.classes.all():  # the start page needs no model, and shows the download itself
            live.load_models()
        public = (sharing and sharing.public_url) or address(listener, for_others=True)
        with (
            live,
            hosting(live, crawler.settings, public, sharing.new_owner_link) if sharing else nullcontext() as host,
        ):
            if plan and not has_images:  # with images to label, a crawl that fails is only a note in the page
                crawler.wait_for_a_source()
            page = ((sharing and sharing.public_url) or address(listener)) + (f"owner/{host.owner_key}" if host else "")
            print(f"Boxhound is at {page} (Ctrl-C stops it)", flush=True)
            if host:
                show_invitations(project, public, options.print_now)
            run(create_app(live, crawler, host), listener, page if browser else None)
            crawler.stop()
    options.report_unreadable(live.unreadable)
    if outcomes := project.store.links.counts():
        say(crawling.summary(outcomes))
    say(f"Stopped. Every answer is saved in {project.folder}." if kept else "Stopped.")


def show_invitations(project: Project, address: str, show: Callable[[str], None]) -> None:
    crowd = project.crowd
    links = [each for each in crowd.invitations() or [crowd.invite("Team")] if not each["revoked"]]
    for each in links:
        show(crowds.invitation_line(each))
    advice = "send an invitation" if links else "make an invitation with 'boxhound crowd invite'"
    say(f"Keep your own link to yourself, and {advice}. {crowds.spending(crowd.status())}")
    if not address.startswith(("https:", "http://127.")):
        say("Traffic is not encrypted. Beyond a network that you trust, use an HTTPS proxy and --public-url.")
