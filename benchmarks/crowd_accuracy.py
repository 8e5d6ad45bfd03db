"""Mean AP on each test split when a noisy crowd answers, beside clean labels."""

from statistics import mean, stdev

from common import SETS, arguments, fresh_project

from boxhound import Project
from boxhound.parallel import silent
from boxhound.workflows.proving import from_folder

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS[:4])
    parser.add_argument("--budget", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=6)
    args = parser.parse_args()
    for name in args.sets:
        folder, scores, answers = args.data / name, {None: [], 10: []}, []
        for seed in range(args.seeds):
            for workers, each in scores.items():
                with fresh_project(args, name) as copy, Project(copy) as project:
                    report = project.simulate(folder / "pool.json", args.budget, seed=seed, workers=workers)
                    with from_folder(project.store, folder / "test", folder / "test.json", {}, silent) as proof:
                        each.append(round(proof.score(project.loop(seed=seed).turn().model).ap, 1))
            answers.append(report.crowd_answers / report.labelled)
        for kind, each in zip(("clean", "crowd"), scores.values(), strict=True):
            print(f"{name:10} {kind}: {mean(each):.1f}, deviation {stdev(each):.1f} {each}", flush=True)
        print(f"{name:10} answers an image: {mean(answers):.1f}", flush=True)
