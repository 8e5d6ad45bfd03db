"""Learning curves on each test split, by `simulate --plot`: the default strategy beside random choice."""

import json

import numpy as np
from common import SETS, arguments, boxhound, fresh_project
from matplotlib.figure import Figure

HARD_SIX = ["bird", "boat", "chair", "dog", "potted plant", "sheep"]
MEASURES = ["images", "ap", "coco_ap", "f1", "best_f1", "seconds", "seconds_unaided"]


def curves(args, name, classes, title, *words, rename=None):
    """(seeds, points, MEASURES). Reports are kept in the work folder, so that a stopped run goes on."""
    kept, folder = args.work / "curves" / f"{title}.json", args.data / name
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        data = ["--truth", folder / "pool.json", "--test", folder / "test", "--test-truth", folder / "test.json"]
        words = [*words, *(f"--seed={seed}" for seed in range(args.seeds)), "--plot", kept.with_suffix(".png")]
        with fresh_project(args, name, classes) as project:
            if rename:
                boxhound(project, "classes", "rename", *classes, rename)
            kept.write_text(boxhound(project, "simulate", *data, *words, "--json"))
    (runs,) = json.loads(kept.read_text())["curves"].values()
    table = np.array([[[(p | p["scores"] | p["effort"])[key] for key in MEASURES] for p in run] for run in runs])
    show(title, table)
    return table


def show(title, table):
    print(f"{title}: {', '.join(MEASURES)}; each seed's ap")
    for point in table.swapaxes(0, 1):
        print(*(f"{mean:8.1f}" for mean in point.mean(axis=0)), point[:, 1].round(1), flush=True)


def all_classes(args, name):
    # Random choice does not depend on the model, so training less often changes nothing but the suggestions.
    budget, batch, random_batch = (300, args.voc_batch, 100) if name == "voc" else (100, 1, 10)
    random = "--batch", random_batch, "--strategy", "random"
    return {
        "default": curves(args, name, None, name, "--budget", budget, "--batch", batch),
        "random": curves(args, name, None, f"{name} random", "--budget", budget, *random),
    }


def one_class(args, name):
    random, unnamed = ("--batch", 30, "--strategy", "random"), ("--match", name, "--start-with", 1)
    return {
        "default": curves(args, "voc", [name], name, "--budget", 100),
        "random": curves(args, "voc", [name], f"{name} random", "--budget", 300, *random),
        "part 7": curves(args, "voc", [name], f"{name} as part 7", "--budget", 30, *unnamed, rename="part 7"),
    }


def worth_of_thirty(title, tables):
    """The random images, and the time to draw all their boxes, that reach the default's AP at 30."""
    default, random = tables["default"].mean(axis=0), tables["random"].mean(axis=0)
    _, ap, *_, seconds, _ = default[default[:, 0] == 30][0]
    images, unaided = (np.interp(ap, np.maximum.accumulate(random[:, 1]), random[:, at]) for at in (0, -1))
    more = "over " if ap > random[:, 1].max() else ""
    print(f"{title}: {seconds / 60:.1f} minutes, against {more}{images:.0f} random images and {unaided / 60:.1f}")


def plot(results, path):
    figure = Figure(figsize=(2.3 * len(results), 4.8), layout="constrained")
    for column, (title, tables) in zip(figure.subplots(2, len(results), squeeze=False).T, results.items(), strict=True):
        column[0].set_title(title)
        column[1].set_xlabel("images labelled")
        for axes, at, measure in zip(column, (1, 2), ("AP at IoU 0.5", "COCO AP"), strict=True):
            for label in ("default", "random"):
                images, values = tables[label][0, :, 0], tables[label][:, :, at]
                axes.plot(images, values.mean(axis=0), ".-", label=label)
                axes.fill_between(images, values.min(axis=0), values.max(axis=0), alpha=0.2)
            axes.grid(alpha=0.3)
            axes.set_ylabel(measure if axes.get_subplotspec().is_first_col() else "")
    figure.axes[0].legend(loc="lower right")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--classes", nargs="*", default=HARD_SIX, help="of voc, each as a project of its own")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--voc-batch", type=int, default=5)
    args = parser.parse_args()
    results = {name: all_classes(args, name) for name in args.sets}
    if singles := [one_class(args, name) for name in args.classes]:
        results["voc, one class"] = {key: np.mean([each[key] for each in singles], axis=0) for key in singles[0]}
        for key, table in results["voc, one class"].items():
            show(f"mean of the classes, {key}", table)
    for title, tables in results.items():
        worth_of_thirty(title, tables)
    plot(results, args.work / "curves.png")
