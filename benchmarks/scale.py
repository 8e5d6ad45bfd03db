"""Time and peak memory of each command when a whole large pool is labelled, for all of its classes."""

import subprocess
import time

from common import BOXHOUND, arguments, fresh_project, peak_gigabytes


def measure(project, title, *words):
    start = time.perf_counter()
    process = subprocess.Popen([*BOXHOUND, "-p", project, *map(str, words)], stdout=subprocess.DEVNULL)
    peak = peak_gigabytes(process)
    print(f"{title:44} {time.perf_counter() - start:6.2f} s {peak:5.2f} GB", flush=True)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="voc")
    args = parser.parse_args()
    pool = args.data / args.set / "pool"
    truth, image = pool.with_suffix(".json"), min(pool.iterdir())
    with fresh_project(args, args.set) as project:
        measure(project, "--help", "--help")
        measure(project, "add, with nothing new", "add", pool)
        measure(project, "simulate, 10 answers", "simulate", "--truth", truth, "--budget", 10)
        measure(project, "import, the whole pool", "import", truth)
        measure(project, "status", "status")
        measure(project, "export, with images", "export", "-o", project / "out.zip")
        measure(project, "detect one image, training from nothing", "detect", image)
        measure(project, "detect one image, trained already", "detect", image)
