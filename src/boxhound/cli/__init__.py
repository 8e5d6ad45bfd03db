"""The `boxhound` command. Commands import what they need when they run, so that `--help` is instant."""

import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from boxhound import __version__
from boxhound.cli import (
    classes,
    collecting,
    crawling,
    crowds,
    detecting,
    examples,
    labels,
    learning,
    projects,
    searching,
    simulating,
    studio,
)
from boxhound.cli.options import ModelsOption, ProjectOption, one_line
from boxhound.errors import BoxhoundError

app = typer.Typer(
    help='Name a thing; get a detector for it. Start with: boxhound learn "red panda"',
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(learning.learn, learning.demo, projects.init, projects.add, crawling.crawl, crawling.links, learning.serve),
    *(projects.status, projects.relink, detecting.detect, detecting.evaluate, simulating.simulate, crowds.consensus),
    *(
        searching.similar,
        searching.duplicates,
        examples.classify,
        examples.parse,
        searching.complete,
        collecting.collect,
    ),
):
    app.command()(command)
app.command("import")(labels.import_labels)
app.command()(labels.export)
app.command()(studio.label_studio)
app.add_typer(classes.app, name="classes")
app.add_typer(crowds.app, name="crowd")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"boxhound {__version__}")
        raise typer.Exit


@app.callback()
def _before(
    project: ProjectOption = None,
    models: ModelsOption = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(20_000)  # by default, collections take a fifth of the time of importing the libraries
    warnings.filterwarnings("ignore", module="PIL")  # about odd metadata, which changes no result
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name may not fit the terminal's encoding. A redirected result is UTF-8, as its file would be.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        app(prog_name="boxhound")
    except BoxhoundError as error:
        sys.exit(f"Error: {one_line(str(error))}")
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        sys.exit(
            one_line(f"Error: {error.strerror or error}{where}. Check the path, its permissions and the free space.")
        )
