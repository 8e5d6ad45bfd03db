"""`add` and `detect` on a running Ray cluster and here: images a second, and the coordinator's own time for each."""

import tempfile
import time
from pathlib import Path

import ray
from common import arguments

from boxhound import Project


def measure(title, count, work, *values, **named):
    start, own = time.perf_counter(), time.process_time()
    work(*values, **named)
    rate, each = count / (time.perf_counter() - start), (time.process_time() - own) / count
    print(f"{title:36} {rate:6.1f} images a second; {1000 * each:5.1f} ms of this process's time each", flush=True)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--ray", required=True, metavar="ADDRESS")
    parser.add_argument("--set", default="voc")
    args = parser.parse_args()
    files = sorted((args.data / args.set / "pool").iterdir())
    ray.init(args.ray, log_to_driver=False)
    for address in (None, args.ray):
        for encode, some in (("promising", files[:2000]), ("all", files[:200])):
            with tempfile.TemporaryDirectory(dir=args.work) as folder, Project.create(folder, "dog") as project:
                project.add(some[:8], encode=encode, ray=address)  # starts the networks
                measure(
                    f"add --encode {encode}, {address or 'here'}",
                    len(some) - 8,
                    project.add,
                    some,
                    encode=encode,
                    ray=address,
                )
                if encode == "all":
                    found = project.detector().detect_files(some[:100], ray=address, shards=Path(folder))
                    measure(f"detect, {address or 'here'}", 100, list, found)
