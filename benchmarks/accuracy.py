"""Mean AP on each test split after `simulate`, through the commands, by an outside scorer."""

import subprocess
import sys
from statistics import mean

from common import SETS, arguments, boxhound, fresh_project, measures


def measure(args, name, budget, seed):
    folder = args.data / name
    with fresh_project(args, name) as project:
        found = project / "found.csv"
        choices = ["--budget", budget, "--seed", seed, "--strategy", args.strategy]
        boxhound(project, "simulate", "--truth", folder / "pool.json", *choices)
        boxhound(project, "detect", folder / "test", "--min-score", 0, "-o", found)
        scored = subprocess.check_output([sys.executable, args.scorer, "detections", folder / "test.json", found])
        print(f"{name:10} seed {seed}: {measures(folder / 'test.json', found)}", flush=True)
    return float(scored.split()[-1])


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("scorer", help="a script run as: SCORER detections TRUTH.json FOUND.csv")
    parser.add_argument("--sets", nargs="+", default=SETS[:4])
    parser.add_argument("--budgets", nargs="+", type=int, default=[0, 30])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--strategy", default="uncertainty")
    args = parser.parse_args()
    for name in args.sets:
        for budget in args.budgets:
            scores = [measure(args, name, budget, seed) for seed in range(args.seeds if budget else 1)]
            print(f"{name:10} {budget:4} images: {mean(scores):.1f}  {scores}", flush=True)
