"""Mean AP on each test split when a noisy crowd answers, beside clean labels. The test images are encoded once."""

from statistics import mean, stdev

from common import SETS, arguments, fresh_project, labels_by_name

from boxhound import Project
from boxhound.detector.metrics import Ranking, match_voc


def score(model, test, truth):
    matches = {name: [] for name in model.classes}
    test.pool.tile(test.store.images.all(), model.tile_side)
    for path, image in test.store.images.all_paths():
        found = model.detect(test.pool.windows(image, model.tile_side), 0).scaled(image.width, image.height)
        for name, each in matches.items():
            each.append(match_voc(found.of(name), truth[path.name].boxes.of(name)))
    return 100 * mean(Ranking(each).average_precision() for each in matches.values())


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS[:4])
    parser.add_argument("--budget", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=6)
    args = parser.parse_args()
    for name in args.sets:
        folder, scores, answers = args.data / name, {None: [], 10: []}, []
        with Project.open_or_create(args.work / f"{name}-test") as test:
            test.add(folder / "test")
            for seed in range(args.seeds):
                for workers, each in scores.items():
                    with fresh_project(args, name) as copy, Project(copy) as project:
                        report = project.simulate(folder / "pool.json", args.budget, seed=seed, workers=workers)
                        model = project.loop(seed=seed).turn().model
                    each.append(round(score(model, test, labels_by_name(folder / "test.json")), 1))
                answers.append(report.crowd_answers / report.labelled)
        for kind, each in zip(("clean", "crowd"), scores.values(), strict=True):
            print(f"{name:10} {kind}: {mean(each):.1f}, deviation {stdev(each):.1f} {each}", flush=True)
        print(f"{name:10} answers an image: {mean(answers):.1f}", flush=True)
