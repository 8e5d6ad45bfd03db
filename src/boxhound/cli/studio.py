"""`label-studio`: serve as the model of a Label Studio project."""

import os
from typing import Annotated

import typer

from boxhound.cli.crawling import PrivateOption
from boxhound.cli.options import ModelsOption, ProjectOption, print_now, say
from boxhound.cli.serving import PortOption


def label_studio(
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Label Studio's address.  [default: what it says]")
    ] = None,
    host: Annotated[str, typer.Option(metavar="IP", help="Where to listen; 0.0.0.0 for a container.")] = "127.0.0.1",
    port: PortOption = 9090,
    allow_private_hosts: PrivateOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Give Label Studio suggestions, live retraining and uncertainty scores."""
    from boxhound.cli.progress import progress_bars
    from boxhound.gather.settings import Settings
    from boxhound.gather.studio import StudioClient
    from boxhound.project import Project
    from boxhound.store.images import digest
    from boxhound.web.app import create_studio_app
    from boxhound.web.server import address, listen, run
    from boxhound.workflows.studio import Studio

    client = StudioClient(Settings.load(None, allow_private_hosts), url, os.environ.get("LABEL_STUDIO_API_KEY"))
    with listen(port, host) as listener, progress_bars() as bars, Project.open_or_create(project or ".") as made:
        made.pool.method.load(made.classes.all(), bars)
        key = digest(f"label-studio {made.store.people.owner_key()}".encode())[:32]
        print_now(f"Boxhound is at {address(listener, for_others=True)}{key} (Ctrl-C stops it)")
        say("In Label Studio, give that address under Settings, Model. Keep it to yourself.")
        run(create_studio_app(Studio(made.pool, client, say), key, say), listener, None)
