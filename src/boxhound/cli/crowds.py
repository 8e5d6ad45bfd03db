"""`consensus`, and `crowd`: manage the people who label a shared project."""

from pathlib import Path
from typing import Annotated, Any

import typer

from boxhound.cli import options
from boxhound.cli.options import JsonOption, OutOption, ProjectOption, counted, one_line, opened

app = typer.Typer(help="Invite workers, set a budget, and see or withdraw their work.", rich_markup_mode=None)

BudgetOption = Annotated[str | None, typer.Option(metavar="N", help="The most answers to take, in all; or none.")]
MoneyOption = Annotated[str | None, typer.Option(metavar="SUM", help="The most money to spend, in all; or none.")]
PriceOption = Annotated[str | None, typer.Option(metavar="SUM", help="What one answer costs.")]
WorkerArgument = Annotated[int, typer.Argument(help="The worker's number.")]


def consensus(
    answers: Annotated[Path, typer.Argument(help="A CSV of image,worker,label; with x1,y1,x2,y2 for boxes.")],
    out: OutOption = None,
    method: Annotated[str, typer.Option(help="reliability, or the paper's mean-shift.")] = "reliability",
    stop_early: Annotated[
        bool, typer.Option("--stop-early", help="Read an image's answers in order, and only while it is in doubt.")
    ] = False,
    budget: Annotated[
        float | None, typer.Option(metavar="N", help="Stop early, at N answers an image on average.")
    ] = None,
    workers: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write each worker's reliability.")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Merge many people's boxes or votes. It needs no project."""
    from boxhound.workflows import merging

    agreed = merging.consensus(answers, method, stop_early, budget)
    options.write_rows(list(agreed.rows[0]), agreed.rows, out, as_json)
    if workers:
        rows = [
            {"worker": who, **{key: round(v, 4) for key, v in each.items()}} for who, each in agreed.workers.items()
        ]
        options.write_rows(list(rows[0]) if rows else ["worker"], rows, workers, as_json)
    mean = agreed.answers / agreed.images
    options.say(f"Merged {counted(agreed.answers, 'answer')} on {counted(agreed.images, 'image')}: {mean:.2f} each.")


@app.callback(invoke_without_command=True)
def _show(context: typer.Context, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    if context.invoked_subcommand is None:
        with opened(project) as found:
            status, invitations, comments = found.crowd.status(), found.crowd.invitations(), found.crowd.comments()
        if as_json:
            options.print_json(status | {"invitations": invitations, "comments": comments})
            return
        print(spending(status))
        for each in invitations:
            print(invitation_line(each))
        for each in comments:
            print(one_line(f"Worker {each['worker']}, {each['kind']}: {each['text']}"))


@app.command()
def invite(
    label: Annotated[str, typer.Argument(help="A note of whom it is for.")] = "",
    task: Annotated[str, typer.Option(help="boxes, grid (yes or no), or both.")] = "boxes",
    places: Annotated[int, typer.Option(help="How many people may join by it.")] = 1000,
    prolific: Annotated[str, typer.Option(metavar="CODE", help="For a Prolific study: its completion code.")] = "",
    quota: Annotated[
        int | None,
        typer.Option("--tasks", metavar="N", help="Tasks for each person.  [default: no end; 30 on Prolific]"),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Print a new invitation link, at the address where the project was last shared."""
    with opened(project) as found:
        invitation = found.crowd.invite(label, task, places, prolific, quota)
    if as_json:
        options.print_json(invitation)
    else:
        print(invitation["link"])


@app.command()
def revoke(invitation: Annotated[int, typer.Argument(help="Its number.")], project: ProjectOption = None) -> None:
    """Shut out everyone who came by an invitation. Their answers stay."""
    with opened(project) as found:
        found.crowd.revoke(invitation)
    print(f"Revoked invitation {invitation}.")


@app.command("set")
def configure(
    budget: BudgetOption = None,
    money: MoneyOption = None,
    price: PriceOption = None,
    least: Annotated[int | None, typer.Option(metavar="N", help="Answers for every image.  [at first: 2]")] = None,
    most: Annotated[int | None, typer.Option(metavar="N", help="Answers for one in doubt.  [at first: 7]")] = None,
    lease_seconds: Annotated[int | None, typer.Option(metavar="N", help="Time for a task.  [at first: 600]")] = None,
    instructions: Annotated[str | None, typer.Option(metavar="TEXT", help="Your own words for the workers.")] = None,
    project: ProjectOption = None,
) -> None:
    """Change the budget and what is asked. A running server follows at once."""
    terms = given(
        budget=budget,
        money=money,
        price=price,
        least=least,
        most=most,
        lease_seconds=lease_seconds,
        instructions=instructions,
    )
    with opened(project) as found:
        found.crowd.configure(**terms)
        print(spending(found.crowd.status()))


@app.command("workers")
def report(out: OutOption = None, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Write each worker's record as CSV, for approving payment."""
    from boxhound.workflows.sharing.reports import COLUMNS

    with opened(project) as found:
        options.write_rows(COLUMNS, found.crowd.workers(), out, as_json)


@app.command("answers")
def raw_answers(
    votes: Annotated[bool, typer.Option("--votes", help="The grid's votes, and not the boxes.")] = False,
    out: OutOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Write the raw answers, as 'boxhound consensus' reads them."""
    columns = ("image", "worker", "label", "x1", "y1", "x2", "y2")
    with opened(project) as found:
        options.write_rows(
            columns[: 3 if votes else 7], found.crowd.answers("grid" if votes else "boxes"), out, as_json
        )


@app.command()
def withdraw(worker: WorkerArgument, project: ProjectOption = None) -> None:
    """Merge again without a worker's answers, and give that worker no more tasks."""
    with opened(project) as found:
        found.crowd.withdraw(worker)
    print(f"Withdrew worker {worker}'s answers. To put them back: boxhound crowd restore {worker}")


@app.command()
def restore(worker: WorkerArgument, project: ProjectOption = None) -> None:
    """Count a withdrawn worker's answers again."""
    with opened(project) as found:
        found.crowd.withdraw(worker, False)
    print(f"Restored worker {worker}'s answers.")


@app.command()
def merge(project: ProjectOption = None) -> None:
    """Run consensus again on every raw answer."""
    with opened(project) as found:
        found.crowd.merge()
        print(f"{counted(found.status()['labelled'], 'image')} labelled.")


def given(**terms: Any) -> dict[str, Any]:
    return {name: value for name, value in terms.items() if value is not None}


def invitation_line(invitation: dict[str, Any]) -> str:
    name = one_line(f"Invitation {invitation['id']} {invitation['label']}".strip())
    return f"{name}: {'revoked' if invitation['revoked'] else invitation['link']}"


def spending(status: dict[str, Any]) -> str:
    answers = f"{status['answers']:,}" + ("" if status["budget"] is None else f" of {status['budget']:,}")
    cost = f"{status['cost']:,.2f}" + ("" if status["money"] is None else f" of {status['money']:,.2f}")
    return f"Answers: {answers}." + (f" Cost: {cost}." if status["price"] or status["cost"] else "")
