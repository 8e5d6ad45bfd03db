"""Learning curves on each test split, by `simulate --plot`: the default strategy beside random choice."""

import json

import numpy as np
from common import SETS, arguments, boxhound, fresh_project

HARD_SIX = ["bird", "boat", "chair", "dog", "potted plant", "sheep"]


def curves(args, project, name, title, *words):
    """Each seed's points. Reports are kept in the work folder, so that a stopped run goes on."""
    kept, folder = args.work / "curves" / f"{title}.json", args.data / name
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        data = ["--truth", folder / "pool.json", "--test", folder / "test", "--test-truth", folder / "test.json"]
        seeds = [f"--seed={seed}" for seed in range(args.seeds)]
        kept.write_text(
            boxhound(project, "simulate", *data, *seeds, *words, "--json", "--plot", kept.with_suffix(".png"))
        )
    (runs,) = json.loads(kept.read_text())["curves"].values()
    print(title)
    for points in zip(*runs, strict=True):
        values = [each["scores"] | each["effort"] for each in points]
        means = {key: np.mean([each[key] for each in values]) for key in values[0] if key != "classes"}
        seeds = [round(each["ap"], 1) for each in values]
        print(
            f"{points[0]['images']:5}",
            *(f"{key} {mean:.1f}" for key, mean in means.items()),
            seeds,
            sep="  ",
            flush=True,
        )


def all_classes(args, name):
    budget, batch, random_batch = (300, args.voc_batch, 100) if name == "voc" else (100, 1, 10)
    with fresh_project(args, name) as project:
        curves(args, project, name, name, "--budget", budget, "--batch", batch)
        # Random choice does not depend on the model, so training less often changes nothing but the suggestions.
        curves(
            args, project, name, f"{name} random", "--budget", budget, "--batch", random_batch, "--strategy", "random"
        )


def one_class(args, name):
    with fresh_project(args, "voc", [name]) as project:
        curves(args, project, "voc", name, "--budget", 100)
        curves(args, project, "voc", f"{name} random", "--budget", 300, "--batch", 30, "--strategy", "random")
        boxhound(project, "classes", "rename", name, "part 7")
        curves(args, project, "voc", f"{name} as part 7", "--budget", 30, "--match", name, "--start-with", 1)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--classes", nargs="*", default=HARD_SIX, help="of voc, each as a project of its own")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--voc-batch", type=int, default=1)
    args = parser.parse_args()
    for name in args.sets:
        all_classes(args, name)
    for name in args.classes:
        one_class(args, name)
