"""`classes`: change what a project detects."""

from typing import Annotated

import typer

from boxhound.cli.crawling import PrivateOption, WordNetOption, sense_lines
from boxhound.cli.options import ProjectOption, opened

app = typer.Typer(help="Add, rename, describe, aim, merge or remove a class.", rich_markup_mode=None)

Name = Annotated[str, typer.Argument(help="The class.")]
Description = Annotated[str, typer.Argument(help="What it looks like. The detector starts from this, not the name.")]


@app.callback(invoke_without_command=True)
def _list(context: typer.Context, project: ProjectOption = None) -> None:
    if context.invoked_subcommand is None:
        with opened(project) as found:
            for each in found.classes.all():
                aimed = f" [{each.measure} {each.target:g}]" if each.measure else ""
                print((f"{each.name}: {each.description}" if each.description else each.name) + aimed)


@app.command()
def add(name: Name, description: Description = "", project: ProjectOption = None) -> None:
    """Add a class. Images labelled so far count as unlabelled for it."""
    with opened(project) as found:
        print(f'Added "{found.classes.add(name, description).name}".')


@app.command()
def rename(
    name: Name, new_name: Annotated[str, typer.Argument(help="Its new name.")], project: ProjectOption = None
) -> None:
    """Rename a class, keeping its labels."""
    with opened(project) as found:
        found.classes.rename(name, new_name)
    print(f'Renamed "{name}" to "{new_name}".')


@app.command()
def describe(name: Name, description: Description, project: ProjectOption = None) -> None:
    """Say what a class looks like. An empty description clears it."""
    with opened(project) as found:
        found.classes.describe(name, description)
    print(f'Described "{name}".')


@app.command()
def aim(
    name: Name,
    recall: Annotated[float | None, typer.Option(help="The share of the objects to find, such as 0.9.")] = None,
    precision: Annotated[float | None, typer.Option(help="The share of the boxes that is to be right.")] = None,
    project: ProjectOption = None,
) -> None:
    """Have the detector reach a recall or a precision for a class. With neither, it balances the two."""
    with opened(project) as found:
        found.classes.aim(name, recall=recall, precision=precision)
        aimed = found.classes.get(name)
        if not aimed.measure:
            print(f'"{aimed.name}" balances recall and precision.')
            return
        detector = found.detector()
    print(f'"{aimed.name}" aims at a {aimed.measure} of {aimed.target:.0%}.', end=" ")
    if expected := detector.expected[aimed.name]:
        print(
            f"Boxes that score {detector.min_scores[aimed.name]:.3f} or more are reported. On labelled images left out "
            f"of training, that gives a recall of {expected[0]:.0%} and a precision of {expected[1]:.0%}."
        )
    else:
        print("That takes effect once a few more of its objects are labelled.")


@app.command()
def sense(
    name: Name,
    choice: Annotated[str | None, typer.Argument(help="Its number in the list, its id, or none.")] = None,
    wordnet: WordNetOption = None,
    allow_private_hosts: PrivateOption = False,
    project: ProjectOption = None,
) -> None:
    """List what a name can mean in WordNet, or pick the sense to search the web for."""
    with opened(project) as found:
        if choice is None:
            senses, picked = found.senses(name, allow_private_hosts=allow_private_hosts), found.classes.get(name).sense
            for each, line in zip(senses, sense_lines(senses), strict=True):
                print(line + " [picked]" * (each.id == picked))
            if not senses:
                print(f'WordNet does not have "{name}". It is searched for as it is.')
        elif meant := found.pick_sense(name, choice, allow_private_hosts=allow_private_hosts):
            print(f'"{name}" now means: {meant.definition}.')
        else:
            print(f'"{name}" is searched for as it is.')


@app.command()
def merge(
    name: Name, into: Annotated[str, typer.Argument(help="The class that stays.")], project: ProjectOption = None
) -> None:
    """Merge a class into another."""
    with opened(project) as found:
        found.classes.merge(name, into)
    print(f'Merged "{name}" into "{into}".')


@app.command()
def remove(name: Name, project: ProjectOption = None) -> None:
    """Remove a class. Adding it again brings its labels back."""
    with opened(project) as found:
        found.classes.remove(name)
    print(f'Removed "{name}". Adding it again brings its labels back.')
