"""Images a second for `add` and `detect` as whole processes, beside OWL-ViT alone in transformers."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import arguments, boxhound, class_names


def timed(work, *values):
    start = time.perf_counter()
    result = work(*values)
    return time.perf_counter() - start, result


def one_round(args, images, truth):
    names = class_names(truth)
    peer = [args.peer_python, Path(__file__).with_name("peer_owlvit.py"), images, names[0]]
    with tempfile.TemporaryDirectory() as project:
        boxhound(project, "init", *names)
        boxhound(project, "detect", min(images.iterdir()))  # both sides start with their models on disk
        seconds = {"add": timed(boxhound, project, "add", images)[0]}
        seconds["peer, whole process"], inner = timed(subprocess.check_output, peer)
        seconds["peer, images alone"] = float(inner)
        boxhound(project, "simulate", "--truth", truth, "--budget", 10)  # for timing only; nothing is scored
        seconds["detect"] = timed(boxhound, project, "detect", images, "-o", Path(project, "found.csv"))[0]
    return seconds


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with torch and transformers")
    parser.add_argument("--set", default="thermal")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    images = args.data / args.set / "pool"
    count = len(list(images.iterdir()))
    rounds = [one_round(args, images, images.with_suffix(".json")) for _ in range(args.rounds)]
    seconds = {key: median(each[key] for each in rounds) for key in rounds[0]}
    print(f"{count} images; times as fast as the peer's whole process, and as its images alone")
    for key, value in seconds.items():
        ratios = (f"{seconds[peer] / value:.2f}x" for peer in ("peer, whole process", "peer, images alone"))
        print(f"{key:20} {value:6.1f} s {count / value:5.2f} images/s ", *ratios)
