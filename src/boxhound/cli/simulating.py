"""`simulate`: the loop answered from a label file, and learning curves."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated

import typer

from boxhound.cli import options
from boxhound.cli.options import JsonOption, ModelsOption, ProjectOption, counted, opened
from boxhound.errors import BoxhoundError

if TYPE_CHECKING:
    from boxhound.workflows.comparison import Comparison
    from boxhound.workflows.simulation import Simulated


def simulate(
    truth: Annotated[Path, typer.Option(metavar="FILE", help="The labels to answer from.")],
    budget: Annotated[int, typer.Option(metavar="N", help="Stop when this many images are labelled.")],
    strategy: Annotated[
        list[str] | None,
        typer.Option(
            help="uncertainty, margin, hashing, random or random-windows. May repeat, with --plot."
            "  [default: uncertainty]"
        ),
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(help="For the random choices. May repeat, with --plot.  [default: 0]")
    ] = None,
    batch: Annotated[
        int | None, typer.Option(help="Answers between trainings.  [default: 1; up to 100 with classic features]")
    ] = None,
    match: options.MatchOption = None,
    start_with: Annotated[int, typer.Option(metavar="N", help="First label this many images of each class.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Draw learning curves, and leave the project's answers alone.")
    ] = None,
    test: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With --plot: the images to measure on.  [default: a third of the project's]"),
    ] = None,
    test_truth: Annotated[Path | None, typer.Option(metavar="FILE", help="With --test: their labels.")] = None,
    crowd: Annotated[
        bool, typer.Option("--crowd", help="Let made-up, noisy workers answer, and merge their boxes.")
    ] = False,
    workers: Annotated[int, typer.Option(help="With --crowd: how many.")] = 10,
    careless: Annotated[float, typer.Option(help="With --crowd: the share that is careless or random.")] = 0.3,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    models: ModelsOption = None,
) -> None:
    """Run the real loop, answered from a label file."""
    strategies, seeds = [each.strip() for text in strategy or ["uncertainty"] for each in text.split(",")], seed or [0]
    if not plot and (len(strategies) > 1 or len(seeds) > 1 or test):
        raise BoxhoundError("Several strategies or seeds, and --test, are for learning curves. Add --plot FILE.")
    if bool(test) != bool(test_truth):
        raise BoxhoundError("--test and --test-truth go together. Give both, or neither.")
    if plot and crowd:
        raise BoxhoundError("Learning curves are drawn for one person's answers. Leave out --crowd or --plot.")
    with opened(project) as found:
        aliases = options.by_name(found.classes.names(), match, "--match", "THEIRS")
        if plot:
            tested = (test, test_truth) if test and test_truth else None
            curves = found.compare(
                truth, budget, strategies, seeds, batch, match=aliases, start_with=start_with, test=tested
            )
        else:
            hired = workers if crowd else None
            report = found.simulate(
                truth,
                budget,
                strategies[0],
                seeds[0],
                batch,
                match=aliases,
                start_with=start_with,
                workers=hired,
                careless=careless,
            )
    if plot:
        _show_curves(curves, plot, as_json)
        return
    options.report_problems(report.problems)
    if report.labelled < budget:
        why = "the workers can settle" if crowd else f"{truth} has labels for"
        options.say(f"Stopped short of {budget:,}: {why} no more of the project's images.")
    _show_run(report, crowd, as_json)


def _show_run(report: Simulated, crowd: bool, as_json: bool) -> None:
    if as_json:
        options.print_json(asdict(report))
        return
    pace = f" Retraining took {median(report.seconds):.2f} s at the median." if report.seconds else ""
    print(f"Answered {counted(len(report.asked), 'image')}; {report.labelled:,} labelled in all.{pace}")
    if crowd:
        print(f"The workers gave {counted(report.crowd_answers, 'answer')}. See them with: boxhound crowd workers")
    elif report.asked:
        effort = report.effort
        print(
            f"A person would confirm {counted(effort.confirmed, 'suggestion')}, delete {effort.deleted:,} and draw "
            f"{counted(effort.drawn, 'box', 'boxes')}: about {effort.seconds / 60:.1f} minutes, against "
            f"{effort.seconds_unaided / 60:.1f} to draw them all."
        )


def _show_curves(report: Comparison, plot: Path, as_json: bool) -> None:
    options.report_problems(report.problems)
    if as_json:
        options.print_json(asdict(report))
    else:
        means = ((name, row) for name in report.curves for row in report.table(name).mean(axis=0).tolist())
        rows = [[name, round(images), *rest] for name, (images, *rest) in means]
        options.print_table(("strategy", "images", "minutes", "VOC 2007 AP", "COCO AP"), rows)
    report.plot(plot)
    options.say(f"Measured on {counted(report.tested, 'image')}. Plot: {plot}")
