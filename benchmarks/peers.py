"""Boxhound's peers on each test split: OWL-ViT from the names alone, and DETR-R50 on the labels that Boxhound chose."""

import json
import subprocess
import sys
from pathlib import Path

from common import SETS, arguments, boxhound, class_names, fresh_project, labels_by_name, measures


def run(args, scratch, job):
    (scratch / "job.json").write_text(json.dumps(job))
    script = Path(__file__).with_name("peer_detectors.py")
    subprocess.run([args.peer_python, script, scratch / "job.json", scratch / "peer.csv"], check=True)
    return measures(Path(job["test"]).with_suffix(".json"), scratch / "peer.csv")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with the peers extra")
    parser.add_argument("--sets", nargs="+", default=SETS[:4])
    parser.add_argument("--budget", type=int, default=30)
    parser.add_argument("--seconds", type=int, default=120, help="of fine-tuning")
    args = parser.parse_args()
    for name in args.sets:
        folder = args.data / name
        classes, truth = class_names(folder / "pool.json"), labels_by_name(folder / "pool.json")
        job = {"classes": classes, "test": str(folder / "test")}
        with fresh_project(args, name) as project:
            print(f"{name:10} OWL-ViT:", run(args, project, job), flush=True)
            report = boxhound(project, "simulate", "--truth", folder / "pool.json", "--budget", args.budget, "--json")
            asked = {image: truth[image].boxes for image in json.loads(report)["asked"]}
            labelled = [
                (str(folder / "pool" / image), boxes.xyxy.tolist(), [classes.index(box.label) for box in boxes])
                for image, boxes in asked.items()
            ]
            print(
                f"{name:10} DETR:",
                run(args, project, job | {"labelled": labelled, "seconds": args.seconds}),
                flush=True,
            )
